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
    from reports.gate import GateReport
    from reports.run import Run
    from runners.commands.checking import Checked

_DATA_KEYS = ("data", "control", "treated")  # a Path among them is never a bundled set's name


def sweep(**settings: Any) -> "Run":
    """Compare pruners with the full history and today's setting, write a run folder, and say which to use.

    Args:
        **settings: Those of the `sweep` command. The most used are `data` (a path, a bundled set's name, a list of
            conversations, a DataFrame or a Dataset), `questions` (a sheet, or "draft"), `current` (today's setting),
            `strategies`, `answerer`, `judge`, `metrics` and `out`.

    Returns:
        The run, or None after a dry run.

    Example:
        run = prunebench.sweep(data="chats.jsonl", strategies=[{"name": "top_k", "top_k": [2, 5]}])
    """
    return _call("sweep", settings)


def gate(**settings: Any) -> "GateReport":
    """Test whether one setting loses less than the tolerance.

    Args:
        **settings: Those of the `gate` command, such as `data`, `strategy`, `tolerance`, `baseline` and `run`.

    Returns:
        A result with `passed`, `verdict`, `sentence` and `exit_code`, or None after writing a baseline.

    Example:
        assert prunebench.gate(data="golden.jsonl", strategy={"name": "rir", "threshold": 0.2}).passed
    """
    return _call("gate", settings)


def report(run: Any, **settings: Any) -> "Run":
    """Build a run's summary, plots and page again, with no model.

    Args:
        run: The run folder.
        **settings: Those of the `report` command, such as `tolerance`, `objective`, `prices`, `against` and `out`.

    Example:
        prunebench.report("runs/first", objective="tokens").recommendation
    """
    return _call("report", {"run": run, **settings})


def describe(data: Any, **settings: Any) -> dict[str, Any]:
    """Say what some logs hold and where their money goes.

    Args:
        data: The logs, as for `sweep`.
        **settings: Those of the `describe` command, such as `prices`.

    Returns:
        The dictionary that the command prints with `json=true`.

    Example:
        prunebench.describe("logs/")["modelled_cost"]
    """
    return dict(_call("describe", {"data": data, **settings}))


def compare(control: Any = None, treated: Any = None, **settings: Any) -> "ExperimentReport":
    """Measure what a setting did to the real bill.

    Args:
        control: Logs, or a table of results, from the traffic that was not pruned.
        treated: The same from the traffic that was pruned.
        **settings: Those of the `compare` command. Give `data` in place of the two sides for a hook's log.

    Returns:
        A result with `passed`, `verdict`, `sentence`, `table`, and the fields of compare.json by name.

    Example:
        prunebench.compare(data="pruning.jsonl").cost_ratio
    """
    return _call("compare", {"control": control, "treated": treated, **settings})


def check(**settings: Any) -> "Checked":
    """Look for histories on which a pruner's output would be rejected by the provider.

    Args:
        **settings: `strategy`, and optionally `data` to try beside the generated histories.

    Example:
        assert prunebench.check(strategy=my_pruner).exit_code == 0
    """
    return _call("check", settings)


def golden(data: Any, **settings: Any) -> Path | None:
    """Draft a golden set from logs, or a sheet of questions if `out` ends in .csv.

    Args:
        data: The logs, as for `sweep`.
        **settings: Those of the `golden` command, such as `out`, `questions`, `probes` and `mask`. New questions
            need `answerer="endpoint"`.

    Returns:
        The file that was written, or None with `validate=True` or `dry_run=True`.

    Example:
        prunebench.golden("chats.jsonl", questions="questions.csv", out="golden.jsonl")
    """
    return _call("golden", {"data": data, **settings})


def calibrate(data: Any, **settings: Any) -> dict[str, str]:
    """Measure how well a model judge agrees with labelled answers.

    Args:
        data: A CSV file with `question`, `answer` and a column of labels that is named for a metric.
        **settings: Those of the `calibrate` command, such as `judge`.

    Returns:
        The agreement in words, for each metric.

    Example:
        prunebench.calibrate("labels.csv", judge="deepeval")
    """
    return dict(_call("calibrate", {"data": data, **settings}))


def prune_logs(**settings: Any) -> list[Any]:
    return list(_call("prune", settings))


def load_run(path: Any) -> "Run":
    """Open a run folder from this or an earlier release.

    Args:
        path: The run folder.

    Example:
        prunebench.load_run("runs/first").summary
    """
    from runners.commands.reporting import opened

    return opened(Path(path).expanduser())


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
    if presets.get("endpoint"):
        config["endpoint"].pop("name", None)  # it chose the file, and is no setting of the server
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
