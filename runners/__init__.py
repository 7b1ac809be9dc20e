"""The commands. Each is a thin Hydra shell over a plain function in `runners.commands`."""

import pkgutil

__path__ = pkgutil.extend_path(__path__, __name__)  # so that it does not hide a user's own plain `runners/` folder
