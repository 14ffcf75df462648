"""Images as objects: the features that a frozen pretrained encoder gives them."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from emcomm.experiment import cache, identity, images
from emcomm.experiment.arrays import Arrays
from emcomm.experiment.devices import choose_device
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.pretrained import load_pretrained
from emcomm.experiment.progress import progress_bar
from emcomm.tasks.signal.objects import HELD_OUT, TRAINED, Objects

_IMAGES_AT_ONCE = 32
_DECODED_SIDE = 512


def _encode(load: Callable[[], tuple[Any, Any]], paths: Sequence[Path]) -> Arrays:
    processor, model = load()

    def prepare(image: Any) -> tuple[Any, Any]:
        pixels = processor(images.in_color(image), return_tensors="pt")["pixel_values"]
        return pixels, images.shrink(image)

    pixels, pictures = zip(*images.read_images(paths, prepare, _DECODED_SIDE), strict=True)
    device = choose_device("auto")
    model = getattr(model, "vision_model", model).to(device)  # CLIP also reads text
    with torch.inference_mode():
        output = model(pixel_values=torch.cat(pixels).to(device))
    # A Transformer's pooler may be untrained, so its first token stands for the image.
    states = output.last_hidden_state
    features = states[:, 0] if states.ndim == 3 else states.flatten(2).mean(2)
    return {"features": features.numpy(force=True), "pictures": np.stack(pictures)}


def encode_folder(folder: Path, held_out: Path | None = None, *, encoder: str) -> Objects:
    """Features are cached a few images at a time, so an interrupted job loses little."""
    if held_out and not held_out.is_dir():
        raise EmcommError(f"{held_out} should be a folder of images, as {folder} is")
    trained = {name: folder / name for name in images.list_images(folder)}
    examined = {}
    if held_out:
        examined = {f"held-out/{name}": held_out / name for name in images.list_images(held_out)}
    paths, model = [*trained.values(), *examined.values()], identity.file_contents(model=encoder)
    load = functools.cache(
        lambda: load_pretrained(
            encoder, "AutoImageProcessor", "AutoModel", torch.float32, "an image encoder"
        )
    )
    encoded = []
    with progress_bar("image", len(paths)) as report:
        for start in range(0, len(paths), _IMAGES_AT_ONCE):
            some = paths[start : start + _IMAGES_AT_ONCE]
            contents = identity.file_contents(**{f"{n:02d}": path for n, path in enumerate(some)})
            key = f"image features 1 {encoder} {identity.fingerprint(contents | model)}"
            if not (arrays := cache.recall(key.encode())):
                arrays = cache.keep(key.encode(), _encode(load, some))
                report(start + len(some), "")
            encoded.append(arrays)
    parts = np.repeat(np.array([TRAINED, HELD_OUT], np.int8), [len(trained), len(examined)])
    return Objects(
        features=np.concatenate([arrays["features"] for arrays in encoded]),
        pictures=np.concatenate([arrays["pictures"] for arrays in encoded]),
        names=np.array([*trained, *examined]),
        parts=parts if held_out else None,
    )
