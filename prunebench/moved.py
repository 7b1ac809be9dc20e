"""Modules that a release had under another name still import by it."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

# For each folder that modules left: the folders that they went to, each with the modules that kept their names there.
_MOVES = {
    "prunebench": {
        "prunebench.history": "columns conversations messages pruned text times tokens",
        "prunebench.formats": "validity",
        "prunebench.models": "cache usage",
        "prunebench.scoring": "answerers judges metrics",
        "prunebench.deciding": "baseline recommendation scores statistics",
    },
    "golden_datasets": {"golden_datasets.readers": "golden labelled locomo logs longmemeval records sgd steps tables"},
    "strategies": {
        "strategies.parts": "base constraints selection summaries",
        "strategies.peers": "langchain_trim",
        "strategies.hybrid": "coverage signals vocabulary",
        "strategies.llm_prompt": "critical_fields plan",
        "strategies.serving": "production",
    },
    "strategies.parts": {
        "strategies.custom": "matching",
        "strategies.hooks": "hook",
        "strategies.hybrid": "coverage signals vocabulary",
        "strategies.llm_prompt": "critical_fields plan",
        "strategies.peers": "langchain_messages peer",
        "strategies.serving": "clipping memory production",
        "strategies.working_set": "clearing notes thinning",
    },
}
MOVED = {
    "prunebench.cost": "prunebench.billing.prices",
    "prunebench.settings": "prunebench.validation",
    "strategies.turns": "strategies.parts.turn_texts",
    "strategies.parts.turns": "strategies.parts.turn_texts",
    "strategies.parts.serving": "strategies.serving.rules",
}
for _old_folder, _destinations in _MOVES.items():
    for _new_folder, _names in _destinations.items():
        MOVED |= {f"{_old_folder}.{name}": f"{_new_folder}.{name}" for name in _names.split()}


class OldNames:
    """An import finder that gives the same module object for its old name, so that its classes stay the same."""

    def find_spec(self, name: str, *ignored: object) -> ModuleSpec | None:
        old = next((old for old in MOVED if f"{name}.".startswith(f"{old}.")), None)
        return None if old is None else ModuleSpec(name, self, loader_state=name.replace(old, MOVED[old], 1))  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        sys.modules[module.__name__] = importlib.import_module(module.__spec__.loader_state)
