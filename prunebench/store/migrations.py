"""The records of earlier releases' run folders, in today's shape. The files themselves are never changed."""

import numpy as np

from prunebench.billing import traffic
from prunebench.billing.audit import Audit
from prunebench.billing.recorded import Paid
from prunebench.history.conversations import digest_of
from prunebench.history.pruned import Reason
from prunebench.models.cache import key_of
from prunebench.packing import pack, unpack
from prunebench.store.manifest import Json
from prunebench.store.records import Case, Loss, Result, StoredProbe, Stretch, with_keys

_ROW_2 = np.dtype([(name, "<f4") for name in traffic.Row._fields[:16]])


def manifest(old: Json) -> Json:
    if old["format_version"] >= 3:
        return old | {"sample": old.get("drawn")}
    config, data = old["config"], old["data"]
    setting = {"rules": config.get("rules", []), "clip": config.get("clip", False), "models": _local_models(config)}
    return old | {"data": {"text_hash": data["hash"], **data}, "setting": setting}


def result(version: int, record: Json, cases: list[Json]) -> Result:
    stretch = Stretch.model_validate(_stretch(record) if version < 3 else record)
    texts = [message.text for message in stretch.messages]
    if any(texts):
        stretch.said = digest_of(texts)
        stretch.probes = with_keys(stretch.probes, stretch.system, stretch.messages)
    else:  # without its text, a probe is known only by its names
        stretch.said = stretch.digest
        stretch.probes = with_keys(stretch.probes, stretch.digest, stretch.messages)
        for probe in stretch.probes:
            probe.key += f"-{probe.id}"
    probe_of = {probe.id: probe for probe in stretch.probes}
    return Result(stretch, [_case(old, probe_of[old["probe"]]) for old in cases])


def _case(old: Json, probe: StoredProbe) -> Case:
    """It listed what a recorded step lost. What a question lost follows from the decisions."""
    reasons = [*map(Reason, unpack(old["decisions"], "u1"))] if old.get("decisions") else []
    lost = old.get("lost", [])
    if probe.question is not None and reasons:
        lost = [("", index) for index in probe.evidence if reasons[index].action != "kept"]
    losses = [Loss(index, words, reasons[index].explanation) for words, index in lost]
    return Case(**{name: value for name, value in old.items() if name not in ("lost", "message_scores")}, losses=losses)


def _local_models(config: Json) -> dict[str, str]:
    named = {role: config[role]["model"] for role in ("embedder", "pruner", "summariser") if _is_local(config, role)}
    defaults = ("openai-community/gpt2", "sentence-transformers/all-MiniLM-L6-v2")
    named["tokenizer"] = config["tokenizer"]
    usual = {"pruner": ("google/flan-t5-small",), "summariser": ("google/flan-t5-base",)}
    return {role: name for role, name in named.items() if name not in usual.get(role, defaults)}


def _is_local(config: Json, role: str) -> bool:
    return bool(config[role]["name"] == "local")


def _stretch(old: Json) -> Json:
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
