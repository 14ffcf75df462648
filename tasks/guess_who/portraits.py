"""Reads portraits: built in, from a folder of images, or from an .npz."""

import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from emcomm.experiment.arrays import Arrays
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.images import DAMAGE, SIDE, list_images, read_images, require_count, shrink
from emcomm.tasks.guess_who.attributes import read_attributes

BUILT_IN = {name: Path(__file__).with_name(f"{name}.npz") for name in ("board", "pool")}
MAX_ARCHIVE_BYTES = 4 << 30
_TABLES = ("attributes.csv", "attributes.tsv", "list_attr_celeba.txt", "list_attr_celeba.csv")


def _read_folder(folder: Path) -> Arrays:
    names = list_images(folder)
    images = read_images([folder / name for name in names], shrink, 4 * SIDE)
    return {"images": np.stack(images), "names": np.array(names)}


def _as_bytes(path: Path, images: Any) -> Any:
    """`[portraits, height, width]`, with a last axis of 3 or 4 unless they are grey."""
    if images.ndim == 4 and images.shape[1] in (1, 3, 4) and images.shape[3] > 4:
        images = np.moveaxis(images, 1, 3)
    if images.ndim == 4 and images.shape[3] == 1:
        images = images[..., 0]
    if not (images.ndim == 3 or images.shape[3:] in [(3,), (4,)]) or not images.size:
        raise EmcommError(
            f"{path}: `images` has the shape {images.shape}, not (N, height, width, 3)"
        )
    if images.dtype.kind not in "buif" or not 0 <= images.min() <= images.max() <= 255:
        raise EmcommError(f"{path}: `images` should hold numbers from 0 to 1, or from 0 to 255")
    if images.dtype != np.uint8:
        images = np.rint(images * (255.0 if images.max() <= 1 else 1.0)).astype(np.uint8)
    return images


def _read_archive(path: Path) -> Arrays:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_ARCHIVE_BYTES:
                raise EmcommError(f"{path}: unpacks to more than {MAX_ARCHIVE_BYTES >> 30} GB")
        with np.load(path, allow_pickle=False) as arrays:
            key = arrays.files[0] if len(arrays.files) == 1 else "images"
            if key not in arrays:
                raise EmcommError(f"{path} has no array named `images`")
            images = _as_bytes(path, np.asarray(arrays[key]))
            labels = {
                name: arrays[name] for name in ("attributes", "attribute_names") if name in arrays
            }
    except DAMAGE as error:
        raise EmcommError(f"{path}: not a folder or a readable .npz ({error})") from None
    require_count(path, len(images))
    if "attributes" in labels:
        table = labels["attributes"]
        names = labels.get("attribute_names", np.arange(math.prod(table.shape[1:])))
        if table.shape != (len(images), names.size) or table.dtype.kind not in "buif":
            raise EmcommError(f"{path}: `attributes` needs a row per image and a name per column")
        labels = {
            "attributes": table.astype(np.float32),
            "attribute_names": names.astype(str).ravel(),
        }
    if images.shape[1:] != (SIDE, SIDE, 3):
        images = np.stack([shrink(Image.fromarray(image)) for image in images])
    return {"images": images, "names": np.arange(len(images)).astype(str), **labels}


def read_portraits(source: str, attributes: Path | None) -> Arrays:
    """`images` and `names`, and where there are labels `attributes` and `attribute_names`."""
    path = BUILT_IN.get(source) or Path(source).expanduser()
    if not path.exists():
        raise EmcommError(f"{path}: no such folder or file; the built-in sets are board and pool")
    if path.is_dir():
        portraits = _read_folder(path)
        beside = sorted(file for file in path.iterdir() if file.name.lower() in _TABLES)
        attributes = attributes or next(iter(beside), None)
    else:
        portraits = _read_archive(path)
    return portraits | (
        read_attributes(attributes, portraits["names"].tolist()) if attributes else {}
    )
