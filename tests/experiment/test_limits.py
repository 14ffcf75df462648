"""Limits on memory, CPUs and caches are found, wherever they are set."""

import math
import subprocess
import sys

import numba.core.caching
import pytest

from emcomm.experiment import cgroups
from emcomm.experiment.compiling import compiled
from emcomm.experiment.errors import EmcommError

GB = 10**9
SLURM_V2 = {
    "proc/self/cgroup": "0::/slurm/job_7/step_0\n",
    "sys/fs/cgroup/slurm/memory.max": 64 * GB,
    "sys/fs/cgroup/slurm/job_7/memory.max": 4 * GB,
    "sys/fs/cgroup/slurm/job_7/memory.stat": f"anon {GB}\nfile {2 * GB}\n",
    "sys/fs/cgroup/slurm/job_7/cpu.max": "250000 100000\n",
    "sys/fs/cgroup/slurm/job_7/step_0/memory.max": "max\n",
    "sys/fs/cgroup/slurm/job_7/step_0/cpu.max": "max 100000\n",
    "sys/fs/cgroup/slurm/job_8/memory.max": GB,
}
SLURM_V1 = {
    "proc/self/cgroup": "4:memory:/job_7/step_0\n2:cpu,cpuacct:/job_7\n1:name=systemd:/\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": 2**63 - 4096,
    "sys/fs/cgroup/memory/job_7/memory.limit_in_bytes": 4 * GB,
    "sys/fs/cgroup/memory/job_7/memory.stat": f"rss 0\ntotal_rss {GB}\n",
    "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": -1,
    "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": 100000,
    "sys/fs/cgroup/cpu,cpuacct/job_7/cpu.cfs_quota_us": 125000,
    "sys/fs/cgroup/cpu,cpuacct/job_7/cpu.cfs_period_us": 50000,
}
CONTAINER = {
    "proc/self/cgroup": "4:memory:/docker/seen-from-the-host\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": 2 * GB,
}


@pytest.mark.parametrize(
    ("files", "memory", "cores"),
    [
        (SLURM_V2, 3 * GB, 2.5),
        (SLURM_V1, 3 * GB, 2.5),
        (CONTAINER, 2 * GB, math.inf),
        ({}, math.inf, math.inf),
    ],
)
def test_the_tightest_control_group_counts(tmp_path, files, memory, cores):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(text))
    assert (cgroups.free_memory(tmp_path), cgroups.cpu_quota(tmp_path)) == (memory, cores)


def test_a_dense_network_is_counted(simulate, monkeypatch):
    monkeypatch.setattr(cgroups, "free_memory", lambda: 3 * GB)
    with pytest.raises(EmcommError, match=r"has 3\.0 GB free.*society\.degree"):
        simulate("society.topology=small-world", "society.degree=1000", population=20_000)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces `ulimit -v`")
def test_a_large_vocabulary_runs_within_its_estimate(tmp_path):
    """The cap leaves the simulation just what it says that it needs."""
    script = """
import os, resource
os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"
import psutil
from emcomm.engine import simulate
from emcomm.experiment import machine

def cap(needed, *_):
    limit = psutil.Process().memory_info().vms + needed + machine._LIBRARY_ADDRESS_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))

machine.require_memory = cap
simulate(population=4, rounds=1, workers=0, device="cpu", game={"words": 4096, "batch": 1000})
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_numba_compiles_without_a_place_for_its_cache(monkeypatch):
    def read_only(locator):
        raise OSError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", read_only)
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(cache=True)(lambda x: x)
    assert compiled(lambda x: 2 * x, "int64(int64)")(21) == 42
