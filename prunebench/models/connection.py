"""The connection to an OpenAI-compatible server: its settings, its limits, and what its failures mean."""

import os
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from prunebench.errors import PrunebenchError, TooLong, Unscored, require
from prunebench.keys import HIDDEN, keys_among, without_keys
from prunebench.models.hub import Lazy
from prunebench.models.ledger import Ledger, Spend
from prunebench.validation import Validated

FAILURES_IN_A_ROW = 20
DETAIL_CHARACTERS = 300  # of what a server says
_NO_CREDIT = re.compile(
    r"insufficient.(quota|credit|balance|funds)|credit balance|billing.hard.limit|credits are depleted|out of credits",
    re.I,
)
_TOO_LONG = re.compile(
    r"context.(length|size|window|limit)|(?<!string )(?<!array )too long|maximum (context|prompt|model) "
    r"|too many (input )?tokens"
    r"|reduce the length|input token count.{0,40}exceeds|input tokens exceed|`inputs` (tokens|must have less)"
    r"|max_model_len|exceeds? model token limit",
    re.I,
)
_OVER_THE_RATE_ALONE = re.compile(r"request too large", re.I)
_MODERATED = re.compile(r"moderation|flagged", re.I)
_RETRY_DELAY = re.compile(r"retryDelay\W+([\d.]+)s")
LONGEST_WAIT = 120  # seconds, as for the SDK's own Retry-After
_NO_TOOLS = re.compile(
    r"support tool|support function|tool.{0,30}not supported|tools with.{0,40}not supported"
    r"|tool choice requires|tools param requires",
    re.I,
)
# OpenAI's reasoning models and the newest Claude models reject a temperature, and the former `max_tokens` too.
_OPENAI_REASONS, _CLAUDE_REASONS = re.compile(r"(^|/)(gpt-[5-9]|o\d)"), re.compile(r"claude-[a-z]+-([5-9]|4[-.][7-9])")
_SECRET = re.compile(r"(?=[^/]*\d)(?=[^/]*[A-Za-z])[\w.~:=+-]{20,}")
_BAD_SETTING = re.compile(
    r"max_tokens|max_completion_tokens|temperature|response_format|logprobs|reasoning.effort"
    r"|unknown parameter|unrecognized request|api.key|pinned to"
    r"|model\b.{0,80}(not found|not exist|not supported)|(invalid|unknown) model",
    re.I,
)


def _names_a_variable(name: str) -> bool:
    """A name is words. A key has a long run of letters and digits, or mixes their cases."""
    looks_random = re.search(r"[A-Za-z0-9]{16}", name) or (
        re.search(r"\d", name) and re.search(r"[a-z]", name) and len(name) > 15
    )
    is_a_value = len(name) >= 8 and name in os.environ.values()
    return name in os.environ or bool(
        re.fullmatch(r"[A-Za-z_]\w{0,63}", name, re.ASCII) and not looks_random and not is_a_value
    )


def without_secrets(settings: dict[str, Any]) -> dict[str, Any]:
    """An endpoint's settings as a file may hold them. A header, or a long token in the URL's path, may be a key."""
    shown = dict(settings)
    if isinstance(url := shown.get("base_url"), str):
        parts, key = urlsplit(url), os.environ.get(str(shown.get("api_key_env", "OPENAI_API_KEY")), "")
        path = _SECRET.sub("[key]", parts.path.replace(key, "[key]") if len(key) >= 8 else parts.path)
        shown["base_url"] = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
    if shown.get("api_key_env") and not _names_a_variable(str(shown["api_key_env"])):
        shown["api_key_env"] = "[key]"
    if isinstance(shown.get("headers"), dict):
        shown["headers"] = dict.fromkeys(shown["headers"], HIDDEN)
    if "extra_body" in shown:
        shown["extra_body"] = without_keys(shown["extra_body"])
    return shown


