"""Run by test_clusters.py, in order, on Ray's own autoscaler with its fake node provider.

The provider starts each node as processes of its own. All end with the test's namespace.
"""

import json
import os
import secrets
import subprocess
import tempfile
from pathlib import Path

import pytest

from emcomm.engine.cluster import nodes, ray_pool
from emcomm.engine.cluster.ray_session import environment, joined_ray
from emcomm.engine.settings import resolve
from emcomm.engine.sweeps import run_sweep
from emcomm.experiment.errors import EmcommError
from tests.support.runs import assert_same_run, wait_until

assert os.getppid() == 1, "run this through test_clusters.py, which ends the cluster"
ADDRESS = "127.0.0.1:6379"
STORE_BYTES = 100 << 20
HEAD_ID = "f" * 51 + "00000"  # as the provider names it


def node_type(most, **resources):
    resources["object_store_memory"] = STORE_BYTES
    return {"resources": resources, "node_config": {}, "min_workers": 0, "max_workers": most}


CONFIG = {
    "cluster_name": "test",
    "max_workers": 4,
    "idle_timeout_minutes": 10,
    "provider": {
        # The type `fake_multinode` needs a file of defaults that Ray's wheel lacks.
        "type": "external",
        "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
        "gcs_address": ADDRESS,
        "use_node_id_as_ip": True,
        "disable_node_updaters": True,
        "disable_launch_config_check": True,
        "launch_multiple": True,
    },
    "head_node_type": "ray.head.default",
    "available_node_types": {
        "ray.head.default": node_type(0, CPU=0),
        "cpu": node_type(1, CPU=2),
        "gpu": node_type(3, CPU=1, GPU=1),
    },
    "auth": {},
    "docker": {},
    "file_mounts": {},
    "cluster_synced_files": [],
    "upscaling_speed": 9,
    **{f"{step}_commands": [] for step in ("initialization", "setup")},
    **{f"{kind}_setup_commands": [] for kind in ("head", "worker")},
    **{f"{kind}_start_ray_commands": [] for kind in ("head", "worker")},
}


@pytest.fixture(scope="module", autouse=True)
def _idle_cluster():
    """With the second autoscaler, unless RAY_enable_autoscaler_v2 is 0."""
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home:
        config = Path(home, "ray_bootstrap_config.yaml")  # which also stops the metadata queries
        config.write_text(json.dumps(CONFIG))
        shared = {"HOME": home, "RAY_TMPDIR": home, "RAY_AUTH_MODE": "token"}
        shared["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
        for_head = {
            "RAY_enable_autoscaler_v2": "1",
            "RAY_FAKE_CLUSTER": "1",
            "RAY_CLOUD_INSTANCE_ID": HEAD_ID,
            "AUTOSCALER_UPDATE_INTERVAL_S": "1",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
        }
        start = ["ray", "start", "--head", "--num-cpus=0", f"--autoscaling-config={config}"]
        start += ["--include-dashboard=false", "--disable-usage-stats"]
        start += [f"--object-store-memory={STORE_BYTES}"]
        with environment(shared):
            subprocess.run(start, env=for_head | os.environ, check=True)
            with joined_ray(ADDRESS):
                yield


def total(resource):
    return sum(node.get(resource, 0) for node in nodes.present())


def test_a_simulation_starts_its_nodes_and_says_so(simulate, caplog):
    assert total("CPU") == 0
    run = simulate(workers=2, resource_wait=60)
    assert "asking the cluster's autoscaler for 2 × 1 CPU" in caplog.text
    assert (total("CPU"), total("GPU")) == (2, 0)
    assert_same_run(run, simulate())


def test_a_sweep_starts_a_gpu_node_and_then_one_more_for_its_queue(tmp_path, caplog):
    source = {"task": "tests.support.toy_task:Toy", "space": {"x": [0, 1]}}
    sweep = run_sweep(
        source, out=tmp_path, gpus=1, resource_wait=60, set={"pause": 0.1}, progress=False
    )
    assert "asking the cluster's autoscaler for 1 × 1 CPU + 1 GPU" in caplog.text
    assert list(sweep.table("trials").status) == ["finished"] * 2
    wait_until(lambda: total("GPU") == 2, seconds=30, pause=0.2)


def test_a_simulation_on_gpus_starts_the_node_that_it_lacks():
    """The GPUs exist only in Ray's books, so nothing is trained."""
    settings, _ = resolve({"workers": 3, "device": "cuda", "resource_wait": 60})
    with ray_pool.reserve(settings, 0, is_replacing=False) as (_, group):
        assert group.bundle_specs == [{"CPU": 1, "GPU": 1}] * 3


def test_what_no_node_group_has_is_awaited_as_long_as_stated(simulate):
    with pytest.raises(EmcommError, match=r"did not provide 4 × 1 CPU \+ 1 GPU"):
        simulate(workers=4, device="cuda", resource_wait=1)
