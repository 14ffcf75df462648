"""Real clusters, in namespaces with no route out. Each serves all the checks of one file."""

import ast

from emcomm.engine.cluster.ray_session import private_ray
from emcomm.engine.settings import resolve
from tests.support.clusters import CLUSTERS, OWN_PROCESSES, run_checks_inside
from tests.support.paths import ROOT


def test_a_cluster_of_two_network_namespaces(tmp_path):
    # Ray would take over half a minute to notice the lost node.
    health = {"period_ms": "500", "timeout_ms": "2000", "failure_threshold": "4"}
    variables = {f"RAY_health_check_{name}": value for name, value in health.items()}
    run_checks_inside([CLUSTERS / "local.sh", "2"], "on_two_nodes.py", tmp_path, **variables)


def test_a_cluster_with_an_autoscaler(tmp_path):
    loopback = [*OWN_PROCESSES, "--net", "bash", "-ec", 'ip link set lo up; "$@"; exit', "-"]
    run_checks_inside(loopback, "with_an_autoscaler.py", tmp_path)


def test_gpu_workers_get_fractions_of_logical_gpus():
    from emcomm.engine.cluster.ray_pool import reserve

    settings, _ = resolve({"workers": 3})
    with private_ray(cpus=3, gpus=2), reserve(settings, 0, False) as (request, group):
        assert request.gpus == 0.5
        assert group.bundle_specs == [{"CPU": 1, "GPU": 0.5}] * 3


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute):
            yield ast.unparse(node)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value  # as `mock.patch` or `find_class` takes it


def test_one_module_holds_the_private_names_of_ray():
    users = {
        path.name
        for path in (ROOT / "engine").rglob("*.py")
        for name in imported_names(path)
        if name.startswith("ray.") and "._" in name.replace(".__", ".")
    }
    assert users == {"ray_internals.py"}
