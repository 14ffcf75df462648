"""`--config RUN/config.json` repeats a run, which it can only with the files as they were."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from emcomm.experiment.arrays import Arrays
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.identity import changed_inputs, is_source
from emcomm.experiment.runs import CONFIG, INPUTS, Run
from emcomm.experiment.settings import ConfigFile, Tree, dotted, merge


def _repeated_run(config: ConfigFile) -> Run | None:
    """The run whose own config this is, if it is no ordinary settings file."""
    path = Path(config or "").expanduser()
    return Run(path.parent) if path.name == CONFIG and (path.parent / INPUTS).exists() else None


def _named_files(settings: Tree) -> dict[str, list[str]]:
    """The settings that name something on this disk."""
    found = {}
    for name, value in dotted(settings).items():
        values = value if isinstance(value, list) else [value]
        texts = [each for each in values if each and isinstance(each, str)]
        if files := [text for text in texts if os.path.lexists(Path(text).expanduser())]:
            found[name] = files
    return found


def require_unedited_files(
    config: ConfigFile, layers: Sequence[Tree], read_inputs: Callable[[Tree], Arrays]
) -> None:
    """Refuse a file that has changed since the run read it, unless the caller names it again.

    `layers` are those of `given_layers`. `read_inputs` reads the files that stored settings name.
    """
    if not (run := _repeated_run(config)):
        return
    stored, *given = layers
    files, named_again = _named_files(stored), dotted(merge(*given))
    inherited = {name: paths for name, paths in files.items() if name not in named_again}
    if not inherited or not (changed := changed_inputs(run.input_digests, read_inputs(stored))):
        return
    suspects = [name for name in files if is_source(name, changed)] or list(files)
    if edited := [name for name in suspects if name in inherited]:
        paths = " or ".join(path for name in edited for path in inherited[name])
        raise EmcommError(
            f"{paths} has changed since {run.folder} read it; restore it, or set {edited[0]} "
            "again to use it as it is now"
        )
