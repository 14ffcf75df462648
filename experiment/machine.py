"""What this machine has to offer, and where emcomm keeps its caches."""

import resource
import sys
from pathlib import Path

import platformdirs
import psutil

from emcomm.experiment import cgroups
from emcomm.experiment.errors import EmcommError

_LIBRARY_ADDRESS_BYTES = 500 << 20  # what Numba, Arrow and their threads map once they start


def local_cores() -> int:
    if sys.platform != "linux":
        return psutil.cpu_count(logical=False) or 1
    return max(1, int(min(len(psutil.Process().cpu_affinity()), cgroups.cpu_quota())))


def free_memory() -> int:
    """Within the machine, this process's control groups, and `ulimit -v`."""
    limits = [psutil.virtual_memory().available, cgroups.free_memory()]
    if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limits.append(address_space - psutil.Process().memory_info().vms - _LIBRARY_ADDRESS_BYTES)
    return max(0, int(min(limits)))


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
