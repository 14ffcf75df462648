"""Inputs are known by their content, not by their files' names."""

import shutil

import numpy as np
import pytest

from emcomm.analysis.reproductions.study import Condition, train
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.identity import file_contents, fingerprint
from emcomm.experiment.runs import Run
from emcomm.tasks.color import chips
from tests.support.paths import FORMATS


def write_prior(path, first):
    rows = [f"{cell},{1 if number else first}" for number, cell in enumerate(chips.CELLS)]
    path.write_text("\n".join(["cell,p", *rows]))
    return path


def test_a_fingerprint_sees_values_shapes_and_names_but_not_layout():
    values = np.arange(6.0).reshape(2, 3)
    same = {"b": np.array("text"), "a": np.asfortranarray(values)}
    assert fingerprint({"a": values, "b": np.array("text")}) == fingerprint(same)
    others = [{"a": values}, {"b": values}, {"a": values.reshape(3, 2)}, {"a": values + 1e-9}, {}]
    assert len(set(map(fingerprint, others))) == len(others)


def test_a_large_files_stand_in_follows_its_content(tmp_path):
    (vectors := tmp_path / "vectors.txt").write_text("a 1")
    before = fingerprint(file_contents(vectors=vectors, encoder="a/published-name"))
    assert fingerprint(file_contents(vectors=shutil.copy(vectors, tmp_path / "moved"))) == before
    vectors.write_text("a 1.5")
    assert fingerprint(file_contents(vectors=vectors)) != before


def test_format_1_has_the_fingerprint_of_a_new_run_on_the_same_inputs(simulate):
    assert Run(FORMATS / "run-1-color").fingerprint == simulate(rounds=0).fingerprint


def test_a_runs_config_does_not_read_an_edited_file_unless_it_is_named_again(simulate, tmp_path):
    prior = write_prior(tmp_path / "prior.csv", 5)
    first = simulate(f"game.prior={prior}", rounds=0)
    again = {"config": first.folder.path("config.json"), "rounds": 0}
    assert simulate(**again).fingerprint == first.fingerprint
    write_prior(prior, 50)
    with pytest.raises(EmcommError, match=r"prior\.csv has changed since"):
        simulate("game.words=4", **again)
    assert simulate(f"game.prior={prior}", **again).fingerprint != first.fingerprint


def test_a_study_goes_on_with_a_moved_file_but_not_an_edited_one(tmp_path):
    def study(prior):
        settings = {"population": 2, "seeds": 1, "rounds": 0, "game.prior": str(prior)}
        train([Condition("one", settings)], tmp_path, workers=0, device="cpu", progress=False)

    study(write_prior(tmp_path / "prior.csv", 5))
    study(write_prior(tmp_path / "moved.csv", 5))
    with pytest.raises(EmcommError, match="other data"):
        study(write_prior(tmp_path / "prior.csv", 50))
