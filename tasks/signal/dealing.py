"""Draws the target and the candidates of each game, for training and for each exam."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from emcomm.experiment.arrays import Floats
from emcomm.populations.candidates import with_distractors
from emcomm.populations.draws import Draws
from emcomm.populations.game import Deal
from emcomm.tasks.signal.objects import EXAM_NAMES, TRAINED, Objects
from emcomm.tasks.signal.settings import DEFAULT_CANDIDATES, SignalSettings

_ALWAYS_EXHAUSTIVE = 1000
_MOST_SAMPLED = 2000
_EXAM_GAMES_AT_ONCE = 512


class _Part:
    """The objects, or the lineups, of one exam."""

    def __init__(self, is_member: Floats, frequencies: Floats | None, device: torch.device) -> None:
        members = np.flatnonzero(is_member)
        self.members = torch.tensor(members, device=device)
        self._frequencies = self._cumulative = None
        if frequencies is not None:
            own = frequencies[members] / frequencies[members].sum()
            self._frequencies = torch.tensor(own, dtype=torch.float32, device=device)
            self._cumulative = torch.tensor(own.cumsum()[None], dtype=torch.float32, device=device)

    def __len__(self) -> int:
        return len(self.members)

    def draw(self, draws: Draws, name: str, games: int) -> Tensor:
        """`[pairs, games]` places among the members, by their frequencies."""
        if self._cumulative is None:
            return draws.integers(name, len(self), games)
        return draws.weighted(name, self._cumulative, games)

    def examined(self, draws: Draws, games: int) -> Iterator[tuple[Tensor, Tensor | None]]:
        """Places, and how much each counts: all of them if they are few, and otherwise a sample."""
        if len(self) > max(games, _ALWAYS_EXHAUSTIVE):
            for some in self.draw(draws, "target", min(games, _MOST_SAMPLED)).split(
                _EXAM_GAMES_AT_ONCE, 1
            ):
                yield some, None
            return
        # Mixed, since the exam that shuffles messages does so within a deal.
        order = torch.from_numpy(np.random.default_rng(0).permutation(len(self)))
        for some in order.to(self.members.device).split(_EXAM_GAMES_AT_ONCE):
            places = some.expand(draws.pairs, -1)
            yield places, None if self._frequencies is None else self._frequencies[places]


class Dealer(ABC):
    """One way of setting up games."""

    candidates: int | None = None

    def __init__(self, settings: SignalSettings, objects: Objects, device: torch.device) -> None:
        assert objects.parts is not None
        self.settings, self.device, self.objects = settings, device, len(objects)
        frequencies = {TRAINED: objects.frequencies}  # held-out objects count equally
        self.parts = {
            EXAM_NAMES[part]: _Part(objects.parts == part, frequencies.get(part), device)
            for part in np.unique(objects.parts)
        }
        self.trained = self.parts[EXAM_NAMES[TRAINED]]

    @abstractmethod
    def _set_up(self, draws: Draws, name: str, part: _Part, places: Tensor) -> Deal:
        """Games about the part's members at these places."""

    def deal(self, draws: Draws, games: int) -> Deal:
        return self._set_up(draws, "", self.trained, self.trained.draw(draws, "target", games))

    def exam(self, draws: Draws, name: str, games: int) -> Iterator[Deal]:
        part = self.parts[name]
        for number, (places, share) in enumerate(part.examined(draws, games)):
            yield self._set_up(draws, f" {number}", part, places)._replace(share=share)


class Targets(Dealer):
    """No candidates."""

    def _set_up(self, draws: Draws, name: str, part: _Part, places: Tensor) -> Deal:
        return Deal(part.members[places])


class Distractors(Dealer):
    """Different objects, each as likely as another. Held-out objects never distract in training.
    As targets, they stand among any of the objects, of which they may be too few to fill a game."""

    def __init__(self, settings: SignalSettings, objects: Objects, device: torch.device) -> None:
        super().__init__(settings, objects, device)
        self.candidates: int = int(settings.candidates or DEFAULT_CANDIDATES)

    def _set_up(self, draws: Draws, name: str, part: _Part, places: Tensor) -> Deal:
        target, purpose = part.members[places], f"distractors{name}"
        if part is self.trained:
            shown = part.members[
                with_distractors(draws, purpose, places, len(part), self.candidates)
            ]
        else:
            shown = with_distractors(draws, purpose, target, self.objects, self.candidates)
        return Deal(target, candidates=shown)

    def exam(self, draws: Draws, name: str, games: int) -> Iterator[Deal]:
        """Always a sample, since a target's luck depends on its distractors."""
        part, count = self.parts[name], min(games, _MOST_SAMPLED)
        for number, places in enumerate(
            part.draw(draws, "target", count).split(_EXAM_GAMES_AT_ONCE, 1)
        ):
            yield self._set_up(draws, f" {number}", part, places)


class WholeBatch(Dealer):
    """All of a batch's games have the same candidates, among which an object may be repeated."""

    def __init__(self, settings: SignalSettings, objects: Objects, device: torch.device) -> None:
        super().__init__(settings, objects, device)
        self.candidates: int = settings.batch

    def _set_up(self, draws: Draws, name: str, part: _Part, places: Tensor) -> Deal:
        """Training objects make up the number, if there are fewer games than in a batch."""
        targets, games = part.members[places[:, : self.candidates]], places.shape[1]
        others = self.trained.draw(draws, f"others{name}", self.candidates - targets.shape[1])
        shown = torch.cat([targets, self.trained.members[others]], 1)
        if games != self.candidates:
            shift = draws.integers(f"place{name}", self.candidates, 1)
            order = (torch.arange(self.candidates, device=self.device) + shift) % self.candidates
            shown = shown.gather(1, order)
            targets = targets[:, torch.arange(games, device=self.device) % targets.shape[1]]
        return Deal(targets, candidates=shown[:, :, None].expand(-1, -1, games))

    def exam(self, draws: Draws, name: str, games: int) -> Iterator[Deal]:
        """Held-out objects alone would repeat in a batch, and make it easier than in training."""
        part = self.parts[name]
        at_once = self.candidates if part is self.trained else max(1, self.candidates // 4)
        count = max(1, min(games, _MOST_SAMPLED // 2) // at_once) * at_once
        for number, places in enumerate(part.draw(draws, "target", count).split(at_once, 1)):
            yield self._set_up(draws, f" {number}", part, places)


class Lineups(Dealer):
    """The games that a file lists."""

    def __init__(self, settings: SignalSettings, objects: Objects, device: torch.device) -> None:
        super().__init__(settings, objects, device)
        self._lineups = torch.tensor(objects.lineups, device=device)
        self._targets = self._lineups.gather(
            1, torch.tensor(objects.targets, device=device)[:, None]
        )
        self.candidates = self._lineups.shape[1]

    def _set_up(self, draws: Draws, name: str, part: _Part, places: Tensor) -> Deal:
        rows = part.members[places]
        return Deal(self._targets[rows, 0], candidates=self._lineups[rows].mT)


def choose_dealer(settings: SignalSettings, objects: Objects, device: torch.device) -> Dealer:
    if settings.task == "reconstruction":
        return Targets(settings, objects, device)
    if objects.lineups is not None:
        return Lineups(settings, objects, device)
    return (WholeBatch if settings.candidates == "batch" else Distractors)(
        settings, objects, device
    )
