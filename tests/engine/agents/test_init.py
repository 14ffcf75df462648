"""Runs that start from trained agents, or from a given language."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest

from emcomm import engine
from emcomm.analysis import export
from emcomm.experiment.errors import EmcommError
from tests.engine.agents.conftest import SIGNAL
from tests.support.paths import FORMATS, ROOT
from tests.support.runs import assert_same_run, start, state, wait_until

SPEAKER, LISTENER = "speaker.output.weight", "listener.output.weight"


def ancestors(heirs, source, key=SPEAKER):
    """For each seat, the source's seat with the same weights, or -1."""
    known = [rows.tobytes() for rows in state(source)[key]]
    own = (rows.tobytes() for rows in state(heirs)[key])
    return [known.index(rows) if rows in known else -1 for rows in own]


def test_every_game_starts_from_the_weights_of_a_run(simulate, any_game):
    source = simulate(**any_game)
    heirs = simulate(**any_game | {"rounds": 0}, init={"run": source.folder.location})
    before, after = state(source), state(heirs)
    for key in (key for key in before if key.endswith(".weight")):
        np.testing.assert_array_equal(after[key], before[key], key)
    assert not after["speaker.steps"].any()


@pytest.mark.parametrize(
    ("assignments", "expected"),
    [
        ("population=5", [0, 1, 2, -1, -1]),
        ("population=2 seeds=3", [0, 1, 3, 4, 0, 1]),
        ("population=1 seed=1", [3]),
        ("population=1 seeds=2 init.seed=1", [3, 3]),
        ("population=3 init.agents=1", [0, -1, -1]),
        ("population=5 init.copies=true", [0, 1, 2, 0, 1]),
        ("population=1 seeds=7 init.separately=true", [0, 1, 2, 3, 4, 5, 0]),
        ("population=8 society.communities=2 init.seed=[1,0]", [3, 4, 5, -1, 0, 1, 2, -1]),
    ],
)
def test_which_agent_each_seat_takes(color, tmp_path, assignments, expected):
    given = [f"init.run={color.folder}", "rounds=0", "workers=0", *assignments.split()]
    assert ancestors(engine.simulate(out=tmp_path, set=given, progress=False), color) == expected


def test_a_role_that_is_not_inherited_does_not_repeat_the_sources_birth(simulate):
    source = simulate(rounds=0)
    heirs = simulate(f"init.run={source.folder}", "init.roles=speaker", rounds=0)
    assert ancestors(heirs, source) == list(range(6))
    assert ancestors(heirs, source, LISTENER) == [-1] * 6


def test_a_run_needs_its_source_only_once_and_is_known_by_its_content(simulate, color, tmp_path):
    moved = shutil.copytree(color.folder.root, tmp_path / "moved")
    whole = simulate(init={"run": color.folder.location}, population=4)
    half = simulate(init={"run": moved}, population=4, rounds=10)
    shutil.rmtree(moved)
    assert half.fingerprint == whole.fingerprint != color.fingerprint
    assert_same_run(
        engine.resume(half.folder.location, rounds=20, progress=False), whole, ["agents"]
    )


def test_a_released_run_of_other_tensors_can_be_a_source(simulate):
    folder = FORMATS / "run-1-guess-who-dial"
    heirs = engine.load(simulate(config=folder / "config.json", init={"run": folder}, rounds=0))
    assert heirs.agent(0).speak() == engine.load(folder).agent(0).speak()


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("game.hidden=7", r"speaker's 'hidden' is \[\d+, 4\] in it, but \[7, 4\].*game.hidden=\d+"),
        ("game=signal", "speaker's 'see' is not in it; it played game=color"),
        ("init.seed=2", "has seeds 0 to 1, not 2"),
        ("init.seed=[0,1]", "set society.communities=2"),
        ("init.round=3", "no weights of round 3"),
        ("init.lessons=3", "needs init.language"),
    ],
)
def test_what_does_not_fit_is_refused_by_name(simulate, color, assignment, message):
    with pytest.raises(EmcommError, match=message):
        simulate(f"init.run={color.folder}", assignment)


