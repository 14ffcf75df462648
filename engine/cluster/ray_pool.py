"""Workers as Ray actors."""

import itertools
import logging
import math
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import ray
from ray._private.state import state as cluster_state
from ray.exceptions import RayActorError, RayError, RayTaskError
from ray.util import placement_group, remove_placement_group
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from emcomm.engine.cluster import pool
from emcomm.engine.cluster.pool import Pending, Start, WorkerLostError
from emcomm.engine.cluster.ray_session import joined_ray, private_ray, send_along
from emcomm.engine.cluster.sockets import Address, SocketCommunicator
from emcomm.engine.settings import Simulation
from emcomm.engine.training import memory, placement
from emcomm.engine.training.job import Assignment, Job
from emcomm.engine.training.worker import start_worker
from emcomm.experiment import devices, machine
from emcomm.experiment.errors import EmcommError

_NODE_DEATH_SECONDS = 40.0  # how long Ray may go on counting a node that has gone
_log = logging.getLogger("emcomm")


class WorkerActor:
    """A thin shell around a `Worker`."""

    _communicator: SocketCommunicator | None = None

    def listen(self, assignment: Assignment) -> Address | None:
        if assignment.size == 1:
            return None
        self._communicator = SocketCommunicator(
            ray.util.get_node_ip_address(), assignment.rank, assignment.size
        )
        return self._communicator.address

    def start(
        self,
        job: Job,
        assignment: Assignment,
        device: str,
        round: int,
        peers: list[Address],
        secret: bytes,
    ) -> None:
        if self._communicator:
            self._communicator.meet(peers, secret)
        self._worker = start_worker(job, assignment, device, round, self._communicator)

    def call(self, method: str, *arguments: Any) -> Any:
        try:
            return getattr(self._worker, method)(*arguments)
        except Exception:
            if self._communicator:
                self._communicator.close()  # or the others would wait for ever
            raise


def _collect(references: list[Any]) -> list[Any]:
    """Raises at the first failure, whichever worker it comes from."""
    try:
        return ray.get(references)
    except RayTaskError as error:
        if isinstance(error.cause, EmcommError | MemoryError):
            raise error.cause from None
        if isinstance(error.cause, ConnectionError | TimeoutError):
            raise WorkerLostError("a worker lost touch with another") from None
        raise
    except RayError as error:
        cause = "a worker died" if isinstance(error, RayActorError) else str(error).splitlines()[0]
        raise WorkerLostError(cause) from None


class RayPool:
    def __init__(self, actors: list[Any], assignments: Sequence[Assignment], device: str) -> None:
        self._actors, self.assignments = actors, assignments
        self.device, self.workers = device, len(actors)

    def start(self, job: Job, round: int) -> None:
        members = list(zip(self._actors, self.assignments, strict=True))
        addresses = _collect([actor.listen.remote(assignment) for actor, assignment in members])
        shared_job, secret, started = ray.put(job), secrets.token_bytes(32), []
        for index, (actor, assignment) in enumerate(members):
            peers = addresses[index - assignment.rank :][: assignment.size]
            started.append(
                actor.start.remote(shared_job, assignment, self.device, round, peers, secret)
            )
        _collect(started)

    def call(self, method: str, *arguments: Any, only: Sequence[int] | None = None) -> Pending:
        actors = self._actors if only is None else [self._actors[index] for index in only]
        references = [actor.call.remote(method, *arguments) for actor in actors]
        return lambda: _collect(references)


class Reservation(NamedTuple):
    workers: int
    device: str
    bundle: dict[str, float]


