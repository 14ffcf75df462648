"""Asks a masked language model what else could stand in a target's place."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import torch

from emcomm.experiment.arrays import Ints
from emcomm.experiment.errors import EmcommError
from emcomm.tasks.text.encoders import Encoder
from emcomm.tasks.text.instances import Instance
from emcomm.tasks.wsi.settings import Prompting

_REACH = 300
"""Characters of context on each side."""
_INSTANCES_AT_ONCE = 256
_PIECES_AT_ONCE = 768


def _prompts(instance: Instance, pattern: str | None, mask: str) -> tuple[str, int]:
    """The text, and the character at which to predict: the target's first, or else the mask's."""
    left, right = (part.replace(mask, " ") for part in (instance.left, instance.right))
    left = left[-_REACH:].partition(" ")[2] if len(left) > _REACH else left
    right = right[:_REACH].rpartition(" ")[0] if len(right) > _REACH else right
    if pattern is None:
        return left + instance.target + right, len(left)
    before, after = (part.replace("TARGET", instance.target) for part in pattern.split("MASK"))
    return left + before + mask + after + right, len(left + before)


def _pieces(
    encoder: Encoder, prompts: Sequence[tuple[str, int]]
) -> Iterator[tuple[list[int], int]]:
    encoded = encoder.tokenizer([text for text, _ in prompts], return_offsets_mapping=True)
    room = encoder.longest - 2
    for (_, character), ids, offsets in zip(
        prompts, encoded["input_ids"], encoded["offset_mapping"], strict=True
    ):
        place = next((i for i, (_, end) in enumerate(offsets) if end > character), len(ids) - 1)
        start = 1 + max(0, min(place - room // 2, len(ids) - 2 - room))
        yield [ids[0], *ids[start:-1][:room], ids[-1]], place - start + 1


def _logits(encoder: Encoder, inputs: dict[str, torch.Tensor], places: list[int]) -> torch.Tensor:
    """At one place in each input, since the output layer is a fifth of the model."""

    def keep_places(_module: Any, _arguments: Any, output: Any) -> None:
        output.last_hidden_state = output.last_hidden_state[range(len(places)), places, None]

    with encoder.model.base_model.register_forward_hook(keep_places):
        logits: torch.Tensor = encoder.model(**inputs).logits[:, 0].float()
    # The bias favours frequent words, whatever the sense.
    bias = encoder.model.get_output_embeddings().bias
    return logits if bias is None else logits - bias


@torch.inference_mode()
def predict(
    encoder: Encoder, instances: Sequence[Instance], settings: Prompting
) -> Iterator[tuple[Ints, npt.NDArray[np.float32]]]:
    """The best pieces and their logits, `[instances, candidates]`, for some instances at a time."""
    if not (mask := encoder.tokenizer.mask_token):
        raise EmcommError(f"{encoder.model.name_or_path} has no mask token")
    mixture = {None: 1 - settings.pattern_weight, settings.pattern: settings.pattern_weight}
    for start in range(0, len(instances), _INSTANCES_AT_ONCE):
        some = instances[start : start + _INSTANCES_AT_ONCE]
        asked = [(row, p) for p, weight in mixture.items() if weight for row in range(len(some))]
        prompts = [_prompts(some[row], pattern, mask) for row, pattern in asked]
        inputs, places = zip(*_pieces(encoder, prompts), strict=True)
        total = torch.zeros(len(some), encoder.model.config.vocab_size, device=encoder.model.device)
        for numbers, batch in encoder.batches(inputs, _PIECES_AT_ONCE):
            found = _logits(encoder, batch, [places[number] for number in numbers])
            for number, logits in zip(numbers, found, strict=True):
                row, pattern = asked[number]
                total[row].add_(logits, alpha=mixture[pattern])
        best = total.topk(min(settings.candidates, total.shape[1]))
        yield best.indices.cpu().numpy(), best.values.cpu().numpy()
