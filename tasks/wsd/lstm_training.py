"""Trains the LSTM an epoch at a time. An epoch's draws depend only on the seed and its number."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from emcomm.experiment.arrays import Arrays, Flags, Floats, Ints
from emcomm.experiment.errors import DivergedError
from emcomm.experiment.machine import require_memory
from emcomm.tasks.text.encoders import fastest_dtype
from emcomm.tasks.text.instances import Instance
from emcomm.tasks.text.vectors import Vectors
from emcomm.tasks.wsd.blstm import IMPOSSIBLE, Blstm, Disturbance
from emcomm.tasks.wsd.inventory import Inventory, accuracy, rows_by_lemma
from emcomm.tasks.wsd.lexicon import build_lexicon, read_windows, renumber
from emcomm.tasks.wsd.optimisers import Optimiser
from emcomm.tasks.wsd.ridge import log_likelihoods
from emcomm.tasks.wsd.settings import LstmSettings

FEWEST_VALIDATED = 20
"""Fewer held-out instances say too little to stop by, so none are held out."""
_SHARPNESSES = np.geomspace(0.2, 1, 17)
_MEANS_AT_ONCE = 4096
_FEWEST_STEPS = 10
"""In an epoch. A small training set is gone through several times."""


def held_out(lemmas: Ints, share: float, seed: int) -> Flags:
    random, held = np.random.default_rng(seed), np.zeros(len(lemmas), np.bool_)
    for rows in rows_by_lemma(lemmas).values():
        held[random.permutation(rows)[: int(share * len(rows))]] = True
    return held if held.sum() >= FEWEST_VALIDATED else np.zeros_like(held)


@dataclass
class Progress:
    epoch: int = 0
    steps: int = 0
    best_epoch: int = 0
    best_accuracy: float | None = None
    stopped_at: int | None = None
    """The epoch at which the search for the best one ended."""
    sharpness: float = 1.0
    """Scales the stored logits. Left alone, they are far too confident."""


class Trainer:
    def __init__(
        self,
        settings: LstmSettings,
        instances: Sequence[Instance],
        inventory: Inventory,
        vectors: Vectors | None,
        seed: int,
        device: str,
    ) -> None:
        self.settings, self.seed, self.device, self.progress = settings, seed, device, Progress()
        lemmas, seen = inventory.lemmas_of(instances), read_windows(instances, settings)
        self.held = held_out(lemmas, settings.validation, seed)
        self.lexicon = build_lexicon(seen, settings, vectors, seed)
        words, embedding, rarity, coverage = self.lexicon
        sides = renumber(seen, {word: number for number, word in enumerate(words)})
        per_token = 64 * (embedding.shape[1] + 2 * settings.units)
        in_batch, in_means = settings.batch * settings.context * per_token, 12 * embedding.shape[1]
        require_memory(in_batch + len(lemmas) * in_means, "lower lstm.batch or lstm.dimensions")
        self.sides, self.lemmas, self.gold = (
            torch.from_numpy(array).to(device)
            for array in (sides, lemmas, inventory.gold(instances))
        )
        start = torch.tensor(embedding), torch.tensor(rarity)
        self.network = Blstm(settings, inventory, *start).to(device)
        self.network.embedding.requires_grad_(settings.train_embeddings or coverage is None)
        self.network.initialise(self._random(0))
        self.optimiser = Optimiser(self.network, settings)
        self._spread: Tensor | None = None
        varies = self.network.embedding.requires_grad or settings.shuffle_words
        self._means = self._all_means() if settings.passage and not varies else None

    def _all_means(self) -> Tensor:
        width = 3 * self.network.embedding.shape[1]
        means = torch.empty(len(self.lemmas), width, device=self.device)
        for start in range(0, len(means), _MEANS_AT_ONCE):
            rows = slice(start, start + _MEANS_AT_ONCE)
            means[rows] = self.network.means(self.sides[:, rows])
        return means

    def _random(self, epoch: int) -> torch.Generator:
        state = np.random.SeedSequence([self.seed, epoch]).generate_state(1)
        return torch.Generator(self.device).manual_seed(int(state[0]))

    @property
    def last_epoch(self) -> int:
        """As far as is known now."""
        searched = self.progress.stopped_at or self.settings.epochs
        return searched + self.settings.final_epochs * bool(self.held.any())

    def _train_epoch(self) -> float:
        settings, network, progress = self.settings, self.network, self.progress
        random, dtype = self._random(progress.epoch), fastest_dtype(self.device)
        if self._spread is None or network.embedding.requires_grad:
            self._spread = network.embedding.detach().std(0)
        noisy = Disturbance(settings, self._spread, dtype, random)
        rows = np.flatnonzero(~self.held | (progress.stopped_at is not None))
        pool, batches, losses = torch.from_numpy(rows).to(self.device), list[Tensor](), []
        while len(batches) < _FEWEST_STEPS:
            batches += pool[noisy.uniform(pool.shape).argsort()].split(settings.batch)
        for batch in batches:
            means = None if self._means is None else self._means[batch]
            with torch.autocast(self.device, torch.bfloat16, enabled=dtype == torch.bfloat16):
                logits = network(self.sides[:, batch], self.lemmas[batch], noisy, means)
            # Cross-entropy, where any of an instance's labels is right, as in the scoring.
            right = logits.masked_fill(~self.gold[batch], IMPOSSIBLE)
            loss = (logits.logsumexp(1) - right.logsumexp(1)).mean()
            self.optimiser.step(loss, progress.steps)
            progress.steps += 1
            losses.append(loss.detach())
        if not np.isfinite(mean := torch.stack(losses).mean().item()):
            raise DivergedError("training diverged; lower lstm.learning_rate")
        return float(mean)

    def _validate(self) -> tuple[Floats, Flags]:
        held = torch.from_numpy(self.held).to(self.device)
        with self.optimiser.averaged():
            logits = self.network.logits(self.sides[:, held], self.lemmas[held])
        return logits.numpy(force=True), self.gold[held].numpy(force=True)

    def advance(self) -> dict[str, float]:
        """One more epoch. Its accuracy is NaN if it had no validation part."""
        settings, progress, measured = self.settings, self.progress, np.nan
        progress.epoch += 1
        loss = self._train_epoch()
        if self.held.any() and progress.stopped_at is None:
            if (measured := accuracy(*self._validate())) >= (progress.best_accuracy or 0):
                if measured != progress.best_accuracy:
                    progress.best_epoch = progress.epoch
                progress.best_accuracy = measured
                self.optimiser.keep_best()
            if progress.epoch in (settings.epochs, progress.best_epoch + settings.patience):
                progress.stopped_at = progress.epoch
                self.optimiser.return_to_best()
                fits = log_likelihoods(*self._validate(), _SHARPNESSES)
                progress.sharpness = float(_SHARPNESSES[fits.argmax()])
        return {"loss": loss, "accuracy": measured}

    def weights(self) -> Arrays:
        with self.optimiser.averaged():
            state = {n: v.numpy(force=True).copy() for n, v in self.network.state_dict().items()}
        for name in ("output.weight", "output.bias"):
            state[name] *= self.progress.sharpness
        words = np.frombuffer("\n".join(self.lexicon.words).encode(), np.uint8)
        return state | {"embedding": state["embedding"].astype(np.float16), "words": words}
