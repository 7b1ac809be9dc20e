"""Encoders on ONNX Runtime."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from prunebench import downloads
from prunebench.models import hub


@cache
def _session(path: Path, threads: int) -> Any:
    """One copy in a process, however many runs or pruners use it."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.force_spinning_stop", "1")  # idle threads would hold a core
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


class OnnxEncoder:
    """Runs one batch on each core, which on a CPU beats one large batch on all.

    A batch holds up to `batch_tokens`, or one input. Its inputs are equally long, so that a result depends on its
    input alone.
    """

    def __init__(self, path: Path, threads: int = 1, batch_tokens: int = 0) -> None:
        with downloads.holding_off_forks:
            self._session = _session(path, threads)
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._batch_tokens = batch_tokens

    def run(self, encoding: Any) -> np.ndarray:
        return np.asarray(self._run_batch([encoding])[0])

    def run_all(self, encodings: Sequence[Any]) -> list[np.ndarray]:
        batches = self._batches([len(encoding) for encoding in encodings])
        with ThreadPoolExecutor(hub.cores()) as pool:
            outputs = pool.map(lambda batch: self._run_batch([encodings[index] for index in batch]), batches)
            found = {
                i: row for batch, rows in zip(batches, outputs, strict=True) for i, row in zip(batch, rows, strict=True)
            }
        return [found[index] for index in range(len(encodings))]

    def _batches(self, lengths: list[int]) -> list[list[int]]:
        """The longest go first, so that the cores finish together."""
        most_tokens = min(self._batch_tokens, sum(lengths) / hub.cores())
        batches: list[list[int]] = []
        for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
            last = batches[-1] if batches else []
            width = lengths[last[0]] if last else 0
            if last and width == lengths[index] and width * (len(last) + 1) <= most_tokens:
                last.append(index)
            else:
                batches.append([index])
        return batches

    def _run_batch(self, batch: Sequence[Any]) -> np.ndarray:
        fields = {"input_ids": "ids", "token_type_ids": "type_ids", "attention_mask": "attention_mask"}
        feed = {
            name: np.array([getattr(encoding, fields[name]) for encoding in batch], dtype=np.int64)
            for name in self._inputs
        }
        return np.asarray(self._session.run(None, feed)[0])
