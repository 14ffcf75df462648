"""The command as a user runs it, in its own process."""

import json
import signal
import subprocess
import sys

import pandas as pd
import pytest

from tests.support.runs import assert_same_run, start, wait_until

LONG = ["--population", 8, "--rounds", 3000, "--workers", 0, "--device", "cpu"]
LONG += ["--set", "society.lifespan=200", "--set", "checkpoint_every=150"]


def finish(*arguments, **options):
    process = start(*arguments, **options)
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    return output


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    finish("simulate", *LONG, "--out", out)
    return out


def test_a_run_ends_with_a_summary_a_map_and_a_folder(tmp_path):
    output = finish("simulate", "--population", 4, "--rounds", 30, "--workers", 0, cwd=tmp_path)
    (folder,) = (tmp_path / "runs").iterdir()
    assert f"{pd.read_parquet(folder / 'metrics').agreement.iloc[-1]:.3f}" in output
    assert (
        sum(line[:2] in [f"{row} " for row in "ABCDEFGHIJ"] for line in output.splitlines()) == 10
    )
    assert output.endswith(f"Saved in runs/{folder.name}\n")


def imported_by(code):
    script = f"import sys\n{code}\nprint(*{{name.split('.')[0] for name in sys.modules}})"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_help_imports_nothing_heavy():
    heavy = {"torch", "ray", "numpy", "pandas", "pyarrow", "pydantic"}
    assert not heavy & imported_by("import emcomm.cli.main")


def test_no_workers_means_no_ray(tmp_path):
    call = f"simulate(population=2, rounds=1, workers=0, out={str(tmp_path)!r})"
    assert "ray" not in imported_by(f"from emcomm.engine import simulate\n{call}")


@pytest.mark.parametrize(
    "arguments",
    [
        ["simulate", "--population", "many"],
        ["simulate", "--set", "game.prior=missing.csv"],
        ["simulate", "--workers", 0, "--out", "/dev/null/run"],
        ["resume", "nowhere"],
    ],
)
def test_bad_input_gets_one_line(tmp_path, arguments):
    process = start(*arguments, cwd=tmp_path)
    output, errors = process.communicate()
    assert process.returncode != 0
    assert (output, errors.count("\n"), errors[:7]) == ("", 1, "Error: ")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_resumes_to_the_same_end(tmp_path, unbroken, stop):
    process = start("simulate", *LONG, "--out", tmp_path)
    wait_until((tmp_path / "checkpoint/manifest.json").exists, process)
    assert pd.read_parquet(tmp_path / "metrics")["round"].max() >= 150
    process.send_signal(stop)
    errors = process.communicate()[1]
    summary = json.loads(finish("resume", tmp_path, "--json"))
    assert 150 <= summary["resumed_from"] < 3000
    if stop != signal.SIGKILL:
        advice = f"saved at round {summary['resumed_from']}. To go on: emcomm resume {tmp_path}\n"
        assert (process.returncode, errors.endswith(advice)) == (130, True)
    assert_same_run(tmp_path, unbroken)
