"""Modules that a release had under another name still import by it."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

_FOLDERS = {
    "prunebench.history": "columns conversations messages pruned text times tokens",
    "prunebench.formats": "validity",
    "prunebench.models": "cache usage",
    "prunebench.scoring": "answerers judges metrics",
    "prunebench.deciding": "baseline recommendation scores statistics",
    "strategies.parts": "base constraints coverage critical_fields plan selection signals summaries turns vocabulary",
    "strategies.peers": "langchain_trim",
    "golden_datasets.readers": "golden labelled locomo logs longmemeval records sgd steps tables",
}
MOVED = {
    f"{folder.partition('.')[0]}.{name}": f"{folder}.{name}"
    for folder, names in _FOLDERS.items()
    for name in names.split()
} | {"strategies.production": "strategies.parts.production", "prunebench.cost": "prunebench.billing.prices"}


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