class EndpointSettings(Validated):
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
    reasoning_effort: str | None = None
    extra_body: dict[str, Any] = {}  # noqa: RUF012
    headers: dict[str, str] = {}  # noqa: RUF012
    context_window: int | None = Field(None, ge=1)
    input_price: float = Field(0, ge=0)  # dollars for a million tokens
    output_price: float = Field(0, ge=0)
    # Multiples of those prices. A run takes them from the price list.
    cache_read: float = Field(1, ge=0)
    cache_write: float = Field(1, ge=0)
    long_context_above: int | None = Field(None, ge=1)  # tokens of a prompt
    long_context_input: float = Field(1, ge=0)
    long_context_output: float = Field(1, ge=0)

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
        if not _names_a_variable(str(values.get("api_key_env"))):
            raise ValueError("api_key_env is the name of an environment variable, not the key itself")
        model = str(values.get("model"))
        if _OPENAI_REASONS.search(model):
            return {"temperature": None, "max_tokens_field": "max_completion_tokens", "max_tokens": 8192, **values}
        return {"temperature": None, **values} if _CLAUDE_REASONS.search(model) else values

    @property
    def shown_url(self) -> str:
        return str(without_secrets({"base_url": self.base_url, "api_key_env": self.api_key_env})["base_url"])

    @property
    def takes_tools_only_without_reasoning(self) -> bool:
        """On chat completions, from GPT-5.6 on. LiteLLM's model table says which cannot turn reasoning off."""
        is_recent = re.search(r"(^|/)gpt-(5\.[6-9]|[6-9])", self.model)
        return bool(is_recent) and not re.search(r"gpt-6[\d.]*-(astra|rosalind)|gpt-6\.\d+-sol", self.model)

    @property
    def wants_signed_calls(self) -> bool:
        return bool(re.search(r"(^|/)gemini-[3-9]", self.model))

    def spend(self, prompt_tokens: int, completion_tokens: int, read: int = 0, written: int = 0) -> Spend:
        """`read` and `written` are the prompt's tokens that came from the provider's cache, and that went into it."""
        billed = prompt_tokens + read * (self.cache_read - 1) + written * (self.cache_write - 1)
        input_price, output_price = self.input_price, self.output_price
        if self.long_context_above and prompt_tokens > self.long_context_above:
            input_price, output_price = input_price * self.long_context_input, output_price * self.long_context_output
        return Spend(
            1, prompt_tokens, completion_tokens, (billed * input_price + completion_tokens * output_price) / 1e6
        )

    def most(self, prompt_tokens: int, completion_tokens: int) -> Spend:
        """If all of the prompt is written to the cache."""
        return self.spend(prompt_tokens, completion_tokens, written=prompt_tokens if self.cache_write > 1 else 0)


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
            default_headers=settings.headers,
        )

    def hide_key(self, text: str) -> str:
        """Servers echo keys. One of a few letters is a local server's dummy, and hiding it would garble answers."""
        in_url = _SECRET.findall(urlsplit(self.settings.base_url).path)
        for secret in (
            self._key,
            *in_url,
            *keys_among(self.settings.extra_body),
            *(value.split()[-1] for value in self.settings.headers.values() if value.strip()),
        ):
            text = text.replace(secret, "[key]") if len(secret) >= 8 else text
        return text

    def send(self, request: Callable[[Any], Any], most: Spend) -> tuple[Any, Spend]:
        """One call, with the SDK's retries. Where the server reports no usage, `most` is booked."""
        openai = require("openai", "endpoint")
        with self._slots, self.ledger.reserve(most.dollars):
            if self._fatal:
                raise PrunebenchError(self._fatal)
            try:
                response = self._patiently(request)
            except (openai.OpenAIError, ValueError) as error:
                raise self._explain(error) from None
            self._failures = 0
            spend = self._as_reported(getattr(response, "usage", None)) or most
            self.ledger.book(self.role, spend)
            return response, spend

    def _as_reported(self, usage: Any) -> Spend | None:
        def count(holder: Any, name: str) -> int:
            return getattr(holder, f"{name}_tokens", None) or 0

        if not isinstance(prompt := getattr(usage, "prompt_tokens", None), int):
            return None
        completion = max(
            count(usage, "completion"), count(usage, "total") - prompt
        )  # Gemini's thinking is in the total
        details = getattr(usage, "prompt_tokens_details", None)
        written = count(details, "cache_write") or count(usage, "cache_creation_input")
        return self.settings.spend(prompt, completion, count(details, "cached"), written)

    def _patiently(self, request: Callable[[Any], Any]) -> Any:
        """Gemini says how long to wait only in the body of its 429, which the SDK does not read."""
        openai = require("openai", "endpoint")
        for _ in range(self.settings.retries if self._stop_when_down else 0):
            try:
                return request(self._client())
            except openai.RateLimitError as error:
                delay = _RETRY_DELAY.search(str(error.body))
                if not delay or float(delay[1]) > LONGEST_WAIT:
                    raise
                time.sleep(float(delay[1]))
        return request(self._client())

    def _explain(self, error: Exception) -> PrunebenchError:
        status = getattr(error, "status_code", None)
        if not status:
            return self._failure(error, "gave no readable reply")
        # The error's own text lacks the code, and the whole message where the body is a list, as Gemini's is.
        said = self.hide_key(f"HTTP {status}: {getattr(error, 'body', None) or error}")
        detail = said[:DETAIL_CHARACTERS]
        if status == 403 and _MODERATED.search(said):
            return Unscored(f"the {self.role}'s provider refused this input: {detail}")
        if status == 429 and _OVER_THE_RATE_ALONE.search(said):
            return Unscored(f"this one request is over your limit of tokens a minute: {detail}")
        if problem := self._lasting_problem(status, said):
            return self._stop(problem)
        if status == 413 or (status != 429 and _TOO_LONG.search(said)):
            return TooLong(f"the history is too long for {self.settings.model}")
        if status not in (400, 422):
            return self._failure(error, f"failed with HTTP {status}")
        if _BAD_SETTING.search(detail):
            return self._stop(f"rejects a setting: {detail}. Change it under endpoint. (see docs/endpoints.md)")
        return Unscored(f"the {self.role}'s server rejected the request: {detail}")

    def _lasting_problem(self, status: int, said: str) -> str | None:
        """One that every other call would meet too."""
        model, detail = self.settings.model, said[:DETAIL_CHARACTERS]
        if status == 402 or _NO_CREDIT.search(said):
            return f"has no credit left: {detail}. Add some, and the same command goes on from here"
        if status in (401, 403):
            variable = self.settings.api_key_env or "a variable that endpoint.api_key_env names"
            return f"refused the key (HTTP {status}); set a valid key in {variable}"
        if _NO_TOOLS.search(said):
            return f"does not let {model} call tools, which these logs need: {detail}. Choose another model"
        if status == 404:
            return f"refused model {model}: {detail}. Check endpoint.model and endpoint.base_url"
        return None

    def _failure(self, error: Exception, problem: str) -> PrunebenchError:
        """Of this call alone, unless the server is down."""
        openai = require("openai", "endpoint")
        timed_out = isinstance(error, openai.APITimeoutError)
        if timed_out:
            problem = "timed out"
        self._failures += 1
        if self._stop_when_down:
            again = "Once it is back, the same command goes on from here"
            if isinstance(error, openai.APIConnectionError) and not timed_out and not self._alive():
                return self._stop(f"cannot be reached. Check endpoint.base_url. {again}")
            if self._failures >= FAILURES_IN_A_ROW:
                return self._stop(f"{problem} on {FAILURES_IN_A_ROW} calls in a row. {again}")
        return Unscored(f"the {self.role}'s server {problem} ({self.settings.retries + 1} attempts)")

    def listed_model(self) -> str | None:
        """The one model that the server lists, if it lists just one."""
        with suppress(require("openai", "endpoint").OpenAIError):
            names = [model.id for model in self._client().models.list().data or []]
            return str(names[0]) if len(names) == 1 else None
        return None

    def _alive(self) -> bool:
        openai = require("openai", "endpoint")
        try:
            self._client().with_options(timeout=5, max_retries=1).models.with_raw_response.list()
        except openai.OpenAIError as error:
            return not isinstance(error, openai.APIConnectionError)
        return True

    def _stop(self, problem: str) -> PrunebenchError:
        """A run's other calls need not be tried. In production the next one is, since the fault may have passed."""
        message = f"the {self.role}'s endpoint {self.settings.shown_url} {problem}"
        self._fatal = message if self._stop_when_down else None
        return PrunebenchError(message)
