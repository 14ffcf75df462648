"""Checkpoints: safetensors pieces, made current by replacing one small manifest."""

import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import BaseModel, ValidationError
from safetensors.numpy import load, save

from emcomm.experiment.arrays import Arrays
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Folder
from emcomm.experiment.formats import FORMAT_VERSION

FOLDER = "checkpoint"
_MANIFEST = f"{FOLDER}/manifest.json"


class Checkpoint(BaseModel):
    format_version: int = FORMAT_VERSION
    step: int
    progress: dict[str, Any]
    checksums: list[int]
    parts: dict[str, int] = {}
    """How many files each growing table had. Format 1 does not say."""

    def read(self, folder: Folder) -> Iterator[Arrays]:
        for number, checksum in enumerate(self.checksums):
            name = _piece(self.step, number)
            if not folder.has(name) or zlib.crc32(data := folder.read(name)) != checksum:
                raise EmcommError(f"{folder}/{name} is missing or damaged")
            yield load(data)


def _piece(step: int, number: int) -> str:
    return f"{FOLDER}/{step:010d}/{number:05d}.safetensors"


def latest(folder: Folder) -> Checkpoint | None:
    if not folder.has(_MANIFEST):
        return None
    try:
        checkpoint = Checkpoint.model_validate(folder.read_json(_MANIFEST))
    except ValidationError:
        raise EmcommError(f"{folder}/{_MANIFEST} is damaged") from None
    if checkpoint.format_version > FORMAT_VERSION:
        raise EmcommError(f"the checkpoint in {folder} needs a newer emcomm")
    return checkpoint


def write(
    folder: Folder,
    step: int,
    progress: dict[str, Any],
    pieces: Iterable[Arrays],
    parts: dict[str, int],
) -> None:
    """Save a later step. The earlier checkpoint stays current until this one is whole."""
    current = f"{step:010d}"
    folder.remove(f"{FOLDER}/{current}")
    checksums = []
    for number, arrays in enumerate(pieces):
        data = save(arrays)
        folder.write(_piece(step, number), data)
        checksums.append(zlib.crc32(data))
    manifest = Checkpoint(step=step, progress=progress, checksums=checksums, parts=parts)
    folder.write_json(_MANIFEST, manifest.model_dump())
    for name in folder.names(FOLDER):
        if name.isdigit() and name != current:
            folder.remove(f"{FOLDER}/{name}")
