"""Convert a model for a faster runtime. This is a process of its own, so that a run does not keep PyTorch's memory."""

import sys
import warnings
from pathlib import Path

from prunebench import downloads
from prunebench.errors import PrunebenchError, require
from prunebench.models.onnx import export_classifier


def convert(name: str, runtime: str, folder: Path) -> None:
    require("transformers", "local").logging.disable_progress_bar()
    if runtime == "onnx":
        options = {"attn_implementation": "eager"}  # the form that traces to plain operators
        loaded = require("sentence_transformers", "local").CrossEncoder(
            name, device="cpu", model_kwargs=options, **downloads.pinned(name)
        )
        export_classifier(loaded.model, loaded.tokenizer, folder)
    else:
        converter = require("ctranslate2", "local").converters.TransformersConverter(name, **downloads.pinned(name))
        converter.convert(str(folder), force=True)


if __name__ == "__main__":
    try:
        with downloads.loading(sys.argv[1]), warnings.catch_warnings(action="ignore"):
            convert(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
    except PrunebenchError as error:
        sys.exit(str(error))
