"""The Hydra shell that all commands share. It imports little, so that --help is instant."""

import argparse
import atexit
import errno
import gc
import importlib
import io
import itertools
import os
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import prunebench
from prunebench.errors import ConfigError, PrunebenchError, require
from prunebench.imports import require_unhidden, see_working_folder
from prunebench.status import printable

_PACKAGE = Path(prunebench.__file__).parent
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
TEXT_KEYS = (
    *("data", "out", "cache", "run", "baseline", "against", "query", "conversation", "messages_key"),
    *("questions", "control", "treated", "control_success", "treated_success"),
)
PATH_KEYS = set(TEXT_KEYS) - {"query", "conversation", "messages_key"}
HYDRA_HELP = (
    "\nHydra's own flags work too: --cfg job prints every setting, --config-dir DIR adds your own, -m sweeps.\n"
)
COMMANDS = {
    "describe": "describing",
    "sweep": "sweeping",
    "compare": "comparing",
    "gate": "gating",
    "report": "reporting",
    "prune": "pruning",
    "check": "checking",
    "golden": "drafting",
    "calibrate": "calibrating",
}
CLOSED_PIPE = 141  # as a shell reports it, so that a gate which could not say FAIL does not pass
GC_THRESHOLD = 50_000  # a run holds many small records, and scanning them often takes a tenth of its time
Config = dict[str, Any]


def launch(command: str, help: str | None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal that lacks a character must not end the run
    if {"-h", "--help"} & set(sys.argv[1:]):
        print((help or "") + HYDRA_HELP, end="")
        return
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)  # the collection at exit would walk every loaded library for nothing
    try:
        with tempfile.TemporaryDirectory() as scratch:
            sys.exit(_through_hydra(command, Path(scratch)))
    except PrunebenchError as error:
        sys.exit(_complain(error))
    except KeyboardInterrupt:
        stopped = "\nStopped. A sweep or a gate goes on from here when you give the same command."
        print(stopped, file=sys.stderr, flush=True)
        os._exit(130)  # threads that wait on a server would hold up an ordinary exit


def _through_hydra(command: str, scratch: Path) -> int:
    """Returns the exit code. A launcher may run each task in another process, so tasks leave theirs in `scratch`."""

    def task(config: Any) -> None:
        (scratch / "multirun.yaml").unlink(missing_ok=True)  # Hydra's copy of the config, with any secret in it
        (scratch / f"{_exit_code(command, config)}.code").touch()

    require_unhidden()
    _refuse_shadowed_configs(sys.argv)
    _let_hydra_parse()
    _offer_strategies(command)
    sys.argv[1:] = _overrides(sys.argv[1:])
    os.environ["PRUNEBENCH_SCRATCH"] = str(scratch)
    require("hydra", "logs").main(str(CONF), command, version_base="1.3")(task)()
    codes = [int(file.stem) for file in scratch.glob("*.code")]
    if not codes and (scratch / "multirun.yaml").exists():
        raise PrunebenchError("the tasks ran on other machines, so their exit codes are not known; read their reports")
    return min(filter(None, codes), default=0)


def _exit_code(command: str, config: Any) -> int:
    try:
        code = run(command, _plain(config))
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return CLOSED_PIPE
    except (PrunebenchError, OSError) as error:
        return _complain(error)


def run(command: str, config: Config) -> int:
    return int(getattr(result_of(command, config), "exit_code", 0))


def result_of(command: str, config: Config) -> Any:
    see_working_folder()
    config = {key: _with_home(value) if key in PATH_KEYS else value for key, value in config.items()}
    return importlib.import_module(f"runners.commands.{COMMANDS[command]}").run(config)


def _with_home(given: Any) -> Any:
    if isinstance(given, Path):
        return Path(os.path.expanduser(given))
    return os.path.expanduser(given) if isinstance(given, str) else given


def compose(command: str, *overrides: str, required: bool = True) -> Config:
    """A command's config, as the same overrides on its command line would give it."""
    hydra = require("hydra", "logs")
    _offer_strategies(command)
    shared = require("hydra.core.global_hydra", "logs").GlobalHydra.instance()
    callers, shared.hydra = shared.hydra, None  # the caller may be a Hydra application itself
    try:
        with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
            return _plain(hydra.compose(command, _overrides(overrides)), required)
    finally:
        shared.hydra = type(shared).instance().hydra = callers


