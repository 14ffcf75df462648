"""What must hold before a job goes on in its folder, and what a failed attempt leaves."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from emcomm.experiment import checkpoints
from emcomm.experiment.checkpoints import Checkpoint
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Folder
from emcomm.experiment.runs import CONFIG, Run, versions
from emcomm.experiment.tables import TableWriter, parts


def count_parts(folder: Folder, tables: Iterable[str], step: int) -> dict[str, int]:
    """How many files of each table hold the rows up to a step."""
    return {name: sum(first <= step for first in parts(folder, name)) for name in tables}


def lost_checkpoint(run: Run) -> EmcommError:
    return EmcommError(
        f"{run.folder} has lost its {checkpoints.FOLDER}/, and starting again would drop its "
        "tables; restore it, or train into another folder"
    )


def lost_rows(run: Run, table: str) -> EmcommError:
    return EmcommError(
        f"{run.folder}/{table} has lost some of its rows, and going on would leave a hole; "
        "restore its files, or train into another folder"
    )


def require_whole(run: Run) -> Checkpoint | None:
    """The checkpoint to go on from, if there is one yet. Refuses a folder that has lost files."""
    if not (checkpoint := checkpoints.latest(run.folder)):
        if run.config.get("stretches"):
            raise lost_checkpoint(run)
        return None
    for table, count in count_parts(run.folder, checkpoint.parts, checkpoint.step).items():
        if count < checkpoint.parts[table]:
            raise lost_rows(run, table)
    return checkpoint


def record_stretch(run: Run, first_step: int) -> None:
    """Note in the config that these versions have trained from a step to the latest checkpoint."""
    # Format 1 lists no stretches: the versions that started it are all that is known.
    earlier = run.config.get("stretches", [{"from": 0, "versions": run.config["versions"]}])
    if earlier and earlier[-1]["from"] == first_step and "stretches" in run.config:
        return
    stretch = {"from": first_step, "versions": versions()}
    run.config["stretches"] = [*(each for each in earlier if each["from"] < first_step), stretch]
    run.amend(run.settings)


@contextmanager
def extending(
    run: Run, settings: dict[str, Any], streamed: Sequence[str], rewritten: Sequence[str] = ()
) -> Iterator[None]:
    """Go on under new settings. If that fails before a new checkpoint, the folder is as it was.

    `streamed` are the tables that grow, and `rewritten` the other files that training replaces.
    """
    folder, checkpoint = run.folder, require_whole(run)
    before = {name: folder.read(name) for name in (CONFIG, *rewritten) if folder.has(name)}
    run.amend(settings)
    try:
        yield
    except Exception:
        with suppress(OSError):  # the first failure is the one to report
            if checkpoints.latest(folder) == checkpoint:
                if checkpoint:
                    TableWriter(folder).rewind(streamed, checkpoint.step)
                for name, data in before.items():
                    folder.write(name, data)
        raise
