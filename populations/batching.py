"""Cuts a round into batches: groups of pairs that are played at once, small enough for the cache.

All of a listener's pairs share a batch, and a speaker has one pair, so each batch's agents can
take their step as soon as it is played. Every worker computes the same plan.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from emcomm.experiment.arrays import Ints
from emcomm.populations.society import Pairs


class PairBatch(NamedTuple):
    """Pairs that play at once, as one worker sees them."""

    speaking: Pairs
    """The pairs whose speaker lives on this worker, ordered by their listener's worker."""
    listening: Pairs
    """The pairs whose listener lives on this worker, ordered by their speaker's worker."""
    sent: list[int] | None = None
    """How many of `speaking` have their listener on each worker; None if nothing is sent."""
    received: list[int] | None = None
    """How many of `listening` have their speaker on each worker."""


def _cuts(listeners: Ints, batches: int) -> list[int]:
    """Where sorted listeners divide into batches of about equal size."""
    if batches == 1 or not len(listeners):
        return [0] * batches + [len(listeners)]
    even = np.arange(batches) * len(listeners) // batches
    return [*np.searchsorted(listeners, listeners[even]).tolist(), len(listeners)]


def whole_batches(pairs: Pairs, capacity: int) -> Iterator[PairBatch]:
    """The plan when one worker holds everyone."""
    pairs = pairs.where(np.argsort(pairs.listener, kind="stable"))
    batches = -(-len(pairs.listener) // capacity)
    for start, end in itertools.pairwise(_cuts(pairs.listener, batches)):
        if start < end:
            some = pairs.where(slice(start, end))
            yield PairBatch(some, some)


def split_batches(
    pairs: Pairs, capacity: int, owner: Ints, workers: int, rank: int
) -> Iterator[PairBatch]:
    """One worker's part of the plan, given the worker that owns each seat."""
    if np.array_equal(pairs.speaker, pairs.listener):  # self-play: nothing to exchange
        yield from whole_batches(pairs.where(owner[pairs.speaker] == rank), capacity)
        return
    pairs = pairs.where(np.lexsort((pairs.listener, owner[pairs.listener])))
    speaker_at, listener_at = owner[pairs.speaker], owner[pairs.listener]
    loads = np.bincount(listener_at, minlength=workers)
    batches = -(-int(loads.max()) // capacity)
    if not batches:
        return
    sizes = [np.diff(_cuts(own, batches)) for own in np.split(pairs.listener, loads.cumsum()[:-1])]
    batch_of = np.tile(np.arange(batches), workers).repeat(np.concatenate(sizes))

    def divide(here: Ints, there: Ints) -> Iterator[tuple[Pairs, list[int]]]:
        own = np.flatnonzero(here == rank)
        group = batch_of[own] * workers + there[own]
        own = own[np.argsort(group, kind="stable")]
        counts = np.bincount(group, minlength=batches * workers).reshape(batches, workers)
        for some, count in zip(np.split(own, counts.sum(1).cumsum()[:-1]), counts, strict=True):
            yield pairs.where(some), count.tolist()

    sides = zip(divide(speaker_at, listener_at), divide(listener_at, speaker_at), strict=True)
    for (speaking, sent), (listening, received) in sides:
        yield PairBatch(speaking, listening, sent, received)
