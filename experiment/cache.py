"""Keeps arrays that are slow to compute in the user's cache folder."""

import hashlib
import io
import zipfile
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from emcomm.experiment.arrays import Arrays
from emcomm.experiment.folder import Folder
from emcomm.experiment.machine import cache_path


def _name(key: bytes) -> str:
    return f"{hashlib.sha256(key).hexdigest()[:24]}.npz"


def recall(key: bytes) -> Arrays | None:
    """`key` must hold all that the arrays depend on, a version of the method included."""
    with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile):
        stored = Folder(cache_path()).read(_name(key))
        return dict(np.load(io.BytesIO(stored), allow_pickle=False))
    return None


def keep(key: bytes, arrays: Arrays) -> Arrays:
    """A cache that cannot be written only costs time."""
    with suppress(OSError), Folder(cache_path()).writing(_name(key)) as file:
        np.savez(file, allow_pickle=False, **arrays)
    return arrays


def cached(key: bytes, compute: Callable[[], Arrays]) -> Arrays:
    return recall(key) or keep(key, compute())
