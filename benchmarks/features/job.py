"""What a feature tells the benchmark.

A module in this folder has `FEATURES`, a dict from a name to a function `(Bench) -> Job`. The
function may write inputs under `bench.inputs`; it is called again in each measuring process, so it
should keep what is already there. Modules import heavy libraries inside their functions.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

Call = Callable[[Path], object]
"""Does the work. It is given a path that does not exist yet, for any output."""


class Bench(NamedTuple):
    large: bool
    """Ten times the usual size, or else small."""
    inputs: Path
    data: Path | None
    """The folder of outside data sets, as the tests have it."""


class UnavailableError(Exception):
    """The job needs data or a model that is not here."""


class Job(NamedTuple):
    size: str
    """In a few words: `20,000 sentences`."""
    command: Sequence[object]
    """After `emcomm`. `{out}` stands for a path that does not exist yet."""
    call: Call
    """The same through the Python API. It is timed after the small job has warmed it up."""
    rival: str = ""
    """The best alternative's name."""
    rival_call: Call | None = None
    """The same work, timed as `call` is. Every job runs pinned to one core."""
    rival_share: float = 1.0
    """Of the work, where the rival is too slow to do it all and its time grows in proportion."""
