"""Reads some agents' weights from a run folder, without the code of its game."""

from collections.abc import Callable, Collection, Iterator

import numpy as np

from emcomm.engine.trainers import TRAINERS
from emcomm.experiment import checkpoints
from emcomm.experiment.arrays import Arrays, Ints
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.runs import Run
from emcomm.experiment.wording import listed
from emcomm.populations.game import ROLES, Role
from emcomm.populations.stack import WEIGHT

RoleArrays = dict[Role, Arrays]
"""For each role, its `[agents, ...]` weights by name."""


class SavedWeights:
    """The weights of a simulation's checkpoint, or of one of its `keep_rounds`."""

    def __init__(self, run: Run, round: int | None = None) -> None:
        self.folder = folder = run.folder
        trainer = TRAINERS.get(name := run.settings.get("trainer", "engine"))
        if not (trainer and trainer.uses_game_agents):
            raise EmcommError(f"this needs the game's own networks, and {folder} has {name}'s")
        latest = checkpoints.latest(folder)
        found = latest if round is None or (latest and latest.step == round) else None
        if found is None and round is not None:
            found = checkpoints.kept(folder, round)
        if found is None and latest is None:
            raise EmcommError(f"{folder} has no checkpoint yet")
        if found is None:
            rounds = sorted({*checkpoints.kept_steps(folder), *([latest.step] if latest else [])})
            raise EmcommError(
                f"{folder} has no weights of round {round}, only of {listed(rounds, 20)}; "
                "the setting keep_rounds keeps more"
            )
        self._checkpoint, self.round = found, found.step

    def _pieces_with(self, seats: Ints) -> Iterator[Arrays]:
        """Other pieces are neither read nor checked, unless a seat is in none that can be read."""
        checkpoint, unreadable = self._checkpoint, []
        for number in range(len(checkpoint.checksums)):
            held = checkpoint.peek(self.folder, number, "seats")
            if held is None:
                unreadable.append(number)
            elif np.isin(held, seats).any():
                yield checkpoint.piece(self.folder, number)
        for number in unreadable:
            yield checkpoint.piece(self.folder, number)

    def read(
        self, seats: Ints, upgrade: Callable[[Arrays], Arrays], roles: Collection[Role] = ROLES
    ) -> RoleArrays:
        """Of seats that are numbered over all runs, in the order given."""
        wanted, places = np.unique(seats, return_inverse=True)
        found, parts = [], []
        for piece in self._pieces_with(wanted):
            own = np.isin(piece["seats"], wanted)
            found.append(piece["seats"][own])
            parts.append(by_role(upgrade({name: rows[own] for name, rows in piece.items()}), roles))
            if sum(map(len, found)) >= len(wanted):
                break
        if sum(map(len, found)) != len(wanted):
            raise EmcommError(f"{self.folder} is damaged: its weights do not fit its population")
        shapes = [{(r, k): a.shape[1:] for r in p for k, a in p[r].items()} for p in parts]
        if any(own != shapes[0] for own in shapes):
            raise EmcommError(
                f"{self.folder} has communities with different networks; "
                "give this run the same communities and architectures"
            )
        order = np.concatenate(found).argsort()[places]
        return {
            role: {name: np.concatenate([p[role][name] for p in parts])[order] for name in own}
            for role, own in parts[0].items()
        }


def by_role(state: Arrays, roles: Collection[Role] = ROLES) -> RoleArrays:
    """The weights in a piece of a checkpoint, without the optimiser's state."""
    return {
        role: {
            key.removeprefix(f"{role}.").removesuffix(WEIGHT): array
            for key, array in state.items()
            if key.startswith(f"{role}.") and key.endswith(WEIGHT)
        }
        for role in roles
    }
