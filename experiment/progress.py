"""Progress on standard error: a bar in a terminal, an occasional line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

Report = Callable[[int, str], None]
_SECONDS_BETWEEN_LINES = 5.0


@contextmanager
def progress_bar(label: str, total: int, done: int = 0, shown: bool = True) -> Iterator[Report]:
    """Yields a function that takes the steps done and a status text."""
    console = Console(stderr=True, quiet=not shown, markup=False, highlight=False, soft_wrap=True)
    if console.is_terminal or console.is_jupyter:
        columns = (
            TextColumn(label, markup=False),
            BarColumn(bar_width=16),
            MofNCompleteColumn(),
            TextColumn("{task.description}", markup=False),
            TimeRemainingColumn(compact=True, elapsed_when_finished=True),
        )
        bar = Progress(*columns, console=console, refresh_per_second=4, disable=not shown)
        task = bar.add_task("starting", total=total, completed=done)
        try:
            bar.start()
            yield lambda done, status: bar.update(task, completed=done, description=status)
        finally:
            with suppress(OSError):  # the terminal may have hung up
                bar.stop()
        return
    printed_at = -_SECONDS_BETWEEN_LINES

    def report(done: int, status: str) -> None:
        nonlocal printed_at
        if shown and (done == total or time.monotonic() - printed_at >= _SECONDS_BETWEEN_LINES):
            printed_at = time.monotonic()
            with suppress(OSError):  # a stop signal also ends `tee`, and we have yet to save
                print(f"{label} {done}/{total}  {status}", file=sys.stderr, flush=True)

    yield report
