"""Searches over the settings of any task, on Ray Tune or in this process."""

from emcomm.engine.sweeps.ledger import Sweep
from emcomm.engine.sweeps.running import run_sweep
from emcomm.tasks.task import Share, Task

__all__ = ["Share", "Sweep", "Task", "run_sweep"]
