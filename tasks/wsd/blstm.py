"""The network of Kågebäck and Salomonsson (2016)."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from emcomm.tasks.wsd.inventory import Inventory
from emcomm.tasks.wsd.settings import LstmSettings
from emcomm.tasks.wsd.windows import PADDING

EMBEDDING_SCALE = 0.4
"""The standard deviation that pretrained vectors are brought to, whatever their source."""
IMPOSSIBLE = -1e4
_FADING = 0.75


class Disturbance:
    """One epoch's dropword, input noise and dropout.

    Drawing noise for every embedding costs more than the LSTMs do, so each batch takes a stretch
    of two pools that are drawn once an epoch.
    """

    def __init__(
        self, settings: LstmSettings, spread: Tensor, dtype: torch.dtype, random: torch.Generator
    ) -> None:
        self.settings, self.random, self.device = settings, random, random.device
        shape = (4 * settings.context * settings.batch, len(spread))
        noise = torch.randn(shape, generator=random, device=self.device) * settings.noise * spread
        self._pools = noise.to(dtype), self._kept(shape).to(dtype)

    def uniform(self, shape: tuple[int, ...]) -> Tensor:
        return torch.rand(shape, generator=self.random, device=self.device)

    def _kept(self, shape: tuple[int, ...]) -> Tensor:
        return (self.uniform(shape) >= self.settings.dropout) / (1 - self.settings.dropout)

    def dropout(self, values: Tensor) -> Tensor:
        return values * self._kept(values.shape)

    def shuffled(self, tokens: Tensor) -> Tensor:
        keys = self.uniform(tokens.shape) + (tokens != PADDING)  # padding stays at the far end
        return tokens.gather(-1, keys.argsort(-1))

    def embeddings(self, values: Tensor, dropped: Tensor) -> Tensor:
        rows = values.flatten(0, -2).to(self._pools[0].dtype)
        starts = (self.uniform((2,)) * (len(self._pools[0]) - len(rows))).long().tolist()
        noise, kept = (p[s : s + len(rows)] for p, s in zip(self._pools, starts, strict=True))
        (places,) = (self.uniform((len(rows),)) < self.settings.dropword).nonzero(as_tuple=True)
        rows = (rows + noise).index_put_((places,), dropped.to(rows.dtype) + noise[places])
        return rows.mul_(kept).view_as(values)


class Blstm(nn.Module):
    rarity: Tensor
    rows: Tensor

    def __init__(
        self, settings: LstmSettings, inventory: Inventory, embedding: Tensor, rarity: Tensor
    ) -> None:
        super().__init__()
        self.settings, dimensions, known = settings, embedding.shape[1], inventory.counts > 0
        self.embedding = nn.Parameter(embedding)
        self.dropped = nn.Parameter(torch.zeros(dimensions))
        self.left, self.right = (nn.LSTM(dimensions, settings.units) for _ in range(2))
        joined = 2 * settings.units + 3 * dimensions * bool(settings.passage)
        self.hidden = nn.Linear(joined, settings.hidden)
        self.output = nn.Linear(settings.hidden, int(known.sum()))
        self.register_buffer("rarity", rarity)
        # Each lemma's own output layer is some rows of `output`: [lemmas, most senses], or -1.
        rows = np.where(known, known.cumsum().reshape(known.shape) - 1, -1)
        self.register_buffer("rows", torch.from_numpy(rows), persistent=False)

    @torch.no_grad()
    def initialise(self, random: torch.Generator) -> None:
        for name, parameter in self.named_parameters():
            if "bias" in name:
                parameter.zero_()
            elif name != "embedding":
                parameter.uniform_(-0.1, 0.1, generator=random)

    def _mean(self, tokens: Tensor, weights: Tensor) -> Tensor:
        mean = functional.embedding_bag(
            tokens, self.embedding, mode="sum", per_sample_weights=weights
        )
        return functional.normalize(mean, eps=1e-3) * EMBEDDING_SCALE * math.sqrt(mean.shape[1])

    def means(self, sides: Tensor) -> Tensor:
        """Of the passage and of each side's nearest words. Near and rare words count most."""
        far, near = sides[..., -self.settings.passage :], sides[..., -self.settings.context :]
        passage = torch.cat(list(far), 1)
        slope = torch.linspace(0.2, 1, far.shape[-1], device=sides.device).repeat(2)
        fading = _FADING ** torch.arange(near.shape[-1], device=sides.device).flip(0)
        nearest = self._mean(near.flatten(0, 1), self.rarity[near].flatten(0, 1).sqrt() * fading)
        return torch.cat([self._mean(passage, self.rarity[passage] * slope), *nearest.chunk(2)], 1)

    def forward(
        self,
        sides: Tensor,
        lemmas: Tensor,
        noisy: Disturbance | None = None,
        means: Tensor | None = None,
    ) -> Tensor:
        """From tokens `[2, batch, width]`, and perhaps their `means`, to `[batch, most senses]`."""
        if noisy and self.settings.shuffle_words:
            sides = noisy.shuffled(sides)
        tokens = sides[..., -self.settings.context :]
        inputs = functional.embedding(tokens.mT, self.embedding)  # [2, context, batch, dimensions]
        if noisy:
            inputs = noisy.embeddings(inputs, self.dropped)
        before, after = inputs.unbind()
        parts = [self.left(before)[1][0][0], self.right(after)[1][0][0]]
        if self.settings.passage:
            parts.append(self.means(sides) if means is None else means)
        joined = torch.cat(parts, 1)
        shared = self.hidden(noisy.dropout(joined) if noisy else joined)
        shared = noisy.dropout(shared) if noisy else shared
        logits: Tensor = self.output(
            shared.tanh() if self.settings.activation == "tanh" else shared
        )
        rows = self.rows[lemmas]
        return logits.float().gather(1, rows.clamp(min=0)).masked_fill(rows < 0, IMPOSSIBLE)

    @torch.no_grad()
    def logits(self, sides: Tensor, lemmas: Tensor) -> Tensor:
        batches = zip(sides.split(256, 1), lemmas.split(256), strict=True)
        return torch.cat([self(*batch) for batch in batches])
