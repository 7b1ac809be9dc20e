"""A user's own prompt, from a file."""

from pathlib import Path

from prunebench.errors import ConfigError


def read_prompt(path: str | Path, strategy: str) -> str:
    try:
        return Path(path).expanduser().read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise ConfigError(f"{strategy}: cannot read prompt={path} as UTF-8 text ({error})") from None
