"""The data of a sweep's trials, which must not change from one trial to another."""

import json
import zlib
from collections import deque
from collections.abc import Iterable
from typing import Any, NamedTuple

from emcomm.experiment import identity
from emcomm.experiment.arrays import Arrays
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.settings import Tree
from emcomm.tasks.task import Task

_MOST_READ_AGAIN = 8


class Inputs(NamedTuple):
    arrays: Arrays
    digests: identity.Digests


class DataChangedError(EmcommError):
    def __init__(self, trial: int) -> None:
        super().__init__(
            f"the data has changed since trial {trial} ran; put it back, or choose another folder"
        )


def _key(task: Task[Any]) -> str:
    """Trials with the same key read the same data."""
    own = task.own_settings()
    return json.dumps([own[name] for name in task.input_settings or own])


def _matches(row: Tree, inputs: Inputs) -> bool:
    if row.get("inputs_digests"):  # a later release may read more arrays from the same file
        noted: dict[str, str] = json.loads(row["inputs_digests"])
        return noted.items() <= inputs.digests.items()
    checksum = 0  # format 1 has one for all the arrays
    for array in inputs.arrays.values():
        checksum = zlib.crc32(array.tobytes(), checksum)
    return bool(checksum == row["inputs_checksum"])


class InputReader:
    """Reads trials' inputs, and compares their content with what earlier trials were given."""

    def __init__(self) -> None:
        self._last: dict[str, Inputs] = {}
        self._first_use: dict[str, tuple[int, identity.Digests]] = {}
        self._distinct = deque[tuple[int, Task[Any], identity.Digests]](maxlen=_MOST_READ_AGAIN)

    def read(self, task: Task[Any]) -> Inputs:
        """The last ones are kept, since most trials share theirs."""
        if (key := _key(task)) not in self._last:
            arrays = task.read_inputs()
            self._last = {key: Inputs(arrays, identity.digests(arrays))}
        return self._last[key]

    def require_unchanged(self, earlier: Iterable[tuple[Tree, Task[Any]]]) -> None:
        """`earlier` has the row and the task of each trial that an earlier command ran."""
        for row, task in sorted(earlier, key=lambda pair: _key(pair[1])):
            try:
                inputs = self.read(task)
            except (EmcommError, OSError):
                continue  # the plan has read the files that the space still names
            if not _matches(row, inputs):
                raise DataChangedError(row["trial"])
            self.for_trial(row["trial"], task)

    def for_trial(self, number: int, task: Task[Any]) -> Inputs:
        """Also notices a file that is edited while the sweep runs."""
        inputs = self.read(task)
        first, digests = self._first_use.setdefault(_key(task), (number, inputs.digests))
        if digests != inputs.digests:
            raise DataChangedError(first)
        is_new = all(digests != known for _, _, known in self._distinct)
        if is_new and task.input_settings is None:
            # Any setting may be why they are new. If a file is why, other trials' are new too.
            for other, other_task, known in self._distinct:
                if identity.digests(other_task.read_inputs()) != known:
                    raise DataChangedError(other)
            self._distinct.append((number, task, digests))
        return inputs
