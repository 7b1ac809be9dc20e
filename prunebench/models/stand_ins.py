"""Replies of a typical size for a dry run, so that the calls that depend on them can be counted. Never stored."""

import json
from typing import Any

import numpy as np


def reply(key: bytes, schema: dict[str, Any] | None) -> str:
    """Each call gets its own text, as if no two replies were alike. That makes the count an upper bound."""
    sentence = f"This stands in for sentence {key[:4].hex()} of a reply that the model has yet to write."
    return json.dumps(_instance(schema, schema, sentence)) if schema else " ".join([sentence] * 3)


def _instance(node: dict[str, Any], root: dict[str, Any], sentence: str) -> Any:
    if "$ref" in node:
        return _instance(root["$defs"][node["$ref"].rpartition("/")[2]], root, sentence)
    if "anyOf" in node:
        return _instance(node["anyOf"][0], root, sentence)
    if "enum" in node:
        return node["enum"][0]
    match node.get("type"):
        case "object":
            return {name: _instance(field, root, sentence) for name, field in node.get("properties", {}).items()}
        case "array":
            return [_instance(node["items"], root, sentence)] * 3
        case "integer" | "number":
            return 1
        case "boolean":
            return True
    return sentence


def vector(key: bytes) -> np.ndarray:
    return np.random.default_rng(int.from_bytes(key)).random((1, 16))
