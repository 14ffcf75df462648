"""A trial as Tune runs it: in an actor that is used again for later trials."""

from collections.abc import Generator
from typing import Any

import ray
from ray import tune

from emcomm.engine.cluster.user_code import WithCode
from emcomm.engine.sweeps.trial import TrialSpec, Update, cause, failure, updates
from emcomm.experiment.errors import EmcommError

PARCEL, UPDATE = "trial", "update"
"""The keys under which a trial's config holds its `Parcel`, and its result its `Update`."""


class Parcel:
    """What an actor needs to run a trial. It travels in the config, so nodes need share no disk."""

    def __init__(self, number: int, spec: TrialSpec, inputs: Any) -> None:
        self.number, self.reporting, self.inputs = number, spec.reporting, inputs
        self.steps_done = 0
        """The driver keeps it up to date, for when Tune starts the trial again."""
        task = spec.task
        self.spec: Any = WithCode(spec, task.classes(), task.settings.model_dump())

    def __deepcopy__(self, _: object) -> "Parcel":
        """Tune copies configs, and all the copies must see `steps_done` change."""
        return self

    def __repr__(self) -> str:
        """As loggers show it."""
        return str(self.number)

    def release(self) -> None:
        """Tune keeps every config to the end, and with it whatever the config refers to."""
        self.spec, self.inputs = None, None


class TrialActor(tune.Trainable):
    """It starts no actors of its own, so it can never wait for any."""

    _updates: Generator[Update, None, None] | None = None

    def step(self) -> dict[str, Any]:
        if self._updates is None:
            parcel = self.config[PARCEL]
            self.config[PARCEL] = parcel.number  # Tune sends the config back with every result
            self._updates = self._train(parcel)
        update = next(self._updates)
        return update.result | {UPDATE: update}

    def _train(self, parcel: Parcel) -> Generator[Update, None, None]:
        try:
            spec = parcel.spec.unpack()
        except EmcommError as error:
            yield failure(parcel.reporting, cause(error))
        else:
            yield from updates(spec, ray.get(parcel.inputs), parcel.steps_done)

    def save(self, checkpoint_dir: str | None = None) -> Any:
        """Tune asks for a checkpoint before it pauses a trial. `updates` needs none."""
        return tune.Result(metrics={}, checkpoint=None, error=None, path="")

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        if self._updates is not None:
            self._updates.close()
        self._updates = None
        return True