def _plan(settings: Simulation, nodes: list[dict[str, float]], is_replacing: bool) -> Reservation:
    """How many workers to ask for, given the resources of each node that is or may be there."""
    gpus = int(sum(node.get("GPU", 0) for node in nodes))
    device = pool.choose_device(settings, gpus, "the cluster")
    slots = [
        int(node.get("CPU", 0) // settings.threads)
        for node in nodes
        if device == "cpu" or node.get("GPU")
    ]
    if settings.workers:
        workers = min(settings.workers, max(1, sum(slots))) if is_replacing else settings.workers
    elif device == "cuda":
        workers = min(gpus, settings.seeds)
    else:
        workers = placement.useful_workers(settings, sum(slots), max(slots, default=0))
    if workers > sum(slots):
        raise EmcommError(f"the cluster has CPUs for {sum(slots)} workers, not {workers}")
    gpu = {"GPU": 1 / math.ceil(workers / gpus)} if device == "cuda" else {}
    return Reservation(workers, device, {"CPU": settings.threads, **gpu})


def present_nodes() -> list[dict[str, float]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def possible_nodes() -> list[dict[str, float]]:
    """The nodes that an autoscaler may start, if there is one."""
    config = cluster_state.get_cluster_config()
    groups = config.node_group_configs if config else []
    counts = [(dict(g.resources), g.max_count if g.max_count >= 0 else 10_000) for g in groups]
    return [resources for resources, count in counts for _ in range(count)]


def _reservation(settings: Simulation, needed_bytes: int, is_replacing: bool) -> Reservation:
    """Prefer the nodes that are there; count on an autoscaler only for what they cannot do."""

    def fit(nodes: list[dict[str, float]]) -> Reservation:
        reservation = _plan(settings, nodes, is_replacing)
        sizes = sorted((node.get("memory", math.inf) for node in nodes), reverse=True)
        if reservation.device == "cpu":
            memory.require_memory(needed_bytes, sum(sizes[: reservation.workers]), "the cluster")
        return reservation

    try:
        return fit(present_nodes())
    except EmcommError:
        if possible := possible_nodes():
            return fit(possible)
        raise


@contextmanager
def _reserved(
    settings: Simulation, needed_bytes: int, is_replacing: bool
) -> Iterator[tuple[Reservation, Any]]:
    reservation = _reservation(settings, needed_bytes, is_replacing)
    group = placement_group([reservation.bundle] * reservation.workers, strategy="PACK")
    try:
        deadline = time.monotonic() + settings.resource_wait + is_replacing * _NODE_DEATH_SECONDS
        for attempt in itertools.count():
            if group.wait(2):
                break
            if is_replacing and _reservation(settings, needed_bytes, is_replacing) != reservation:
                remove_placement_group(group)
                reservation = _reservation(settings, needed_bytes, is_replacing)
                group = placement_group([reservation.bundle] * reservation.workers, strategy="PACK")
            wanted = f"{reservation.workers} × {reservation.bundle}"
            if time.monotonic() > deadline:
                raise EmcommError(f"the cluster did not provide {wanted} within resource_wait")
            if attempt == 1:
                _log.warning("waiting up to %.0f s for %s", settings.resource_wait, wanted)
        yield reservation, group
    finally:
        remove_placement_group(group)


@contextmanager
def session(settings: Simulation, job: Job, needed_bytes: int) -> Iterator[Start]:
    if (address := pool.cluster_address(settings)) is None:
        cores = machine.local_cores()
        workers = settings.workers or max(1, cores // settings.threads)
        connection, needed_bytes = private_ray(workers * settings.threads, devices.local_gpus()), 0
    else:
        connection = joined_ray(address)
    send_along(job.game)
    starts = itertools.count()

    @contextmanager
    def start(round: int) -> Iterator[RayPool]:
        with _reserved(settings, needed_bytes, is_replacing=next(starts) > 0) as (
            reservation,
            group,
        ):
            actors: list[Any] = [
                ray.remote(WorkerActor)
                .options(
                    num_cpus=reservation.bundle["CPU"],
                    num_gpus=reservation.bundle.get("GPU", 0),
                    scheduling_strategy=PlacementGroupSchedulingStrategy(group, index),
                )
                .remote()
                for index in range(reservation.workers)
            ]
            try:
                workers = RayPool(
                    actors, placement.assign(settings.seeds, len(actors)), reservation.device
                )
                workers.start(job, round)
                yield workers
            finally:
                for actor in actors:
                    ray.kill(actor)

    with connection:
        yield start
