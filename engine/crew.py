"""The workers of a simulation, as the driver sees them."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Protocol

import torch

from emcomm.engine.placement import Assignment, Job
from emcomm.engine.settings import Simulation
from emcomm.engine.worker import Worker
from emcomm.experiment.errors import EmcommError

Pending = Callable[[], list[Any]]


class WorkerLostError(EmcommError):
    """An actor or its node died."""


class Crew(Protocol):
    assignments: Sequence[Assignment]
    device: str
    workers: int

    def call(self, method: str, *arguments: Any, only: Sequence[int] | None = None) -> Pending:
        """Start a method of `Worker` on all workers or some. Each takes its calls in order."""


Hire = Callable[[int], AbstractContextManager[Crew]]
"""Starts a crew at a round."""


class LocalCrew:
    workers = 0

    def __init__(self, job: Job, device: str, round: int) -> None:
        self.assignments: Sequence[Assignment] = [Assignment(range(job.settings["seeds"]))]
        self.device = device
        self._worker = Worker(job, self.assignments[0], device, round)

    def call(self, method: str, *arguments: Any, only: Sequence[int] | None = None) -> Pending:
        results = [getattr(self._worker, method)(*arguments)]
        return lambda: results


def cluster_address(settings: Simulation) -> str | None:
    """None if the work stays on this machine."""
    if settings.workers == 0:
        return None
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        return "auto"
    address = settings.address or os.environ.get("RAY_ADDRESS")
    return address if address and address != "local" else None


def choose_device(wanted: str, gpus: float, where: str) -> str:
    if wanted == "cuda" and not gpus:
        raise EmcommError(f"device=cuda, but {where} has no GPU that torch can use")
    return "cuda" if gpus and wanted != "cpu" else "cpu"


def local_gpus() -> int:
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


@contextmanager
def workplace(settings: Simulation, job: Job, needed_bytes: int) -> Iterator[Hire]:
    if settings.workers == 0:
        device = choose_device(settings.device, local_gpus(), "this machine")
        yield lambda round: nullcontext(LocalCrew(job, device, round))
        return
    from emcomm.engine.ray_crew import ray_workplace

    with ray_workplace(settings, job, needed_bytes) as hire:
        yield hire
