"""Run by test_clusters.py on the head of clusters/local.sh, in order. The last one kills a node."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import ray

from emcomm.engine.cluster.ray_session import joined_ray
from emcomm.engine.sweeps import run_sweep
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Folder
from tests.support.clusters import OWN_PROCESSES, s3_options
from tests.support.runs import assert_same_run, wait_until

HEAD = os.environ["RAY_ADDRESS"]
OWN_CODE = {
    "my_game.py": "from emcomm.tasks.signal.game import SignalGame\nclass Mine(SignalGame): pass",
    "my_eye.py": "import torch\nclass Eye(torch.nn.Linear): pass",
}
OWN_GAME = {"name": "my_game:Mine", "encoder": "my_eye:Eye", "attributes": 2, "values": 4}
OWN_GAME |= {"hidden": 16, "embedding_size": 8, "max_length": 2, "batch": 16}


@pytest.fixture(scope="module", autouse=True)
def _own_code():
    """In the working folder, which the second node cannot see."""
    for name, code in OWN_CODE.items():
        Path(name).write_text(code)


def on_a_laptop(*command, **options):
    """It reaches the head's ports, as through a tunnel, but sees no process of the cluster."""
    environment = {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"}
    environment["RAY_API_SERVER_ADDRESS"] = "http://127.0.0.1:8265"
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([*OWN_PROCESSES, *command], env=environment, **output, **options)


def test_a_users_game_and_encoder_reach_both_nodes(simulate):
    runs = [simulate(game=OWN_GAME, rounds=5, workers=workers) for workers in (0, 2)]
    assert runs[1].summary["workers"] == 2
    assert_same_run(*runs)


def test_they_reach_a_sweeps_trials_on_the_second_node(tmp_path):
    settings = {"game": OWN_GAME, "population": 2, "rounds": 5}
    source = {"settings": settings, "space": {"optimizer.learning_rate": [0.01]}, "seeds": 1}
    with joined_ray(HEAD):
        assert ray.util.placement_group([{"CPU": 1, "node:__internal_head__": 0.01}]).wait(30)
        trials = run_sweep(source, out=tmp_path, progress=False).table("trials")
    assert list(trials.status) == ["finished"]


@pytest.mark.parametrize("address", [HEAD, f"ray://{HEAD.partition(':')[0]}:10001"])
def test_a_cluster_without_an_autoscaler_refuses_what_it_lacks(simulate, address):
    with pytest.raises(EmcommError, match="CPUs for 2 workers, not 3"):
        simulate(workers=3, address=address)


def test_a_laptop_is_sent_to_the_job_server(simulate):
    with pytest.raises(EmcommError, match=r"address of a job server.*ray job submit"):
        simulate(workers=1, address="http://127.0.0.1:8265")
    join = f"from {joined_ray.__module__} import joined_ray; joined_ray({HEAD!r}).__enter__()"
    output = on_a_laptop(sys.executable, "-c", join).communicate(timeout=50)[0]
    assert "this machine is no node" in output
    assert "ray job submit" in output


def test_a_laptops_job_outlives_a_node_and_leaves_its_results_in_a_bucket(simulate, tmp_path):
    (laptop := tmp_path / "laptop").mkdir()
    (laptop / "run.yaml").write_text("{population: 6, rounds: 1500, checkpoint_every: 100}")
    with s3_options() as options:
        out = f"s3://key:secret@runs/job?{options}"
        command = ["emcomm", "simulate", "--config", "run.yaml", "--workers", "2", "--out", out]
        job = on_a_laptop("ray", "job", "submit", "--working-dir", ".", "--", *command, cwd=laptop)
        results = Folder(out)
        wait_until(lambda: results.has("checkpoint/manifest.json"), job, pause=0.2)
        os.killpg(int(os.environ["NODE_2"]), signal.SIGKILL)
        output = job.communicate(timeout=200)[0]
        assert job.returncode == 0, output
        assert "going on from round" in output
        assert_same_run(out, simulate(rounds=1500))
