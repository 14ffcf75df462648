"""The launch files, offline."""

import json
import re
import runpy
import shlex
import shutil
import subprocess
import tomllib
from contextlib import chdir

import pytest
import ray
import yaml

from emcomm.engine.settings import resolve
from tests.support.clusters import CLUSTERS, PATH
from tests.support.paths import ROOT

VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]


def write_stubs(folder, stubs):
    for name, body in stubs.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)


def launcher_config(name):
    """With Ray's defaults filled in, as `ray up` does it."""
    from ray.autoscaler._private.util import prepare_config, validate_config

    with chdir(ROOT):
        config = prepare_config(yaml.safe_load((CLUSTERS / f"{name}.yaml").read_text()))
        validate_config(config)
    return config


@pytest.mark.parametrize("name", ["aws", "gcp", "own-machines"])
def test_launcher_files_are_valid_and_closed(name):
    config = launcher_config(name)
    assert config["head_setup_commands"] == config["setup_commands"]  # none of Ray's defaults
    assert config["auth_mode"] == "token"
    assert "0.0.0.0" not in json.dumps(config)
    if name != "own-machines":
        assert config["available_node_types"]["gpu"]["resources"]["GPU"] == 1
    assert name != "gcp" or config["provider"]["use_internal_ips"]


def test_aws_nodes_admit_only_each_other_and_ssh_from_one_address(monkeypatch):
    """By the groups that Ray's own code gives the nodes, in a mock of EC2."""
    import boto3
    from moto import mock_aws
    from ray.autoscaler._private.aws.config import _configure_security_group, _configure_subnet

    def admitted(config):
        ec2 = boto3.resource("ec2", region_name=config["provider"]["region"])
        node_types = _configure_security_group(_configure_subnet(config))["available_node_types"]
        groups = {
            g for each in node_types.values() for g in each["node_config"]["SecurityGroupIds"]
        }
        rules = [rule for group in groups for rule in ec2.SecurityGroup(group).ip_permissions]
        sources = {pair["GroupId"] for rule in rules for pair in rule["UserIdGroupPairs"]}
        ranges = {(r.get("ToPort"), each["CidrIp"]) for r in rules for each in r["IpRanges"]}
        return sources, ranges

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("MOTO_EC2_LOAD_DEFAULT_AMIS", "false")
    with mock_aws():
        text = json.dumps(launcher_config("aws"))
        make_group = runpy.run_path(CLUSTERS / "aws_group.py")["make_group"]
        group = make_group(json.loads(text)["provider"]["region"], "203.0.113.1")
        config = json.loads(text.replace("sg-YOUR-GROUP", group))
        assert admitted(config) == ({group}, {(22, "203.0.113.1/32")})
        del config["available_node_types"]["gpu"]["node_config"]["SecurityGroupIds"]
        assert (22, "0.0.0.0/0") in admitted(config)[1]


def test_the_launch_files_name_todays_versions():
    files = {path.name: path.read_text() for path in CLUSTERS.iterdir() if path.is_file()}
    text = "".join(files.values())
    assert set(re.findall(r"emcomm:([\d.]+)", text)) == {VERSION}
    (python,) = re.findall(r"FROM python:(3\.\d+\.\d+)-", files["Dockerfile"])
    assert f"python={python} " in files["install.sh"]
    # With another torch, look up its CUDA and the driver that it needs.
    assert "\ntorch==2.13." in (ROOT / "constraints.txt").read_text()
    assert set(re.findall(r"driver[ =-](\d+)", text, re.IGNORECASE)) == {"580"}
    for needed in ("cuda>=13.0", "LD_LIBRARY_PATH=/usr/local/nvidia/lib64", " gcc "):
        assert needed in files["Dockerfile"]


def test_installing_stops_at_a_driver_that_is_too_old(tmp_path):
    write_stubs(
        tmp_path, {"nvidia-smi": "printf '570.133.20\\n570.133.20\\n'", "python3": "exit 9"}
    )
    environment = {"PATH": f"{tmp_path}:{PATH}", "HOME": str(tmp_path)}
    done = subprocess.run(
        [CLUSTERS / "install.sh"], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "driver 580 or later; this node has 570" in done.stderr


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
        "srun": 'echo "$RAY_AUTH_TOKEN $RAY_TMPDIR $*" >> started',
        "ray": "sleep 0.3; sed 's/.*/ 1 node_x/' started",
        "emcomm": 'echo "$RAY_AUTH_TOKEN $RAY_ADDRESS $*"',
    }
    write_stubs(tmp_path, stubs)
    slurm = {"SLURM_JOB_ID": "7", "SLURM_JOB_NODELIST": "x", "SLURM_CPUS_PER_TASK": "4"}
    slurm["SLURM_MEM_PER_CPU"] = "2500"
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
    for line in (head, *workers):
        assert " /tmp/ray-7-" in line
        assert "--min-worker-port=0 --max-worker-port=0" in line
        assert f"--memory={8000 << 20} --object-store-memory={1000 << 20}" in line
