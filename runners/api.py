"""The commands as functions. Each takes its settings as keyword arguments, and objects where a command takes names."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prunebench.errors import ConfigError, unknown
from runners.shell import CONF, Config, compose, result_of
from strategies.parts.base import as_step

if TYPE_CHECKING:
    from reports.experiment import ExperimentReport
    from reports.run import Run
    from reports.verdicts import GateReport
    from runners.commands.checking import Checked

_DATA_KEYS = ("data", "control", "treated")  # a Path among them is never a bundled set's name


def sweep(**settings: Any) -> "Run":
    """Compare pruners and recommend one. A dry run gives None."""
    return _call("sweep", settings)


def gate(**settings: Any) -> "GateReport":
    """The result has `passed`, `verdict`, `sentence` and `exit_code`. Writing a baseline gives None."""
    return _call("gate", settings)


def report(run: Any, **settings: Any) -> "Run":
    return _call("report", {"run": run, **settings})


def describe(data: Any, **settings: Any) -> dict[str, Any]:
    return dict(_call("describe", {"data": data, **settings}))


def compare(control: Any = None, treated: Any = None, **settings: Any) -> "ExperimentReport":
    """The result has `passed`, `verdict`, `sentence`, `table`, and the fields of the JSON by name."""
    return _call("compare", {"control": control, "treated": treated, **settings})


def check(**settings: Any) -> "Checked":
    return _call("check", settings)


def golden(data: Any, **settings: Any) -> Path | None:
    return _call("golden", {"data": data, **settings})


def calibrate(data: Any, **settings: Any) -> dict[str, str]:
    return dict(_call("calibrate", {"data": data, **settings}))


def prune_logs(**settings: Any) -> list[Any]:
    return list(_call("prune", settings))


def load_run(path: Any) -> "Run":
    from reports.run import Run

    return Run(Path(path))


def _call(command: str, settings: dict[str, Any]) -> Any:
    if isinstance(settings.get("strategy"), list | tuple):
        raise ConfigError("strategy= takes one strategy; compare several with strategies=, or join them with chain")
    if callable(settings.get("answerer")):
        settings["answerer"] = {"name": "custom", "function": settings["answerer"]}
    if isinstance(settings.get("grid"), Mapping):
        settings.setdefault("strategies", list(settings["grid"]))
        settings["grid"] = {"auto": None, **settings["grid"]}  # it is the whole grid
    return result_of(command, _config(command, settings))


def _config(command: str, settings: dict[str, Any]) -> Config:
    presets = {key: _preset(key, value) for key, value in settings.items() if key != "strategy"}
    config = compose(command, *(f"{key}={name}" for key, name in presets.items() if name), required=False)
    for key, value in settings.items():
        if key == "strategy":
            config[key] = None if value is None else as_step(value)
        elif not (presets[key] and isinstance(value, str)):
            _set(config, key.split("."), _plain(key, value))
    return config


def _plain(key: str, value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) and key not in _DATA_KEYS else value


def _preset(group: str, value: Any) -> str | None:
    """The config file that the value names, as in answerer="none" or answerer={"name": "endpoint", …}."""
    name = value.get("name") if isinstance(value, Mapping) else value
    if not isinstance(name, str) or not (CONF / group).is_dir():
        return None
    choices = [file.stem for file in (CONF / group).glob("*.yaml")]
    if isinstance(value, str) and name not in choices:
        raise unknown(group, name, choices)
    return name if name in choices else None


def _set(config: Config, path: list[str], value: Any) -> None:
    """A mapping is merged into the group that it names."""
    key, *rest = path
    merges = isinstance(value, Mapping) and isinstance(config.get(key), dict) and key != "data"
    if not rest and not merges:
        config[key] = value
        return
    group = config[key] = dict(config.get(key) or {})
    if rest:
        _set(group, rest, value)
    else:
        for name, item in value.items():
            _set(group, [name], item)
