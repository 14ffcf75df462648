"""Lets several workers share a process, and exchange tensors as if they did not."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from emcomm.experiment.arrays import Ints
from emcomm.populations.exchange import Communicator

_Result = TypeVar("_Result")
_Rows = Sequence[Tensor]


class _LeftAloneError(RuntimeError):
    def __init__(self) -> None:
        super().__init__("the communities' games did not send the same things in the same order")


class _Link:
    """An inner worker's `Communicator`."""

    def __init__(self, turns: "Turns", place: int, rank: int, size: int) -> None:
        self._turns, self._place, self.rank, self.size = turns, place, rank, size

    def swap(self, outgoing: _Rows, incoming: _Rows) -> None:
        self._turns.swap(self._place, outgoing, incoming)


class Turns:
    """Each inner worker has a thread, but only one runs at a time: it goes on until it needs to
    swap, and then the next does. So they never compete for a core or a global generator."""

    def __init__(self, hosts: Ints, outer: Communicator | None) -> None:
        """`hosts` has the rank in `outer` of each inner worker, of all processes."""
        self._outer = outer
        self._hosted = [np.flatnonzero(hosts == host).tolist() for host in range(hosts.max() + 1)]
        own = self._hosted[outer.rank if outer else 0]
        self.links = [_Link(self, place, rank, len(hosts)) for place, rank in enumerate(own)]
        self._pool = ThreadPoolExecutor(len(own))
        self._gates: list[threading.Lock] = []
        self._posted: list[tuple[_Rows, _Rows]] = []
        self._has_one_ended = False

    def _pass_on(self, place: int) -> None:
        self._gates[(place + 1) % len(self._gates)].release()

    def _take_turns(self, place: int, task: Callable[[], _Result]) -> _Result:
        self._gates[place].acquire()
        try:
            # On a GPU, all backward passes would otherwise share one thread, and block it.
            with torch.autograd.set_multithreading_enabled(False):
                return task()
        finally:
            self._has_one_ended = True
            self._pass_on(place)

    def run(self, tasks: Sequence[Callable[[], _Result]]) -> list[_Result]:
        """A task for each of `links`."""
        self._gates = [threading.Lock() for _ in tasks]
        self._posted, self._has_one_ended = [], False
        for gate in self._gates[1:]:
            gate.acquire()
        futures: list[Future[_Result]] = [
            self._pool.submit(self._take_turns, place, task) for place, task in enumerate(tasks)
        ]
        errors = [error for future in futures if (error := future.exception())]
        if errors:
            raise min(errors, key=lambda error: isinstance(error, _LeftAloneError))
        return [future.result() for future in futures]

    def swap(self, place: int, outgoing: _Rows, incoming: _Rows) -> None:
        if self._has_one_ended:
            raise _LeftAloneError
        posted = self._posted
        posted.append((outgoing, incoming))
        if len(posted) == len(self.links):
            self._deliver()
            self._posted = []
        self._pass_on(place)
        self._gates[place].acquire()
        if self._posted is posted:
            raise _LeftAloneError

    def _deliver(self) -> None:
        """Between two processes, rows are in the order of their sender, then of their receiver."""
        outgoing, incoming = zip(*self._posted, strict=True)
        sent = [[rows[rank] for rows in outgoing for rank in ranks] for ranks in self._hosted]
        wanted = [[rows[rank] for rank in ranks for rows in incoming] for ranks in self._hosted]
        if self._outer is not None:
            bundles = [torch.cat(parts) for parts in wanted]
            self._outer.swap([torch.cat(parts) for parts in sent], bundles)
            sizes = ([len(part) for part in parts] for parts in wanted)
            sent = [list(bundle.split(size)) for bundle, size in zip(bundles, sizes, strict=True)]
        for targets, sources in zip(wanted, sent, strict=True):
            for target, source in zip(targets, sources, strict=True):
                target.copy_(source)
