"""PPO with env runners or Learners on Ray. The Algorithm stays in the driver, as in RLlib."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import ray
from ray.exceptions import RayActorError

from emcomm.engine.cluster import nodes, pool, ray_internals
from emcomm.engine.cluster.nodes import Request
from emcomm.engine.cluster.pool import LocalPool, Pending, Start, WorkerLostError
from emcomm.engine.cluster.ray_session import joined_ray, private_ray
from emcomm.engine.rllib.ppo.worker import PpoWorker
from emcomm.engine.rllib.quiet import quietly
from emcomm.engine.settings import Simulation
from emcomm.engine.training.job import Job
from emcomm.experiment import devices
from emcomm.experiment.errors import EmcommError


class AlgorithmPool(LocalPool):
    """One worker in this process, whose Algorithm has actors."""

    def __init__(self, settings: Simulation, job: Job, round: int) -> None:
        ppo = settings.ppo
        device = (
            "cpu"
            if ppo.num_learners
            else pool.choose_device(settings, devices.local_gpus(), "this machine")
        )
        with ray_internals.no_process_group():
            super().__init__(job, device, round)
        self.workers = ppo.actors
        self.device = "cuda" if ppo.learner_gpus(settings.device) else device

    def call(self, method: str, *arguments: Any, only: Sequence[int] | None = None) -> Pending:
        try:
            return super().call(method, *arguments, only=only)
        except RayActorError:
            raise WorkerLostError("one of PPO's actors died") from None

    def stop(self) -> None:
        assert isinstance(self.worker, PpoWorker)
        with quietly():
            self.worker.algorithm.stop()


def _requests(settings: Simulation) -> tuple[Request, Request]:
    """For the Learners, and for the env runners."""
    ppo, cpus = settings.ppo, settings.threads
    gpus = ppo.learner_gpus(settings.device)
    return Request(ppo.num_learners, cpus, gpus), Request(ppo.num_env_runners, cpus)


def _require_fit(requests: Sequence[Request]) -> None:
    for kind in ("CPU", "GPU"):
        wanted = sum(request.workers * request.bundle.get(kind, 0) for request in requests)
        present = sum(node.get(kind, 0) for node in nodes.present())
        if wanted > present and not ray_internals.may_grow():
            raise EmcommError(f"PPO's actors need {wanted:g} {kind}s, but Ray has {present:g}")


def _wait_for_room(requests: Sequence[Request], seconds: float) -> None:
    """RLlib would wait for ever, and in silence."""
    with ExitStack() as held:
        for request in requests:
            if request.workers:
                held.enter_context(nodes.reserved(lambda r=request: r, seconds))  # type: ignore[misc]


@contextmanager
def session(settings: Simulation, job: Job) -> Iterator[Start]:
    requests = _requests(settings)
    if address := "auto" if pool.is_ray_running() else pool.cluster_address(settings):
        connection = joined_ray(address)
    else:
        connection = private_ray(settings.ppo.actors * settings.threads, devices.local_gpus())

    @contextmanager
    def start(round: int) -> Iterator[AlgorithmPool]:
        _wait_for_room(requests, settings.resource_wait)
        running = AlgorithmPool(settings, job, round)
        try:
            yield running
        finally:
            running.stop()

    with connection:
        if ray.util.get_current_placement_group():
            raise EmcommError(
                "a sweep's trial on Ray cannot start actors of its own; "
                "set ppo.num_env_runners and ppo.num_learners to 0"
            )
        _require_fit(requests)
        yield start
