"""CIFAR-10 as its authors distribute it: the binary or the Python archive, packed or not."""

import pickletools
import re
from collections.abc import Iterator
from pathlib import Path, PurePath

import numpy as np
import numpy.typing as npt

from emcomm.experiment.archives import read_members
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import read_bytes

_BATCH = re.compile(r"(data_batch_[1-5]|test_batch)(\.bin)?")
_BATCH_BYTES = 64 << 20
_PIXELS = 3 * 32 * 32
Pixels = npt.NDArray[np.uint8]


def _unpacked_batches(path: Path) -> list[Path]:
    nearby = [*path.glob("*"), *path.glob("cifar-10-batches-*/*")] if path.is_dir() else [path]
    return [file for file in nearby if _BATCH.fullmatch(file.name)]


def is_cifar(path: Path) -> bool:
    return path.name.lower().endswith((".tar", ".tar.gz", ".tgz")) or bool(_unpacked_batches(path))


def _batches(path: Path) -> Iterator[tuple[str, bytes]]:
    if files := _unpacked_batches(path):
        yield from ((file.name, read_bytes(file, _BATCH_BYTES)) for file in files)
        return
    members = read_members(path, lambda name: _BATCH.fullmatch(PurePath(name).name), _BATCH_BYTES)
    yield from ((PurePath(name).name, data) for name, data in members)


def _from_pickle(data: bytes) -> Pixels:
    """The array's buffer is the pickle's longest string, so nothing in it need be executed."""
    buffer, is_fortran, flag = b"", False, False
    for opcode, value, _ in pickletools.genops(data):
        if opcode.name in ("NEWTRUE", "NEWFALSE"):
            flag = opcode.name == "NEWTRUE"
        elif isinstance(value, str | bytes) and len(value) > len(buffer):
            buffer, is_fortran = value.encode("latin-1") if isinstance(value, str) else value, flag
    return np.frombuffer(buffer, np.uint8).reshape(-1, _PIXELS, order="F" if is_fortran else "C")


def _from_binary(data: bytes) -> Pixels:
    return np.frombuffer(data, np.uint8).reshape(-1, 1 + _PIXELS)[:, 1:]  # less the label


def read_cifar(path: Path) -> Pixels:
    """`[images, 32, 32, 3]`, with the test batch last."""
    batches = {}
    try:
        for name, data in _batches(path):
            decode = _from_binary if name.endswith(".bin") else _from_pickle
            batches[name.removesuffix(".bin")] = decode(data).reshape(-1, 3, 32, 32)
    except ValueError:
        raise EmcommError(f"{path}: not CIFAR-10, or damaged or cut short") from None
    if not batches:
        raise EmcommError(f"{path}: holds no CIFAR-10 batch, such as data_batch_1.bin")
    return np.concatenate([batches[name].transpose(0, 2, 3, 1) for name in sorted(batches)])
