"""The launch files, offline; a real cluster of two nodes; and an object store."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import ray
import yaml

from emcomm.engine.cluster.ray_session import private_ray
from emcomm.engine.settings import resolve
from emcomm.experiment.runs import Run
from tests.support.paths import ROOT
from tests.support.runs import assert_same_run, can_unshare

CLUSTERS = ROOT / "clusters"
PATH = f"{Path(sys.executable).parent}:{os.environ['PATH']}"


@pytest.mark.parametrize("name", ["aws", "gcp", "own-machines"])
def test_launcher_files_are_valid_and_closed(name, monkeypatch):
    from ray.autoscaler._private.util import prepare_config, validate_config

    monkeypatch.chdir(ROOT)
    config = prepare_config(yaml.safe_load((CLUSTERS / f"{name}.yaml").read_text()))
    validate_config(config)
    assert config["auth_mode"] == "token"
    assert "0.0.0.0" not in json.dumps(config)
    if name != "own-machines":
        assert config["available_node_types"]["gpu"]["resources"]["GPU"] == 1
        assert config["provider"].get("use_internal_ips") or config["provider"]["security_group"]


def test_the_ray_job_has_valid_pods_and_a_command_that_fits_them():
    import kubernetes_validate

    job = yaml.safe_load((CLUSTERS / "kuberay-job.yaml").read_text())["spec"]
    cluster = job["rayClusterSpec"]
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}, **group["template"]}
        kubernetes_validate.validate(pod, kubernetes_validate.latest_version(), strict=True)
    assert cluster["authOptions"] == {"mode": "token"}
    assert cluster["headGroupSpec"]["serviceType"] == "ClusterIP"
    assert cluster["rayVersion"] == ray.__version__
    words = shlex.split(job["entrypoint"])[2:]
    flags = {flag[2:]: value for flag, value in zip(words[::2], words[1::2], strict=True)}
    assert "://" in flags.pop("out")
    cpu = cluster["workerGroupSpecs"][0]
    cores = int(cpu["template"]["spec"]["containers"][0]["resources"]["limits"]["cpu"])
    assert resolve(flags)[0].workers <= cpu["replicas"] * cores


def test_the_image_gets_every_package_and_drops_root():
    import tomllib

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    copied = {line[1:] for line in (ROOT / ".dockerignore").read_text().split() if line[0] == "!"}
    assert {*project["tool"]["setuptools"]["package-dir"].values(), "constraints.txt"} <= copied
    assert all((ROOT / name).exists() for name in copied)
    assert "\nUSER 1000\n" in (CLUSTERS / "Dockerfile").read_text()


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="needs ShellCheck")
def test_scripts_pass_shellcheck():
    assert subprocess.run(["shellcheck", *CLUSTERS.glob("*.sh")]).returncode == 0


def test_the_slurm_script_starts_each_node_with_one_token(tmp_path):
    stubs = {
        "scontrol": "printf '%s\\n' one two three",
        "srun": 'echo "$RAY_AUTH_TOKEN $*" >> started',
        "ray": "sleep 0.3; sed 's/.*/ 1 node_x/' started",
        "emcomm": 'echo "$RAY_AUTH_TOKEN $RAY_ADDRESS $*"',
    }
    for name, body in stubs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    slurm = {"SLURM_JOB_ID": "7", "SLURM_JOB_NODELIST": "x", "SLURM_CPUS_PER_TASK": "4"}
    command = ["bash", CLUSTERS / "slurm.sh", "simulate", "--out", "my run"]
    output = subprocess.check_output(
        command, cwd=tmp_path, env=slurm | {"PATH": f"{tmp_path}:{PATH}"}, text=True
    )
    token, rest = output.split(" ", 1)
    head, *workers = (tmp_path / "started").read_text().splitlines()
    assert (len(token), rest) == (64, "one:20007 simulate --out my run\n")
    assert all(line.startswith(token) and line.count(token) == 1 for line in (head, *workers))
    assert "--nodelist=one" in head
    assert ["--address=one:20007" in line for line in workers] == [True, True]


def test_two_nodes_finish_a_run_even_if_one_dies(simulate, tmp_path):
    if not (shutil.which("ip") and can_unshare()):
        pytest.skip("needs iproute2 and the right to make namespaces")
    shutil.copy(ROOT / "examples/attributes.py", tmp_path)  # which the second node cannot see
    run = "emcomm simulate --workers 2 --population 6 --device cpu"
    script = f"""
        {run} --game attributes:AttributeGame --rounds 30 --address $RAY_ADDRESS --out own
        ray job submit --address http://127.0.0.1:8265 -- \\
            {run} --rounds 1500 --set checkpoint_every=100 --out $PWD/job &
        until [ -f job/checkpoint/manifest.json ]; do sleep 0.05; done
        kill -9 -- -$NODE_2
        wait $!
    """
    command = [CLUSTERS / "local.sh", "2", "bash", "-ec", script]
    done = subprocess.run(
        command,
        cwd=tmp_path,
        env=os.environ | {"PATH": PATH},
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "going on from round" in done.stdout + done.stderr
    assert Run(tmp_path / "own").table("metrics")["round"].max() == 30
    assert_same_run(tmp_path / "job", simulate(rounds=1500))


def test_gpu_workers_get_fractions_of_logical_gpus():
    from emcomm.engine.cluster.ray_pool import reserve

    settings, _ = resolve({"workers": 3})
    with private_ray(cpus=3, gpus=2), reserve(settings, 0, False) as (request, group):
        assert request.gpus == 0.5
        assert group.bundle_specs == [{"CPU": 1, "GPU": 0.5}] * 3
