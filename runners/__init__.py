"""The commands. Each is a thin Hydra shell over a plain function in `runners.commands`."""
