"""Encoders on ONNX Runtime."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from prunebench.models import hub


class OnnxEncoder:
    """Runs one input on each core. On a CPU that beats padded batches, and a result depends on its input alone."""

    def __init__(self, path: Path, threads: int = 1) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.add_session_config_entry("session.force_spinning_stop", "1")  # idle threads would hold a core
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]

    def run(self, encoding: Any) -> np.ndarray:
        values = {
            "input_ids": encoding.ids,
            "token_type_ids": encoding.type_ids,
            "attention_mask": encoding.attention_mask,
        }
        feed = {name: np.array([values[name]], dtype=np.int64) for name in self._inputs}
        return np.asarray(self._session.run(None, feed)[0][0])

    def run_all(self, encodings: Sequence[Any]) -> list[np.ndarray]:
        with ThreadPoolExecutor(hub.cores()) as pool:
            return list(pool.map(self.run, encodings))


def export_classifier(model: Any, tokenizer: Any, folder: Path) -> None:
    import torch

    class Logits(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, input_ids: Any, token_type_ids: Any) -> Any:
            return self.model(input_ids=input_ids, token_type_ids=token_type_ids).logits

    names = ["input_ids", "token_type_ids"]
    sample = tokenizer(["a question"], ["a passage to trace with"], return_tensors="pt", return_token_type_ids=True)
    torch.onnx.export(
        Logits().eval(),
        tuple(sample[name] for name in names),
        str(folder / "model.onnx"),
        input_names=names,
        dynamic_axes={name: {1: "length"} for name in names},
        opset_version=17,
        dynamo=False,
    )
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
