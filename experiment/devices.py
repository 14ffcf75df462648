"""Where and how torch computes."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from emcomm.experiment.errors import EmcommError


def local_gpus() -> int:
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def choose_device(wanted: str, gpus: float | None = None, where: str = "this machine") -> str:
    """`cpu` or `cuda`, for the setting `device`."""
    gpus = local_gpus() if gpus is None else gpus
    if wanted == "cuda" and not gpus:
        raise EmcommError(f"device=cuda, but {where} has no GPU that torch can use")
    return ("cuda" if gpus else "cpu") if wanted == "auto" else wanted


@contextmanager
def compute_mode(threads: int) -> Iterator[None]:
    """Unscaled inputs saturate softmaxes, and denormal arithmetic is many times slower."""
    earlier_threads, was_flushing = torch.get_num_threads(), not torch.tensor(1e-40).mul(1).item()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    try:
        with torch.enable_grad():
            yield
    finally:
        torch.set_flush_denormal(was_flushing)
        torch.set_num_threads(earlier_threads)
