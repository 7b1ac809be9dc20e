"""The `prunebench` command."""

import importlib
import sys

from prunebench import __version__
from prunebench.errors import unknown
from runners.shell import COMMANDS, launch


def _help(command: str) -> str:
    return importlib.import_module(f"runners.{command}").__doc__ or ""


def main() -> None:
    command = sys.argv.pop(1) if len(sys.argv) > 1 else "--help"
    if command in COMMANDS:
        launch(command, _help(command))
    elif command == "--version":
        print(__version__)
    elif command in ("-h", "--help"):
        print("prunebench COMMAND [setting=value ...]\n")
        print("\n".join(f"  {name:10} {_help(name).splitlines()[0]}" for name in COMMANDS))
        print("\nStart with `prunebench describe data=LOGS`, then `prunebench sweep data=LOGS`.")
        print("`prunebench COMMAND --help` gives examples.")
    else:
        sys.exit(f"error: {unknown('command', command, COMMANDS)}")
