"""Points of a sweep's space. Those that differ only in settings without effect are one point."""

import json
from typing import Any, NamedTuple

from emcomm.engine.sweeps.settings import SweepSettings
from emcomm.engine.sweeps.trial import cause
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.idle import IdleSettingError, idle_settings
from emcomm.experiment.migrations import earlier_defaults
from emcomm.experiment.settings import Stored, Tree, merge
from emcomm.tasks.registry import TASKS
from emcomm.tasks.task import Task, find_task


class Point(NamedTuple):
    """The settings of one trial."""

    given: Tree
    """What the sweep gives the task."""
    cells: Tree
    """All the task's settings, for the trial table. One that varies but is idle here is None."""
    key: str
    """The same for equivalent points."""
    idle: dict[str, str]
    """The settings without effect here, and what each needs."""
    refused: dict[str, str]
    """Those of them that the sweep would have changed."""
    outcome: Task[Any] | str
    """The task, or why there is none."""

    @property
    def task(self) -> Task[Any]:
        if isinstance(self.outcome, str):
            raise EmcommError(self.outcome)
        return self.outcome


class Points:
    """Makes the task for given values of the space."""

    def __init__(self, settings: SweepSettings, first_format: int) -> None:
        self._settings, self._first_format = settings, first_format
        self.task_type = find_task(settings.task)

    def _key(self, cells: Tree) -> str:
        return json.dumps([cells.get(name) for name in self._settings.space], default=str)

    def _earlier_defaults(self, given: Tree) -> Stored:
        """New trials must be comparable with those of the release that began the sweep."""
        if entry := TASKS.get(self._settings.task):
            return Stored(earlier_defaults(entry.kinds[0], self._first_format, merge(given)))
        return Stored()

    def _made(self, given: Tree) -> Point:
        given, refused = dict(given), dict[str, str]()
        while True:
            try:
                task = self.task_type(self._earlier_defaults(given), given)
                break
            except IdleSettingError as error:  # it may act at another point
                if error.name not in given:
                    raise
                refused[error.name] = error.need
                del given[error.name]
        idle = idle_settings(task.settings)
        cells = task.own_settings() | dict.fromkeys(idle.keys() & self._settings.space.keys())
        return Point(given, cells, self._key(cells), idle, refused, task)

    def at(self, values: Tree) -> Point:
        """Raises if the task refuses these values."""
        return self._made(self._settings.settings | values)

    def of(self, given: Tree) -> Point:
        """Drawn values may not go together. Such a point has no task, and its trial fails."""
        try:
            return self._made(given)
        except EmcommError as error:
            return Point(given, given, self._key(given), {}, {}, cause(error))
