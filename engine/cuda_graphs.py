"""Replays a table's few hundred small kernels as one CUDA graph."""

from collections.abc import Sequence

import torch

from emcomm.engine.shard import Hand, Shard
from emcomm.experiment.errors import EmcommError


class GraphedTables:
    """A graph has fixed shapes, so tables are padded to one of a few sizes. The padding plays
    on the stack's spare row, with a step size of zero."""

    def __init__(self, shard: Shard) -> None:
        self._shard = shard
        self._pool = torch.cuda.graph_pool_handle()
        self._graphs: dict[int, tuple[torch.cuda.CUDAGraph, Hand, Hand]] = {}

    def _capture(self, size: int) -> tuple[torch.cuda.CUDAGraph, Hand, Hand]:
        shard = self._shard
        padding = Hand(torch.zeros(2, 4, size, dtype=torch.int64), torch.zeros(2, 2, size))
        padding.numbers[:, 0], padding.numbers[:, 1] = shard.spare_row, torch.arange(size)
        slots = Hand(padding.numbers.to(shard.device), padding.factors.to(shard.device))
        hands = [Hand(slots.numbers[side], slots.factors[side]) for side in range(2)]
        graph, rehearsal = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        rehearsal.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(rehearsal):  # lets the libraries allocate before the capture
            shard.learn(hands)
        torch.cuda.current_stream().wait_stream(rehearsal)
        try:
            with torch.cuda.graph(graph, pool=self._pool):
                shard.learn(hands)
        except RuntimeError as error:
            cause = str(error).splitlines()[0]
            raise EmcommError(
                f"cannot capture this game ({cause}); set cuda_graphs=false"
            ) from None
        return graph, slots, padding

    def learn(self, hands: Sequence[Hand]) -> None:
        pairs = hands[0].numbers.shape[1]
        step = 1 << max(0, pairs.bit_length() - 4)
        size = -(-pairs // step) * step
        if size not in self._graphs:
            self._graphs[size] = self._capture(size)
        graph, slots, padding = self._graphs[size]
        numbers, factors = padding.numbers.numpy().copy(), padding.factors.numpy().copy()
        for side, hand in enumerate(hands):
            numbers[side, :, :pairs], factors[side, :, :pairs] = hand.numbers, hand.factors
        slots.numbers.copy_(torch.from_numpy(numbers), non_blocking=True)
        slots.factors.copy_(torch.from_numpy(factors), non_blocking=True)
        graph.replay()
