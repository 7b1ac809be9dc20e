"""Users' own code: functions named by a dotted path, and folders that share a name with one of our packages."""

import importlib.util
import os
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from prunebench.errors import ConfigError, PrunebenchError

PACKAGES = ("strategies", "golden_datasets", "reports", "runners")


def see_working_folder() -> None:
    """The `prunebench` command, unlike `python -m`, does not put the working folder on the path."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    for name in (name for name in PACKAGES if hasattr(sys.modules.get(name), "__path__")):
        sys.modules[name].__path__ = pkgutil.extend_path(sys.modules[name].__path__, name)


def require_unhidden(*names: str) -> None:
    for name in names or PACKAGES:
        spec = importlib.util.find_spec(name)
        if spec and spec.origin and Path(spec.origin).parent != Path(__file__).parent.with_name(name):
            raise PrunebenchError(
                f"{spec.origin} hides prunebench's own package '{name}'. Rename it, or make it a plain folder with "
                "no __init__.py, whose modules then import beside ours"
            )


def import_function(path: str | Callable[..., Any]) -> Callable[..., Any]:
    if callable(path):
        return path
    see_working_folder()
    try:
        function = pkgutil.resolve_name(path)
    except Exception as error:
        raise ConfigError(
            f"cannot import {path} ({type(error).__name__}: {error}); give it as my_package.module.function"
        ) from None
    if not callable(function):
        raise ConfigError(f"{path} is not a function; give it as my_package.module.function")
    return function


def name_of(thing: Any) -> str:
    """What a function or another object is called in the results."""
    if isinstance(thing, str | os.PathLike):
        return str(thing)
    return str(getattr(getattr(thing, "func", thing), "__name__", type(thing).__name__))


def modules_in(package: str) -> dict[str, ModuleType]:
    """By name, so that a new file in the folder is found automatically."""
    names = (module.name for module in pkgutil.iter_modules(sys.modules[package].__path__))
    return {name: importlib.import_module(f"{package}.{name}") for name in names}
