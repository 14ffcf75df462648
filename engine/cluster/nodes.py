"""What a cluster's nodes have, and how to wait for what they do not have yet."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import ray
from ray.util import placement_group, remove_placement_group

from emcomm.experiment.errors import EmcommError

Resources = Mapping[str, float]
"""Under Ray's names, such as `CPU`, `GPU` and `memory`."""
_POLL_SECONDS = 2
_PATIENCE_SECONDS = 4  # a wait is announced once it has lasted this long
_log = logging.getLogger("emcomm")


class Request(NamedTuple):
    """So many workers, each with the same resources."""

    workers: int
    cpus: int
    gpus: float = 0

    @property
    def bundle(self) -> dict[str, float]:
        return {"CPU": self.cpus, "GPU": self.gpus} if self.gpus else {"CPU": self.cpus}

    def fits(self, node: Resources) -> bool:
        """Whether the node could hold one of the workers."""
        return all(node.get(name, 0) >= amount for name, amount in self.bundle.items())

    def __str__(self) -> str:
        each = " + ".join(f"{amount:g} {name}" for name, amount in self.bundle.items())
        return f"{self.workers} × {each}"


def present() -> list[Resources]:
    alive = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
    return [alive[name] for name in sorted(alive)]


@contextmanager
def _asked_for(request: Request) -> Iterator[Any]:
    group = placement_group([request.bundle] * request.workers, strategy="PACK")
    try:
        yield group
    finally:
        remove_placement_group(group)


def _not_provided(request: Request) -> EmcommError:
    return EmcommError(f"the cluster did not provide {request} within resource_wait")


def grow(request: Request, seconds: float) -> None:
    """Wait until an autoscaler has started nodes for the request. They stay for minutes."""
    _log.warning("asking the cluster's autoscaler for %s; waiting up to %.0f s", request, seconds)
    deadline = time.monotonic() + seconds
    with _asked_for(request) as group:
        while not group.wait(_POLL_SECONDS):
            if time.monotonic() > deadline:
                raise _not_provided(request)


@contextmanager
def reserved(plan: Callable[[], Request], seconds: float) -> Iterator[tuple[Request, Any]]:
    """A request and its placement group. It is planned again while nodes come and go."""
    started, has_warned = None, False
    while True:
        request, seen = plan(), present()
        started = started or time.monotonic()
        with _asked_for(request) as group:
            while present() == seen:
                if group.wait(_POLL_SECONDS):
                    yield request, group
                    return
                waited = time.monotonic() - started
                if waited > seconds:
                    raise _not_provided(request)
                if waited > _PATIENCE_SECONDS and not has_warned:
                    _log.warning("waiting up to %.0f s for %s", seconds, request)
                    has_warned = True
