"""What a run folder says about how it was made."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from prunebench.setting import Setting, override
from prunebench.store.tariffs import StoredTariff

FORMAT_VERSION = 5
Json = dict[str, Any]


@dataclass(frozen=True)
class Cell:
    """One setting in a run. The rest of the setting is the same for all cells, and stands in the manifest."""

    strategy: str
    params: Json = field(default_factory=dict)
    control: bool = False
    function: bool = False  # a user's function, by its own name

    @property
    def flat_params(self) -> Json:
        """With those of a chain's steps and a function's arguments each under a name of its own."""
        found = {name: value for name, value in self.params.items() if name not in ("steps", "kwargs")}
        for number, step in enumerate(self.params.get("steps", []), 1):
            found |= {f"{number}.{name}": value for name, value in Cell("", step).flat_params.items()}
        return found | dict(self.params.get("kwargs", {}))

    @property
    def label(self) -> str:
        return " ".join([self.strategy, *(f"{name}={override(value)}" for name, value in self.params.items())])


class DataRead(BaseModel):
    name: str = ""
    conversations: int = 0
    stretches: int = 0
    probes: int = 0
    hash: str = ""
    text_hash: str = ""  # without images, thinking and usage, as a baseline of version 1 has it
    synthetic: bool = False
    unmarked: int = 0  # questions whose evidence had to be found
    has_documents: bool = False  # some request wraps the user's words in retrieved text
    without_tools: int = 0  # stretches with tool calls and no definitions
    takes_breakpoints: bool = True
    kinds: list[str] = []  # of log
    skipped: list[str] = []
    notes: list[str] = []


class ModelNames(BaseModel):
    answerer: str = "none"
    judge: str = "none"
    tokenizer: str = ""
    pruners: list[str] = []

    @property
    def answerer_is_real(self) -> bool:
        """A team's model or application, and not the local reader that stands in for one."""
        return self.answerer.startswith(("endpoint", "custom"))

    @property
    def judges_a_real_model(self) -> bool:
        return self.answerer_is_real and self.judge != "none"


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    status: str = "unfinished"
    id: str = ""
    started: str = ""
    config: Json = {}
    data: DataRead = DataRead()
    setting: Setting = Setting()  # all but the strategy and its parameters
    cells: list[Cell] = []
    phrases: dict[str, str] = {}  # what each strategy does
    left_out: list[str] = []  # why some strategies did not run
    about_answers: list[str] = []  # which were left out and why, and who judged them
    current: str | None = None  # the label of today's setting
    sample: list[str] | None = None  # the conversations on which a search screened every cell; None is all
    metrics: list[Json] = []  # the user's own, described
    metric_versions: dict[str, int] = {}  # those past 1
    prices: dict[StoredTariff, Json] | None = None  # None for a run that stored dollars alone
    models: ModelNames = ModelNames()
    endpoints: dict[str, str] = {}
    deterministic: bool = True
    packages: dict[str, str] = {}
    spend: dict[str, Json] = {}
    # What a stopped run must share with the command that goes on with it:
    fingerprint: str = ""
    code: dict[str, str] = {}  # a digest of each source file that it has loaded

    @property
    def finished(self) -> bool:
        return self.status == "finished"

    @property
    def include_text(self) -> bool:
        return bool(self.config.get("include_text", True))
