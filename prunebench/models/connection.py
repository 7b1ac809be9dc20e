"""The connection to an OpenAI-compatible server: its settings, its limits, and what its failures mean."""

import os
import re
import threading
from collections.abc import Callable
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from prunebench.errors import PrunebenchError, Unscored, require
from prunebench.models.hub import Lazy
from prunebench.models.ledger import Ledger, Spend
from prunebench.settings import Settings

FAILURES_IN_A_ROW = 20
_TOO_LONG = re.compile(r"context[ _](length|size|window)|too long|maximum context|too many tokens", re.I)
_BAD_SETTING = re.compile(
    r"max_tokens|max_completion_tokens|temperature|response_format|logprobs|api.key|pinned to"
    r"|model\b.{0,80}(not found|not exist|not supported)|(invalid|unknown) model",
    re.I,
)


class EndpointSettings(Settings):
    base_url: str
    model: str
    api_key_env: str | None = "OPENAI_API_KEY"
    concurrency: int = Field(8, ge=1, le=256)
    timeout: float = Field(120, gt=0)
    retries: int = Field(3, ge=0, le=10)
    temperature: float | None = Field(0, ge=0)
    max_tokens: int | None = Field(2048, ge=1)
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    structured_output: Literal["json_schema", "json_object", "none"] = "json_schema"
    logprobs: bool = False
    context_window: int | None = Field(None, ge=1)
    input_price: float = Field(0, ge=0)  # dollars for a million tokens
    output_price: float = Field(0, ge=0)

    @field_validator("base_url")
    @classmethod
    def _is_url(cls, url: str) -> str:
        if urlsplit(url).scheme not in ("http", "https"):
            raise ValueError("give a URL such as http://127.0.0.1:8000/v1")
        return url.rstrip("/")

    @model_validator(mode="before")
    @classmethod
    def _holds_no_secret(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Settings are stored in the run folder, and a fault in one field would print its value."""
        url = urlsplit(str(values.get("base_url")))
        if "@" in url.netloc or url.query:
            raise ValueError(
                "base_url must hold no password or query; put the key in the variable that api_key_env names"
            )
        if not re.fullmatch(r"[A-Za-z_]\w{0,39}", str(values.get("api_key_env")), re.ASCII):
            raise ValueError("api_key_env is the name of an environment variable, not the key itself")
        return values

    def spend(self, prompt_tokens: int, completion_tokens: int) -> Spend:
        dollars = (prompt_tokens * self.input_price + completion_tokens * self.output_price) / 1e6
        return Spend(1, prompt_tokens, completion_tokens, dollars)


class Connection:
    """With `stop_when_down`, a dead server stops the run. Without it, as in production, the one call fails."""

    def __init__(self, settings: EndpointSettings, role: str, ledger: Ledger, stop_when_down: bool) -> None:
        self.settings = settings
        self.role = role
        self.ledger = ledger
        self._stop_when_down = stop_when_down
        self._key = os.environ.get(settings.api_key_env or "", "").strip()
        self._slots = threading.Semaphore(settings.concurrency)
        self._client = Lazy(self._connect)
        self._failures = 0
        self._fatal: str | None = None

    def _connect(self) -> Any:
        settings = self.settings
        return require("openai", "endpoint").OpenAI(
            base_url=settings.base_url,
            api_key=self._key or "none",
            timeout=settings.timeout,
            max_retries=settings.retries,
        )

    def hide_key(self, text: str) -> str:
        """Servers echo keys. One of a few letters is a local server's dummy, and hiding it would garble answers."""
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text

    def send(self, request: Callable[[Any], Any], most: Spend) -> tuple[Any, Spend]:
        """One call, with the SDK's retries. Where the server reports no usage, `most` is booked."""
        openai = require("openai", "endpoint")
        with self._slots, self.ledger.reserve(most.dollars):
            if self._fatal:
                raise PrunebenchError(self._fatal)
            try:
                response = request(self._client())
            except (openai.OpenAIError, ValueError) as error:
                raise self._explain(error) from None
            self._failures = 0
            usage = getattr(response, "usage", None)
            read, written = (getattr(usage, name, None) for name in ("prompt_tokens", "completion_tokens"))
            spend = self.settings.spend(read, written or 0) if isinstance(read, int) else most
            self.ledger.book(self.role, spend)
            return response, spend

    def _explain(self, error: Exception) -> PrunebenchError:
        openai, settings = require("openai", "endpoint"), self.settings
        status, detail = getattr(error, "status_code", None), self.hide_key(str(error))[:300]
        if status in (401, 403):
            variable = settings.api_key_env or "a variable that endpoint.api_key_env names"
            return self._stop(f"refused the key (HTTP {status}); set a valid key in {variable}")
        if status in (402, 404) or "insufficient_quota" in detail:
            return self._stop(f"refused model {settings.model}: {detail}. Check endpoint.model and endpoint.base_url")
        if status == 413 or (status and status != 429 and _TOO_LONG.search(detail)):
            return Unscored(f"the history is too long for {settings.model}")
        if status in (400, 422):
            if _BAD_SETTING.search(detail):
                return self._stop(f"rejects a setting: {detail}. Change it under endpoint. (see docs/endpoints.md)")
            return Unscored(f"the {self.role}'s server rejected the request: {detail}")
        timed_out = isinstance(error, openai.APITimeoutError)
        problem = "timed out" if timed_out else f"failed with HTTP {status}" if status else "gave no readable reply"
        self._failures += 1
        if self._stop_when_down:
            again = "Once it is back, the same command goes on from here"
            if isinstance(error, openai.APIConnectionError) and not timed_out and not self._alive():
                return self._stop(f"cannot be reached. Check endpoint.base_url. {again}")
            if self._failures >= FAILURES_IN_A_ROW:
                return self._stop(f"{problem} on {FAILURES_IN_A_ROW} calls in a row. {again}")
        return Unscored(f"the {self.role}'s server {problem} ({settings.retries + 1} attempts)")

    def _alive(self) -> bool:
        openai = require("openai", "endpoint")
        try:
            self._client().with_options(timeout=5, max_retries=1).models.with_raw_response.list()
        except openai.OpenAIError as error:
            return not isinstance(error, openai.APIConnectionError)
        return True

    def _stop(self, problem: str) -> PrunebenchError:
        self._fatal = f"the {self.role}'s endpoint {self.settings.base_url} {problem}"
        return PrunebenchError(self._fatal)
