"""A folder that has lost files, or been edited, is refused and stays as it is."""

import json
import shutil
import sys
from importlib import metadata

import pandas as pd
import pytest

from emcomm.engine import resume
from emcomm.engine.training.driver import Driver
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.runs import Run
from tests.support.command_line import printed, refusal
from tests.support.paths import FORMATS, ROOT
from tests.support.runs import contents

HERE = {"device": "cpu", "progress": False}


@pytest.fixture(params=["format 1", "today's"])
def folder(request, tmp_path, simulate):
    if request.param == "format 1":
        return shutil.copytree(FORMATS / "run-1-color-ring", tmp_path / "run")
    simulate("checkpoint_every=10", rounds=30, out=tmp_path / "run")
    return tmp_path / "run"


def edit(folder, change):
    config = json.loads((folder / "config.json").read_text())
    change(config["settings"])
    (folder / "config.json").write_text(json.dumps(config))


DAMAGE = {
    "has lost its checkpoint": lambda run: shutil.rmtree(run / "checkpoint"),
    "metrics has lost": lambda run: sorted(run.glob("metrics/*"))[1].unlink(),
    "lexicon has lost": lambda run: shutil.rmtree(run / "lexicon"),
    "trained with population=": lambda run: edit(run, lambda own: own.update(population=12)),
    "trained with game.batch=": lambda run: edit(run, lambda own: own["game"].update(batch=7)),
}


def test_damage_is_refused_and_changes_nothing(folder, tmp_path):
    for number, (message, damage) in enumerate(DAMAGE.items()):
        damage(copy := shutil.copytree(folder, tmp_path / f"copy{number}"))
        before = contents(copy)
        for more in ([], ["--rounds", 40]):
            assert message in refusal("resume", copy, *more)
            assert contents(copy) == before


def test_a_failed_extension_leaves_the_folder_as_it_was(folder, monkeypatch):
    def failing(driver):
        raise EmcommError("no luck")

    before, metrics = contents(folder), Run(folder).table("metrics")
    monkeypatch.setattr(Driver, "export", failing)
    with pytest.raises(EmcommError, match="no luck"):
        resume(folder, rounds=40, **HERE)
    after = contents(folder)
    assert after.keys() == before.keys()
    changed = {name.partition("/")[0] for name in after if after[name] != before[name]}
    upgraded = {"metrics", "lexicon", "interactions"}  # format 1 gains columns
    assert changed <= (upgraded if Run(folder).config["format_version"] == 1 else set())
    pd.testing.assert_frame_equal(Run(folder).table("metrics")[list(metrics)], metrics)
    monkeypatch.undo()
    assert resume(folder, rounds=40, **HERE).summary["resumed_from"] == 30


def test_each_stretch_records_the_version_that_trained_it(folder):
    started_by = Run(folder).config["versions"]["emcomm"]
    resume(folder, rounds=40, **HERE)
    resume(folder, **HERE)
    stretches = [(s["from"], s["versions"]["emcomm"]) for s in Run(folder).config["stretches"]]
    assert stretches == [(0, started_by), (30, metadata.version("emcomm"))]


@pytest.mark.parametrize(("module", "within"), [("planted", "run"), ("run.planted", ".")])
def test_code_inside_the_folder_runs_only_if_it_is_named(tmp_path, monkeypatch, module, within):
    run = shutil.copytree(FORMATS / "run-1-attributes", tmp_path / "run")
    shutil.copy(ROOT / "examples/attributes.py", run / "planted.py")
    name = Run(run).settings["game"]["name"].replace("attributes:", f"{module}:")
    edit(run, lambda own: own["game"].update(name=name))
    runs = Run(run).table("runs").assign(**{"game.name": name})
    runs.to_parquet(run / "runs/runs.parquet")
    monkeypatch.chdir(tmp_path / within)
    monkeypatch.setattr(sys, "path", [*sys.path])
    for command in ("resume", "play"):
        assert f"--allow-import {module}" in refusal(command, run)
    assert module not in sys.modules
    printed("resume", run, "--allow-import", module)
    assert sys.modules.pop(module)
