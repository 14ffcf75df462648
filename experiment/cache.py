"""Keeps arrays that are slow to compute in the user's cache folder."""

import hashlib
import io
import zipfile
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from emcomm.experiment.checkpoints import Arrays
from emcomm.experiment.folder import Folder
from emcomm.experiment.machine import cache_path


def cached(key: bytes, compute: Callable[[], Arrays]) -> Arrays:
    """`key` must hold all that the result depends on, a version of the method included."""
    cache, name = Folder(cache_path()), f"{hashlib.sha256(key).hexdigest()[:24]}.npz"
    with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile):
        return dict(np.load(io.BytesIO(cache.read(name)), allow_pickle=False))
    arrays = compute()
    with suppress(OSError), cache.writing(name) as file:  # a read-only home only costs time
        np.savez(file, allow_pickle=False, **arrays)
    return arrays
