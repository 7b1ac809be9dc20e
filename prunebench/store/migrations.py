"""The records of earlier releases' run folders, in today's shape. The files themselves are never changed."""

import zlib

import numpy as np

from prunebench.billing import traffic
from prunebench.billing.audit import Audit
from prunebench.billing.recorded import Paid
from prunebench.models.cache import key_of
from prunebench.packing import pack, unpack
from prunebench.store.manifest import Json

_ROW_2 = np.dtype([(name, "<f4") for name in traffic.Row._fields[:16]])


def are_needed(stored_manifest: Json) -> bool:
    """Version 4 only added fields to version 3."""
    return bool(stored_manifest["format_version"] < 3)


def manifest(old: Json, conversations: list[str]) -> Json:
    config, data = old["config"], old["data"]
    setting = {"rules": config.get("rules", []), "clip": config.get("clip", False), "models": _local_models(config)}
    data = {"text_hash": data["hash"], **data}
    return old | {"data": data, "setting": setting, "choosing": _choosing(conversations)}


def _local_models(config: Json) -> dict[str, str]:
    named = {role: config[role]["model"] for role in ("embedder", "pruner", "summariser") if _is_local(config, role)}
    defaults = ("openai-community/gpt2", "sentence-transformers/all-MiniLM-L6-v2")
    named["tokenizer"] = config["tokenizer"]
    usual = {"pruner": ("google/flan-t5-small",), "summariser": ("google/flan-t5-base",)}
    return {role: name for role, name in named.items() if name not in usual.get(role, defaults)}


def _is_local(config: Json, role: str) -> bool:
    return bool(config[role]["name"] == "local")


def _choosing(ids: list[str]) -> list[str]:
    """Those releases split the conversations by their names, and a search confirmed on that split."""
    count = min(100, len(ids) // 3, len(ids) - 5)
    shuffled = sorted(ids, key=lambda id: zlib.crc32(id.encode(errors="replace")))
    return shuffled[:count] if count > 0 else ids


def stretch(old: Json) -> Json:
    return old | {
        "digest": key_of(old["id"], old["messages"]).hex(),
        "tariffs": old.get("models", []),
        "audit": _audit(old["audit"]) if old.get("audit") else None,
        "replay": {label: _account(account) for label, account in old["replay"].items()},
    }


def _account(old: Json) -> Json:
    if "error" in old:
        return old | {"errors": [old["error"]]}
    if "traffic" not in old:
        return old
    stored = unpack(old["traffic"], _ROW_2)
    table = np.array([traffic.Row()] * len(stored), traffic.ROW)
    table[list(_ROW_2.names or ())] = stored
    table["reread_requests"] = stored["reread"] > 0
    return old | {"traffic": pack(table)}


def _audit(old: Json) -> Audit:
    def count(name: str) -> int:
        return round(old.get(name, 0))

    paid = Paid(
        dollars=old.get("recorded", 0),
        requests=count("recorded_requests"),
        lost_after_a_pause=count("lost_after_a_pause"),
        lost_to_a_change=count("lost_to_a_change"),
        lost_dollars=old.get("lost_dollars", 0),
    )
    return Audit(
        requests=count("requests"),
        modelled=old["modelled"],
        floor=old["floor"],
        modelled_where_recorded=old.get("modelled_where_recorded", 0),
        parts={name.removeprefix("$"): dollars for name, dollars in old.items() if name.startswith("$")},
        paid=paid,
    )
