"""Convert models for a faster runtime. This is a process of its own, so that a run does not keep PyTorch's memory."""

import json
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
from filelock import FileLock

from prunebench import downloads
from prunebench.errors import PrunebenchError, require
from prunebench.models.hub import Conversion

TRACEABLE = {"attn_implementation": "eager"}  # the form that traces to plain operators


def _classifier(name: str, folder: Path) -> None:
    library = require("sentence_transformers", "local")
    from prunebench.models.exports import export_classifier

    loaded = library.CrossEncoder(name, device="cpu", model_kwargs=TRACEABLE, **downloads.pinned(name))
    export_classifier(loaded.model, loaded.tokenizer, folder)


def _int8_classifier(name: str, folder: Path) -> None:
    source = convert(Conversion(name, "onnx"))
    require("onnxruntime.quantization", "local").quantize_dynamic(
        source / "model.onnx",
        folder / "model.onnx",
        op_types_to_quantize=["MatMul"],
        per_channel=True,
        reduce_range=True,  # else sums overflow on processors without VNNI
    )
    shutil.copy(source / "tokenizer.json", folder)


def _translator(name: str, folder: Path) -> None:
    converter = require("ctranslate2", "local").converters.TransformersConverter(name, **downloads.pinned(name))
    converter.convert(str(folder), force=True)


def _words(name: str, folder: Path) -> None:
    library = require("sentence_transformers", "local")
    loaded = library.CrossEncoder(name, device="cpu", **downloads.pinned(name))
    vectors = loaded.model.get_input_embeddings().weight.detach().numpy()
    centred = vectors - vectors.mean(axis=0)
    np.save(folder / "vectors.npy", centred / np.linalg.norm(centred, axis=1, keepdims=True))
    loaded.tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))


CONVERTERS = {
    "onnx": _classifier,
    "onnx-int8": _int8_classifier,
    "ctranslate2": _translator,
    "words": _words,
}


def convert(conversion: Conversion) -> Path:
    """A folder appears whole or not at all. Whoever asks for one that is being made waits for it."""
    folder, partial = conversion.folder, Path(f"{conversion.folder}.partial")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            with downloads.loading(conversion.name), warnings.catch_warnings(action="ignore"):
                CONVERTERS[conversion.runtime](conversion.name, partial)
            partial.rename(folder)
    return folder


if __name__ == "__main__":
    try:
        for name, runtime in json.loads(sys.argv[1]):
            convert(Conversion(name, runtime))
    except PrunebenchError as error:
        sys.exit(str(error))
