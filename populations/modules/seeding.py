"""Keys the global generators, for code that knows no others."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

_HOST = torch.device("cpu")
GLOBAL_STATE = threading.RLock()
"""Held while a setting of the whole process is changed. `check_game` runs workers on threads."""


@contextmanager
def seeded_torch(key: int, device: torch.device) -> Iterator[None]:
    """Seed torch's generators for the host and the device, and put them back afterwards."""
    generators = [torch.default_generator]
    if device.type == "cuda":
        index = torch.cuda.current_device() if device.index is None else device.index
        generators.append(torch.cuda.default_generators[index])
    with GLOBAL_STATE:
        states = [generator.get_state() for generator in generators]
        for generator in generators:
            generator.manual_seed(key % 2**64)
        try:
            yield
        finally:
            for generator, state in zip(generators, states, strict=True):
                generator.set_state(state)


@contextmanager
def seeded(key: int, device: torch.device = _HOST) -> Iterator[None]:
    """The same for NumPy's and Python's too."""
    with seeded_torch(key, device):
        python_state, numpy_state = random.getstate(), np.random.get_state()
        random.seed(key)
        np.random.seed(key % 2**32)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)
