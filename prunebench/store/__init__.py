"""Run folders."""

from prunebench.store.run_folder import MANIFEST, Case, Cell, Json, Result, RunFolder, override, pack, unpack

__all__ = ["MANIFEST", "Case", "Cell", "Json", "Result", "RunFolder", "override", "pack", "unpack"]
