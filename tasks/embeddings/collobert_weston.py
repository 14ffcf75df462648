"""Collobert-Weston vectors (thesis section 2.5.1): a network learns to score a window of text
above the same window with a random word at its centre."""

from collections.abc import Iterator

import numpy as np
import numpy.typing as npt
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor
from torch.nn import functional

from emcomm.experiment.devices import choose_device, compute_mode
from emcomm.tasks.embeddings.corpus import BREAK, Corpus, Ids
from emcomm.tasks.embeddings.settings import Embedding
from emcomm.tasks.text.vectors import Vectors

_BATCH = 512
_NETWORK_RATE = 0.002
_NOISE_TABLE = 1 << 22


class Scorer(torch.nn.Module):
    def __init__(self, settings: Embedding, generator: torch.Generator) -> None:
        super().__init__()

        def weights(*shape: int) -> torch.nn.Parameter:
            return torch.nn.Parameter(torch.randn(shape, generator=generator) / shape[0] ** 0.5)

        self.context = weights(2 * settings.window * settings.dimensions, settings.hidden)
        self.centre = weights(settings.dimensions, settings.hidden)
        # Units start at a bend, since a linear network cannot relate the centre to its context.
        self.bias = torch.nn.Parameter((-1.0) ** torch.arange(settings.hidden))
        self.output = weights(settings.hidden)

    def forward(self, context: Tensor, centres: Tensor) -> Tensor:
        """The summed hinge loss. Of `[1 + negatives, windows, dimensions]`, the first is true."""
        shared = torch.addmm(self.bias, context.flatten(1), self.context)
        scores = functional.hardtanh(centres @ self.centre + shared) @ self.output
        return (1 - scores[0] + scores[1:]).relu().sum()


def contexts(ids: Ids, places: npt.NDArray[np.intp], window: int, padding: int) -> Ids:
    """`[places, 2 * window]`: the words outwards to the left, then to the right."""
    around = sliding_window_view(np.pad(ids, window, constant_values=BREAK), 2 * window + 1)[places]
    sides = np.stack([around[:, window - 1 :: -1], around[:, window + 1 :]], 1)
    sides[np.logical_or.accumulate(sides == BREAK, 2)] = padding
    return sides.reshape(len(places), 2 * window)


def _batches(
    corpus: Corpus, settings: Embedding, random: np.random.Generator
) -> Iterator[tuple[Tensor, Tensor]]:
    """Contexts, and their true and random centres. Subsampling thins out the centres only."""
    chances = np.cumsum(corpus.counts**settings.smoothing)
    noise = chances.searchsorted(np.linspace(0, chances[-1], _NOISE_TABLE, endpoint=False))
    for ids in corpus.shuffled_blocks(random):
        is_centre = corpus.survivors(ids, settings.subsample, random) & (ids != BREAK)
        shuffled = random.permutation(np.flatnonzero(is_centre))
        for start in range(0, len(shuffled), 64 * _BATCH):
            places = shuffled[start : start + 64 * _BATCH]
            context = contexts(ids, places, settings.window, len(corpus.words))
            false = random.choice(noise, (settings.negatives, len(places)))
            centres = np.vstack([ids[places], false])
            yield from zip(
                torch.from_numpy(context).long().split(_BATCH),
                torch.from_numpy(centres).split(_BATCH, 1),
                strict=True,
            )


class Table:
    """Word vectors under AdaGrad, with a rate for each. A step touches only the rows it took."""

    def __init__(self, vectors: Tensor, rate: float) -> None:
        self.vectors, self._rate = vectors, rate
        self._sums = torch.full_like(vectors[:, 0], 1e-8)
        self._taken: list[tuple[Tensor, Tensor]] = []

    def take(self, rows: Tensor) -> Tensor:
        flat = rows.flatten().to(self.vectors.device)
        self._taken.append((flat, self.vectors.index_select(0, flat).requires_grad_()))
        return self._taken[-1][1].view(*rows.shape, -1)

    def step(self) -> None:
        while self._taken:
            rows, taken = self._taken.pop()
            if (grad := taken.grad) is not None:
                squares = torch.linalg.vector_norm(grad, dim=1).square_()
                self._sums.index_add_(0, rows, squares.div_(grad.shape[1]))
                rates = self._sums.index_select(0, rows).rsqrt_().mul_(-self._rate)
                self.vectors.index_add_(0, rows, grad.mul_(rates[:, None]))


def epochs(corpus: Corpus, settings: Embedding, threads: int) -> Iterator[Vectors]:
    device, random = choose_device(settings.device), np.random.default_rng(settings.seed)
    generator = torch.Generator().manual_seed(settings.seed)
    scorer = Scorer(settings, generator).to(device)
    optimizer = torch.optim.Adam(scorer.parameters(), _NETWORK_RATE, fused=True)
    start = torch.randn(len(corpus.words) + 1, settings.dimensions, generator=generator)
    table = Table(0.01 * start.to(device), settings.learning_rate)  # its last row is the padding
    for _ in range(settings.epochs):
        with compute_mode(threads):
            for context, centres in _batches(corpus, settings, random):
                optimizer.zero_grad()
                scorer(table.take(context), table.take(centres)).backward()
                optimizer.step()
                table.step()
        yield Vectors(corpus.words, table.vectors[:-1].numpy(force=True), counts=corpus.counts)
