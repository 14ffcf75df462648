"""Cuts a round into tables: groups of pairs that are played at once, small enough for the cache.

All of a listener's pairs share a table, and a speaker has one pair, so each table's agents can
take their step as soon as it is played. Every worker computes the same plan.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from emcomm.populations.keys import Ints
from emcomm.populations.society import Pairs


class Table(NamedTuple):
    speaking: Pairs
    """The pairs whose speaker lives on this worker, ordered by their listener's worker."""
    listening: Pairs
    """The pairs whose listener lives on this worker, ordered by their speaker's worker."""
    sent: list[int] | None = None
    """How many of `speaking` have their listener on each worker; None if there is one worker."""
    received: list[int] | None = None
    """How many of `listening` have their speaker on each worker."""


def _cuts(listeners: Ints, tables: int) -> list[int]:
    """Where sorted listeners divide into tables of about equal size."""
    if tables == 1 or not len(listeners):
        return [0] * tables + [len(listeners)]
    even = np.arange(tables) * len(listeners) // tables
    return [*np.searchsorted(listeners, listeners[even]).tolist(), len(listeners)]


def whole_tables(pairs: Pairs, capacity: int) -> Iterator[Table]:
    """The plan when one worker holds everyone."""
    pairs = pairs.where(np.argsort(pairs.listener, kind="stable"))
    tables = -(-len(pairs.listener) // capacity)
    for start, end in itertools.pairwise(_cuts(pairs.listener, tables)):
        if start < end:
            some = pairs.where(slice(start, end))
            yield Table(some, some)


def split_tables(
    pairs: Pairs, capacity: int, owner: Ints, workers: int, rank: int
) -> Iterator[Table]:
    """One worker's part of the plan, given the worker that owns each seat."""
    pairs = pairs.where(np.lexsort((pairs.listener, owner[pairs.listener])))
    speaker_at, listener_at = owner[pairs.speaker], owner[pairs.listener]
    loads = np.bincount(listener_at, minlength=workers)
    tables = -(-int(loads.max()) // capacity)
    if not tables:
        return
    sizes = [np.diff(_cuts(own, tables)) for own in np.split(pairs.listener, loads.cumsum()[:-1])]
    table_of = np.tile(np.arange(tables), workers).repeat(np.concatenate(sizes))

    def divide(here: Ints, there: Ints) -> Iterator[tuple[Pairs, list[int]]]:
        own = np.flatnonzero(here == rank)
        group = table_of[own] * workers + there[own]
        own = own[np.argsort(group, kind="stable")]
        counts = np.bincount(group, minlength=tables * workers).reshape(tables, workers)
        for some, count in zip(np.split(own, counts.sum(1).cumsum()[:-1]), counts, strict=True):
            yield pairs.where(some), count.tolist()

    sides = zip(divide(speaker_at, listener_at), divide(listener_at, speaker_at), strict=True)
    for (speaking, sent), (listening, received) in sides:
        yield Table(speaking, listening, sent, received)
