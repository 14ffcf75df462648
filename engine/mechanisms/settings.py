"""The settings of resets, imitation, early stopping and architectures."""

from collections.abc import Iterator
from typing import Literal, Self

from pydantic import Field, model_validator

from emcomm.experiment.overrides import checked_changes
from emcomm.experiment.settings import OF_NETWORKS, Need, Settings, Tree
from emcomm.populations import figures
from emcomm.populations.game import GameSettings, Roles


class ResetSettings(Settings):
    every: int | None = Field(None, ge=1, le=10**9)
    """After so many rounds, some networks get new weights and a new optimiser."""
    roles: Roles = Field(default=["listener"], min_length=1)
    """The roles that are reset."""
    count: int | None = Field(None, ge=1)
    """How many of a run's networks are drawn each time, for each role. By default all."""
    all_optimizers: bool = False
    """Also give every network that is not reset a new optimiser."""

    def needs(self) -> Iterator[Need]:
        yield Need("roles count all_optimizers", "every", self.every is not None)
        some_remain = self.count is not None or len(self.roles) == 1
        yield Need("all_optimizers", "count, or a single role", some_remain)


class ImitationSettings(Settings):
    every: int | None = Field(None, ge=1, le=10**9)
    """After so many rounds, some speakers take a step towards the messages of the best of them."""
    group: int | None = Field(None, ge=2)
    """Speakers drawn from each community, the teacher included. By default half, and at least 2."""
    memory: float = Field(0.9, ge=0, lt=1)
    """The best speaker has the highest moving average of its training reward in those rounds.
    This is that average's decay."""

    def needs(self) -> Iterator[Need]:
        yield Need("group memory", "every", self.every is not None)


class StoppingSettings(Settings):
    metric: str = "reward"
    """The column of `metrics` on which each run may stop early, at a logged round."""
    threshold: float | None = None
    """Stop a run once the metric reaches this value."""
    patience: int | None = Field(None, ge=1)
    """Stop a run once the metric has not improved for so many rounds."""
    tolerance: float = Field(0.0, ge=0)
    """An improvement must be larger than this."""
    goal: Literal["max", "min"] | None = None
    """Which way the metric improves. It must be given for one such as `terms`."""
    after: int = Field(1, ge=1)
    """The first round that is judged."""

    @property
    def is_on(self) -> bool:
        return self.threshold is not None or self.patience is not None

    @property
    def sign(self) -> int:
        """Turns the metric into one that should rise."""
        return -1 if (self.goal or figures.goal(self.metric)) == "min" else 1

    @model_validator(mode="after")
    def _check_goal(self) -> Self:
        if self.is_on and not (self.goal or figures.goal(self.metric)):
            raise ValueError(f"stopping on {self.metric!r} needs stopping.goal=max or min")
        return self

    def needs(self) -> Iterator[Need]:
        yield Need("metric goal after", "threshold or stopping.patience", self.is_on)
        yield Need("tolerance", "patience", self.patience is not None)


def checked_architectures(
    given: dict[int, Tree], game: GameSettings, communities: int
) -> dict[int, Tree]:
    """Communities may differ in their networks, but not in the rules or in what they send."""
    declared = type(game).model_fields
    allowed = [name for name, field in declared.items() if OF_NETWORKS in field.metadata]
    checked = {}
    for number, changes in sorted(given.items()):
        where = f"architectures.{number}"
        if not 0 <= number < communities or communities == 1:
            raise ValueError(f"{where} needs society.communities={max(2, number + 1)} or more")
        if shared := [name for name in changes if name in declared and name not in allowed]:
            raise ValueError(
                f"{where}.{shared[0]}: all communities must share it; they may differ in "
                f"{', '.join(allowed) or 'the settings that a game marks with OfNetworks'}"
            )
        checked[number] = checked_changes(game, changes, allowed, where)
    return checked
