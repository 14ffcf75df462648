"""`score` and `export`."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from emcomm.analysis import export, score
from emcomm.experiment.errors import EmcommError
from tests.support.paths import FORMATS

MEASURES = ["topsim", "posdis", "bosdis", "entropy", "length"]
CLEAN = "color,shape,message\nred,dot,wa ki\nred,box,wa po po\nblue,dot,ne ki\nblue,box,ne po po\n"


def measures(found):
    return pytest.approx({name: found[name] for name in MEASURES}, abs=1e-5, nan_ok=True)


def saved(tmp_path, text, name="language.csv"):
    (tmp_path / name).write_text(text)
    return tmp_path / name


def test_scores_are_eggs_however_the_messages_end(shared_data):
    stored = json.loads((shared_data / "signalling/metrics.json").read_text())["languages"]
    languages = {language["name"]: language for language in stored}
    for name, language in languages.items():
        expected = languages[name.removesuffix("_unmasked")]["expected"]
        expected = {key: np.nan if value is None else value for key, value in expected.items()}
        expected = measures(expected | {"length": expected["mean_length"]})
        table, rows = pd.DataFrame(language["attributes"]), language["messages"]
        ragged = [" ".join(f"s{s}" for s in row[: row.index(0) + 1]) for row in rows]
        for said, eos in ((rows, 0), (ragged, "s0")):
            found = score(table.assign(message=said), eos=eos)
            assert {key: found[key] for key in MEASURES} == expected, name
        if name == "variable_length":
            assert score(table.assign(message=ragged))["topsim"] == pytest.approx(0.466529, 1e-5)


@pytest.mark.parametrize(
    "text",
    [
        "My language\n\n" + CLEAN.replace(",", ";").replace("message", "Message"),
        "".join(f"{n - 1 if n else ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
        'color,shape,message\n#f00,1,"[1, 3]"\n#f00,2,"[1, 4, 4]"\n#00f,1,[2 3]\n#00f,2,[2 4 4]\n',
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    found = score(saved(tmp_path, text))
    expected = {"topsim": 0.75**0.5, "posdis": 1, "bosdis": 1, "entropy": 2, "length": 2.5}
    assert {name: found[name] for name in MEASURES} == measures(expected)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (CLEAN + "Red,dot,wa ki\n", "'red' and 'Red'"),
        (CLEAN + "red,dot,\n", "message 5 is empty"),
        ("id,size,message\n1,1,a\n2,1,b\n3,2,c\n", "'id' differs in every row"),
        ("size,message\n1,a\n2,b\nn/a,c\n", "'n/a' among numbers"),
    ],
)
def test_a_doubtful_table_gets_a_note(tmp_path, text, note):
    assert score(saved(tmp_path, CLEAN))["notes"] == []
    (found,) = score(saved(tmp_path, text))["notes"]
    assert note in found


def test_features_characters_and_speakers():
    points = np.random.default_rng(0).normal(size=(30, 2))
    said = ["ab"[int(x > 0)] + "cd"[int(y > 0)] for x, y in points]
    table = pd.DataFrame({"seen": list(points), "message": said})
    found = score(table, characters=True)
    assert (found["meaning_distance"], found["length"]) == ("cosine", 2)
    assert found["topsim"] > 0.7
    assert np.isnan(found["posdis"])
    assert "--characters" in score(table)["notes"][0]
    unequal = table.assign(who=["ann"] * 10 + ["bo"] * 20)
    alone = [score(part, characters=True)["topsim"] for part in (table[:10], table[10:])]
    assert score(unequal, characters=True, by="who")["topsim"] == pytest.approx(np.mean(alone))


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("color,words\nred,a\n", {}, "expected a header with message"),
        ("color,message\n", {}, "holds no messages"),
        (CLEAN + ",dot,wa\n", {}, "message 5 has no color"),
        (CLEAN.replace("shape", "color"), {}, "two columns"),
        ("x,message\n0.1,a\n0.2,b\nNA,c\n", {}, "line 4: x 'NA' is not a number"),
        (CLEAN, {"meaning_distance": "cosine"}, "'color' holds text"),
        (CLEAN, {"message_distance": "edits"}, "unknown message distance"),
        (CLEAN, {"attributes": ["colour"]}, "unknown column 'colour'"),
        ("message\n" + "a " * 10_001, {}, "the limit is 10,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_table_is_refused(tmp_path, text, options, cause):
    with pytest.raises(EmcommError, match=cause):
        score(saved(tmp_path, text), **options)


def test_an_exported_language_scores_as_it_did_in_its_run(simulate, tmp_path):
    run = simulate(game="tests.support.counting_game:CountingGame", seeds=2, exam_games=1)
    folder, table, corpus = run.folder.location, tmp_path / "one.csv", tmp_path / "corpus.jsonl"
    written = export(folder, table, seat=4, run=1, round=10)
    found = score(table, **written["score_options"])
    own = run.table("measures", run=1, round=10, agent=4).iloc[0]
    assert {name: found[name] for name in MEASURES} == measures(own)
    assert table.read_text().startswith("ones,tens,'=hundreds,message\n0,0,0,0\n")

    written = export(folder, tmp_path / "all.parquet", seat=None)
    found, first = score(written["out"], **written["score_options"]), run.summary["runs"][0]
    assert {name: found[name] for name in MEASURES} == measures(first)
    assert found["synchronisation"] == pytest.approx(first["synchronisation"])

    export(folder, corpus)
    assert corpus.read_text().splitlines()[7] == "[4, 5, 4, 0]"
    assert score(corpus)["length"] == pytest.approx(first["length"])
    with pytest.raises(EmcommError, match="--force"):
        export(folder, saved(tmp_path, CLEAN))
    with pytest.raises(EmcommError, match="it has 0, 10, 20"):
        export(folder, table, round=15)


def test_released_runs_are_exported_and_scored_without_torch_or_ray(tmp_path):
    script = (
        "import sys; from emcomm.cli.main import app\n"
        "for run in sys.argv[1:]:\n"
        "    app(['export', run, '--out', 'out.csv', '--json'], standalone_mode=False)\n"
        "    app(['score', 'out.csv', '--json'], standalone_mode=False)\n"
        "assert not {'torch', 'ray', 'numba'} & set(sys.modules)"
    )
    runs = [FORMATS / "run-1-color", FORMATS / "run-1-guess-who"]
    done = subprocess.run([sys.executable, "-c", script, *runs], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    _, color, _, faces = map(json.loads, done.stdout.splitlines())
    assert (color["rows"], color["length"], color["attributes"]) == (330, 1, ["L", "a", "b"])
    assert (faces["rows"], faces["length"], faces["symbols"]) == (24, 2, 2)
    with pytest.raises(EmcommError, match="`emcomm resume` adds them"):
        export(FORMATS / "run-1-attributes", tmp_path / "attributes.csv")


def test_a_column_of_agents_that_counts_as_an_attribute_is_pointed_out():
    table = pd.DataFrame({"agent": [0, 0, 1, 1], "color": [*"abab"], "message": [*"xyyx"]})
    assert any("--by agent" in note for note in score(table)["notes"])
    assert not any("--by agent" in note for note in score(table, by="agent")["notes"])
