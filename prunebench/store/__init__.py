"""Run folders, and the records that they hold."""

from prunebench.packing import pack, unpack
from prunebench.setting import override
from prunebench.store.manifest import Cell, DataRead, Json, Manifest, ModelNames
from prunebench.store.records import Account, Case, Loss, Result, StoredMessage, StoredProbe, Stretch
from prunebench.store.run_folder import MANIFEST, RunFolder

__all__ = [
    "MANIFEST",
    "Account",
    "Case",
    "Cell",
    "DataRead",
    "Json",
    "Loss",
    "Manifest",
    "ModelNames",
    "Result",
    "RunFolder",
    "StoredMessage",
    "StoredProbe",
    "Stretch",
    "override",
    "pack",
    "unpack",
]
