"""Starts the worker that a job's settings call for."""

import pkgutil

from emcomm.engine.mechanisms.architectures import MixedWorker
from emcomm.engine.trainers import TRAINERS
from emcomm.engine.training.job import Assignment, Job
from emcomm.engine.training.worker import Worker
from emcomm.populations.exchange import Communicator


def start_worker(
    job: Job,
    assignment: Assignment,
    device: str,
    round: int,
    communicator: Communicator | None = None,
) -> Worker | MixedWorker:
    kind: type[Worker] = pkgutil.resolve_name(TRAINERS[job.settings["trainer"]].worker)
    if job.settings.get("architectures"):
        return MixedWorker(kind, job, assignment, device, round, communicator)
    return kind(job, assignment, device, round, communicator)
