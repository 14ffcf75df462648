"""Where a sweep's settings come from: a mapping, a preset, a file or the sweep's own folder."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from emcomm.engine.sweeps.ledger import Sweep
from emcomm.engine.sweeps.settings import SweepSettings, component_name, resolve
from emcomm.experiment.classes import refuse_code_inside
from emcomm.experiment.errors import EmcommError, suggestion
from emcomm.experiment.folder import Folder, Location
from emcomm.experiment.runs import CONFIG
from emcomm.experiment.settings import Stored, Tree, merge, read_file
from emcomm.tasks.registry import TASK_OF_SWEEP
from emcomm.tasks.task import find_task


def is_folder(name: str) -> bool:
    is_preset_or_file = name in TASK_OF_SWEEP or Path(name).expanduser().is_file()
    return not is_preset_or_file and Folder(name).has(CONFIG)


def _from_folder(
    location: Location, asked: list[Tree], allow_import: Collection[str]
) -> SweepSettings:
    """A folder chooses neither the cluster nor Tune's classes, nor any code that lies inside it."""
    sweep = Sweep(location)
    settings = resolve(Stored(sweep.settings | {"address": None}), *asked)
    for kind, name in settings.named_code.items():
        if component_name(merge(*asked).get(kind)) is None:
            raise EmcommError(
                f"{sweep.folder} ran with the class {name}, which a folder cannot choose; "
                f"repeat the first command, or name it: emcomm sweep DIR --set {kind}=..."
            )
    refuse_code_inside(sweep.folder, settings.model_dump(mode="json"), allow_import)
    return settings


def read_settings(
    source: Location | Mapping[str, Any], asked: list[Tree], allow_import: Collection[str]
) -> SweepSettings:
    """`asked` are the layers that the caller lays over the source."""
    if isinstance(source, Mapping):
        return resolve(source, *asked)
    if task := TASK_OF_SWEEP.get(name := os.fspath(source)):
        return resolve(Stored({"task": task, **find_task(task).presets[name]}), *asked)
    if is_folder(name):
        return _from_folder(name, asked, allow_import)
    if not ((path := Path(name)).suffix or path.expanduser().exists()):
        raise EmcommError(f"{name!r} is no file and no preset; {suggestion(name, TASK_OF_SWEEP)}")
    return resolve(read_file(path), *asked)
