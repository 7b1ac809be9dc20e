"""PyTorch models as ONNX graphs."""

from pathlib import Path
from typing import Any

import torch


def export_classifier(model: Any, tokenizer: Any, folder: Path) -> None:
    sample = tokenizer(["a question"], ["a passage to trace with"], return_tensors="pt", return_token_type_ids=True)
    inputs = ["input_ids", "token_type_ids"]
    torch.onnx.export(
        Logits(model).eval(),
        tuple(sample[name] for name in inputs),
        str(folder / "model.onnx"),
        input_names=inputs,
        dynamic_axes={name: {1: "length"} for name in inputs},
        opset_version=17,
        dynamo=False,
    )
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))


class Logits(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor, token_type_ids: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids=input_ids, token_type_ids=token_type_ids).logits
