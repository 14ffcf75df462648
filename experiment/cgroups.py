"""The limits that Linux control groups put on this process, as Slurm and containers set them.

A limit may stand on the process's own group or on any group above it.
"""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_ROOT = Path("/")
_MEMORY_FILES = {"memory.max": "anon", "memory.limit_in_bytes": "total_rss"}
"""For versions 2 and 1: the limit's file, and the line of `memory.stat` that is in use."""


def _groups(controller: str, root: Path) -> Iterator[Path]:
    """The folders of this process's group and those above it. A container shows only some."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):  # version 2 names none
                mount, own = root / "sys/fs/cgroup" / controllers, PurePosixPath(path.lstrip("/"))
                yield from (mount / group for group in (own, *own.parents))


def _memory_in_use(group: Path, line: str) -> int:
    """Cached files do not count, since the kernel gives them up."""
    with suppress(OSError):
        if found := re.search(rf"^{line} (\d+)$", (group / "memory.stat").read_text(), re.M):
            return int(found[1])
    return 0


def free_memory(root: Path = _ROOT) -> float:
    free = math.inf
    for group in _groups("memory", root):
        for file, line in _MEMORY_FILES.items():
            with suppress(OSError, ValueError):  # no such file, or it says `max`
                free = min(free, int((group / file).read_text()) - _memory_in_use(group, line))
    return free


def cpu_quota(root: Path = _ROOT) -> float:
    """In cores."""
    cores = math.inf
    for group in _groups("cpu", root):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # no such file, or it says `max`
                quota, period = map(int, " ".join((group / f).read_text() for f in files).split())
                if quota > 0:
                    cores = min(cores, quota / period)
    return cores