def _let_hydra_parse() -> None:
    """From Python 3.14, argparse checks each help text as it is added, and one of Hydra's is no string."""
    if sys.version_info >= (3, 14):
        argparse.ArgumentParser._check_help = lambda *arguments: None


def _complain(error: Exception) -> int:
    if isinstance(error, OSError):
        advice = "Free some space there" if error.errno == errno.ENOSPC else "Mend that"
        where = error.filename or "the output"
        error = PrunebenchError(f"{where}: {error.strerror or error}. {advice}, and run the same command")
    print(printable(f"error: {error}"), file=sys.stderr)
    return 1


def _plain(config: Any, required: bool = True) -> Config:
    omegaconf = require("omegaconf", "logs")
    if required and (missing := sorted(omegaconf.OmegaConf.missing_keys(config))):
        raise ConfigError(f"{missing[0]} is required; give it as {missing[0]}=VALUE (see --help)")
    try:
        return dict(omegaconf.OmegaConf.to_container(config, resolve=True))
    except omegaconf.errors.OmegaConfBaseException as error:
        raise ConfigError(str(error).splitlines()[0]) from None


def _overrides(arguments: Sequence[str]) -> list[str]:
    """Any setting may be given without Hydra's `+`, since our own validation names the valid choices."""
    sweeping = bool({"-m", "--multirun"} & set(arguments))
    rewritten = []
    for before, argument in itertools.pairwise(["", *arguments]):
        key, equals, value = argument.partition("=")
        if not equals and not argument.startswith(("-", "~")) and not before.startswith("-"):
            raise ConfigError(f"{argument} is no setting; give each as NAME=VALUE, such as data=logs/")
        if key == "strategy":
            argument = _strategy(value, sweeping, "--config-dir" in " ".join(arguments) or "-cd" in arguments)
        elif _is_a_plain_setting(argument):
            argument = f"++{key}={_as_text(value, sweeping) if key in TEXT_KEYS or value.startswith('~/') else value}"
        rewritten.append(argument)
    return rewritten


def _is_a_plain_setting(argument: str) -> bool:
    """It is neither the choice of a config file nor one of Hydra's own."""
    key = argument.partition("=")[0]
    return bool(re.match(r"[\w.]+=", argument)) and not (CONF / key).is_dir() and not key.startswith("hydra")


def _as_text(value: str, sweeping: bool) -> str:
    """Quoted, so that Hydra reads no grammar into a path."""
    if value == "null" or value.startswith(("'", '"')):
        return value
    if sweeping and not os.path.exists(value):
        return ",".join(map(_quoted, value.split(",")))
    return _quoted(value)


def _quoted(text: str) -> str:
    """Backslashes are doubled only before what they could escape."""
    text = re.sub(r"(\\*)\$\{", r"\1\1\\${", text)
    text = re.sub(r"(\\*)'", r"\1\1\\'", text)
    text = re.sub(r"(\\+)\Z", r"\1\1", text)
    return f"'{text}'"


def _offer_strategies(command: str) -> None:
    """Each is a choice of the config group `strategy`, with no file of its own."""
    if command in ("sweep", "gate", "prune", "check"):
        store = require("hydra.core.config_store", "logs").ConfigStore.instance()
        for name in _strategy_names():
            store.store(name, {"name": name}, group="strategy")


def _strategy_names() -> list[str]:
    return list(importlib.import_module("strategies").names())


def _strategy(value: str, sweeping: bool, has_own_configs: bool) -> str:
    """A name that is not known goes on as a setting, since our own error lists the choices."""
    if value.startswith("[") or ("," in value and not sweeping):
        raise ConfigError(
            f"strategy= takes one name. To compare several, give 'strategies=[{value.strip('[]')}]'. To run them one "
            "after another, give strategy=chain 'strategy.steps=[{name:A},{name:B}]'"
        )
    is_offered = set(value.split(",")) <= {"null", *_strategy_names()}
    return f"strategy={value}" if is_offered or has_own_configs else f"++strategy.name={value}"


def _refuse_shadowed_configs(arguments: Sequence[str]) -> None:
    """Hydra would use our file and ignore the user's without a word."""
    words = [word for argument in arguments for word in argument.split("=", 1)]
    for flag, folder in itertools.pairwise(words):
        if flag in ("--config-dir", "-cd") and Path(folder).resolve() != CONF.resolve():
            for file in Path(folder).rglob("*.yaml"):
                if (CONF / file.relative_to(folder)).exists():
                    raise ConfigError(f"{file} has the name of a built-in config, which would hide it; rename it")
