"""PyTorch models as ONNX graphs."""

from pathlib import Path
from typing import Any

import torch


def export_classifier(model: Any, tokenizer: Any, folder: Path) -> None:
    sample = tokenizer(["a question"], ["a passage to trace with"], return_tensors="pt", return_token_type_ids=True)
    _export(Logits(model), {name: sample[name] for name in ("input_ids", "token_type_ids")}, folder)
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))


def export_yes_or_no(model: Any, tokenizer: Any, folder: Path) -> None:
    words = [tokenizer(word).input_ids[0] for word in ("yes", "no")]
    sample = tokenizer(["Is this a question?", "Is this one longer? yes or no"], return_tensors="pt", padding=True)
    inputs = {name: sample[name] for name in ("input_ids", "attention_mask")}
    start = torch.full((2, 1), model.config.decoder_start_token_id)
    first_word = FirstWord(model, words)
    if not torch.allclose(
        first_word(**inputs), model(**inputs, decoder_input_ids=start).logits[:, 0, words], atol=1e-3
    ):
        raise ValueError("it does not decode as T5 does")
    _export(first_word, inputs, folder)


def _export(module: torch.nn.Module, inputs: dict[str, torch.Tensor], folder: Path) -> None:
    torch.onnx.export(
        module.eval(),
        tuple(inputs.values()),
        str(folder / "model.onnx"),
        input_names=list(inputs),
        dynamic_axes={
            name: {1: "length"} | ({0: "batch"} if len(sample) > 1 else {}) for name, sample in inputs.items()
        },
        opset_version=17,
        dynamo=False,
    )


class Logits(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor, token_type_ids: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids=input_ids, token_type_ids=token_type_ids).logits


class FirstWord(torch.nn.Module):
    """A T5 model's logits for a few `words`, as the first of its reply. A decoder of one step can skip much work."""

    def __init__(self, model: Any, words: list[int]) -> None:
        super().__init__()
        self.model, self.config = model, model.config
        scale = self.config.d_model**-0.5 if getattr(self.config, "scale_decoder_outputs", False) else 1
        self.words = model.lm_head.weight[words].detach().T * scale

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        prompt = self.model.encoder(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        hidden = (1 - attention_mask[:, None].float()) * -1e9
        state = self.model.shared(torch.full_like(input_ids[:, 0], self.config.decoder_start_token_id))
        for block in self.model.decoder.block:
            to_itself, to_prompt, feed_forward = block.layer
            # With one token, all its attention is on itself.
            state = state + to_itself.SelfAttention.o(to_itself.SelfAttention.v(to_itself.layer_norm(state)))
            state = state + self._attend(to_prompt.EncDecAttention, to_prompt.layer_norm(state), prompt, hidden)
            state = feed_forward(state)
        return self.model.decoder.final_layer_norm(state) @ self.words

    def _attend(self, attention: Any, state: torch.Tensor, prompt: torch.Tensor, hidden: torch.Tensor) -> torch.Tensor:
        """q·(Kx) is (qK)·x, and Σ w·(Vx) is V·Σ wx. So K and V each meet one vector, and not every token x."""
        heads, width = self.config.num_heads, self.config.d_kv
        keys, values = (layer.weight.view(heads, width, -1) for layer in (attention.k, attention.v))
        queries = attention.q(state).view(-1, heads, width).transpose(0, 1) @ keys  # head, input, feature
        weights = (queries.transpose(0, 1) @ prompt.transpose(1, 2) + hidden).softmax(-1)  # input, head, token
        found = (weights @ prompt).transpose(0, 1) @ values.transpose(1, 2)
        return attention.o(found.transpose(0, 1).flatten(1))
