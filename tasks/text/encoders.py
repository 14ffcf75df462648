"""Frozen Hugging Face encoders, from the `encoders` extra."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch

from emcomm.experiment.devices import choose_device
from emcomm.experiment.pretrained import load_pretrained


class Encoder(NamedTuple):
    tokenizer: Any
    model: Any

    @property
    def longest(self) -> int:
        """The most pieces in one input. RoBERTa keeps two positions for itself."""
        positions = getattr(self.model.config, "max_position_embeddings", 514)
        return int(min(self.tokenizer.model_max_length, positions - 2))

    def batches(
        self, inputs: Sequence[Sequence[int]], pieces: int = 2048
    ) -> Iterator[tuple[list[int], dict[str, torch.Tensor]]]:
        """Inputs of like length, padded on the right: their numbers, and the model's arguments."""
        order = sorted(range(len(inputs)), key=lambda number: -len(inputs[number]))
        start, padding = 0, self.tokenizer.pad_token_id or 0
        while start < len(order):
            width = max(1, len(inputs[order[start]]))
            numbers = order[start : (start := start + max(1, pieces // width))]
            rows = [list(inputs[number]) for number in numbers]
            ids = torch.tensor([row + [padding] * (width - len(row)) for row in rows])
            mask = torch.arange(width) < torch.tensor([len(row) for row in rows])[:, None]
            arguments = {"input_ids": ids, "attention_mask": mask.long()}
            yield numbers, {name: value.to(self.model.device) for name, value in arguments.items()}


def fastest_dtype(device: str) -> torch.dtype:
    """bfloat16 where the hardware has it, for it is several times as fast."""
    if device == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_native else torch.float32


def load_encoder(name: str, device: str = "auto", masked_lm: bool = False) -> Encoder:
    """By hub name or folder."""
    device = choose_device(device)
    kind, wanted = "AutoModel", "an encoder"
    if masked_lm:
        kind, wanted = "AutoModelForMaskedLM", "a masked language model"
    tokenizer, model = load_pretrained(name, "AutoTokenizer", kind, fastest_dtype(device), wanted)
    return Encoder(tokenizer, model.to(device))
