"""What this machine has to offer, and where emcomm keeps its caches."""

import resource
import sys
from contextlib import suppress
from pathlib import Path

import platformdirs
import psutil

from emcomm.experiment.errors import EmcommError


def local_cores() -> int:
    if sys.platform == "linux":
        return len(psutil.Process().cpu_affinity())
    return psutil.cpu_count(logical=False) or 1


def free_memory() -> int:
    limits = [psutil.virtual_memory().available]
    for limit in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path(limit).read_text()))
    if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limits.append(address_space - psutil.Process().memory_info().vms)
    return min(limits)


def require_memory(
    needed: float, advice: str, free: float | None = None, where: str = "this machine"
) -> None:
    """Refuse a job before it starts. `advice` says what to make smaller."""
    if needed > (free := free_memory() if free is None else free):
        raise EmcommError(
            f"this needs about {needed / 1e9:,.1f} GB of memory, and {where} has "
            f"{free / 1e9:,.1f} GB free; {advice}"
        )


def cache_path(*parts: str) -> Path:
    """For what can be computed again."""
    return platformdirs.user_cache_path("emcomm").joinpath(*parts)
