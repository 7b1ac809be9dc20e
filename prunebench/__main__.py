"""The `prunebench` command. It starts here, since a user's own package may hide `runners`."""

import importlib
import sys

from prunebench.errors import PrunebenchError
from prunebench.imports import require_unhidden


def main() -> None:
    try:
        require_unhidden()
    except PrunebenchError as error:
        sys.exit(f"error: {error}")
    importlib.import_module("runners.cli").main()


if __name__ == "__main__":
    main()