def test_agents_learn_a_language_that_is_given_in_any_order(simulate, tmp_path):
    rows = [(a, b, f"{'wxyz'[a]} {'wxyz'[b]}") for a in range(4) for b in range(4)]
    table = pd.DataFrame(rows[::-1], columns=["attribute_0", "attribute_1", "message"])
    table.to_csv(tmp_path / "language.csv", index=False)
    init = {"language": tmp_path / "language.csv", "lessons": 150}
    taught = simulate(game=SIGNAL, population=2, rounds=0, init=init)
    assert engine.load(taught).agent(1).speak() == [[a + 1, b + 1, 0] for a, b, _ in rows]
    assert taught.summary["accuracy"] == 1
    with pytest.raises(EmcommError, match="row 1: the message has 2 symbols"):
        simulate(game=SIGNAL | {"max_length": 1}, init=init)
    with pytest.raises(EmcommError, match="has 4 symbols, and the game has room for 2"):
        simulate(game=SIGNAL | {"words": 3}, init=init)


def test_every_game_reads_what_export_writes(simulate, any_game, tmp_path):
    source = simulate(**any_game)
    export(source.folder.location, tmp_path / "all.csv", seat=None)
    init = {"language": tmp_path / "all.csv", "lessons": 1}
    given = simulate(**any_game | {"rounds": 0}, init=init).inputs
    start, said = given["language.starts"][1], engine.load(source).agent(1).speak()
    rows = given["language.messages"][start:].tolist()
    assert [row[: len(own)] for row, own in zip(rows, said, strict=True)] == said


def test_a_split_run_of_heirs_is_the_same_after_a_kill(simulate, color, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    export(color.folder.location, tmp_path / "language.csv", run=1)
    given = [f"init.run={color.folder}", f"init.language={tmp_path}/language.csv", "init.lessons=5"]
    given += ["frozen=speaker", "population=5", "rounds=300", "keep_rounds=10", "log_every=50"]
    given += ["callbacks=tests.support.callbacks:FirstWord", "checkpoint_every=20"]
    out, flags = tmp_path / "split", [part for each in given for part in ("--set", each)]
    process = start("simulate", "--workers", 2, "--out", out, *flags)
    wait_until((out / "checkpoint/manifest.json").exists, process)
    process.kill()
    process.communicate()
    split = engine.resume(out, workers=0, progress=False)
    assert split.summary["resumed_from"] < 300
    whole = simulate(*given, population=5, rounds=300)
    assert_same_run(split, whole)
    assert engine.load(split, round=10).agent(4).speak() == engine.load(whole).agent(4).speak()


def test_a_language_that_a_spreadsheet_has_saved_is_the_same_language(simulate, color, tmp_path):
    clean, saved = tmp_path / "clean.csv", tmp_path / "saved.csv"
    export(color.folder.location, clean, seat=None)
    table = pd.read_csv(clean).rename(columns=str.upper).sort_values(["AGENT", "MESSAGE"])
    table.to_csv(saved, sep=";", decimal=",", index=False, encoding="utf-8-sig")
    one, other = (simulate(rounds=0, init={"language": f, "lessons": 1}) for f in (clean, saved))
    assert one.fingerprint == other.fingerprint


@pytest.mark.parametrize(("first", "then"), [("mean", "batch"), ("batch", "mean")])
def test_agents_go_on_with_another_baseline(simulate, first, then):
    source = simulate(game=SIGNAL | {"baseline": first}, population=1, rounds=2)
    init = {"run": source.folder.location}
    heirs = simulate(game=SIGNAL | {"baseline": then}, population=1, rounds=0, init=init)
    assert ancestors(heirs, source, "speaker.see.weight") == [0]
