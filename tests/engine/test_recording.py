"""Long messages, measures and a game's own figures, in tables, summaries and sweeps."""

import shutil

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from emcomm import analysis
from emcomm.engine import resume
from emcomm.engine.sweeps import run_sweep
from emcomm.populations import compositionality
from tests.support.paths import FORMATS, ROOT
from tests.support.runs import assert_same_run

COUNTING = "tests.support.counting_game:CountingGame"
RELEASED = "tests.support.released_game:AttributeGame"
MEASURES = ["topsim", "posdis", "bosdis", "entropy", "length", "weighted_length"]
MEASURES += ["shuffle_loss", "synchronisation"]


def test_a_game_of_a_million_stimuli_is_recorded_and_measured(simulate):
    run = simulate(game=COUNTING, population=12, rounds=40, exam_games=6000)
    lexicon = run.table("lexicon", round=40, agent=0).set_index("stimulus")
    assert len(lexicon) == 60
    assert lexicon.symbols["343"].tolist() == [4, 5, 4, 0]
    assert lexicon.word["343"] == 4 + 5 * 11 + 4 * 11**2
    games = run.table("interactions")
    assert games.message.str.fullmatch(r"([1-9]\d? )*0").all()
    assert (games.symbols.map(lambda row: " ".join(map(str, row))) == games.message).all()
    assert games.guess.isna().any()
    assert (games.guess.isna() == (games.stimulus == "27")).all()
    assert "encoders" not in run.tables

    summary, agents = run.summary, run.table("measures", round=40)
    assert summary["small_share"] == pytest.approx(0.5, abs=0.03)
    assert summary["held_out_small_share"] == pytest.approx(0.5, abs=0.03)
    assert summary["length"] == pytest.approx(
        1 + np.mean([n and len(str(n**3)) for n in range(60)])
    )
    assert summary["entropy"] == pytest.approx(np.log2(60))
    assert summary["reward"] - summary["shuffle_loss"] == pytest.approx(0.01, abs=0.005)
    assert len(agents) == 12
    assert agents[MEASURES].mean().to_dict() == pytest.approx({k: summary[k] for k in MEASURES})
    assert run.table("metrics").dropna(subset="topsim")["round"].tolist() == [0, 10, 20, 40]

    tables = analysis.measure(run.folder.location)
    for name in (*MEASURES, "held_out_reward", "small_share"):
        assert tables["summary"][name].item() == pytest.approx(summary[name])
    assert tables["mode_maps"].set_index("stimulus").message["343"] == "4 5 4 0"


def test_neither_workers_nor_resuming_change_the_measures(simulate):
    small = {"game": COUNTING, "population": 12, "exam_games": 1}
    whole, split = simulate(**small, rounds=50), simulate(**small, rounds=20, workers=2)
    resumed = resume(split.folder.location, rounds=50, workers=0, progress=False)
    assert_same_run(whole, resumed, ["metrics", "measures", "lexicon", "interactions"])


def test_a_sweep_ranks_by_a_measure_or_a_score(tmp_path):
    for metric in ("topsim", "held_out_small_share"):
        settings = {"game": COUNTING, "population": 2, "rounds": 10, "exam_games": 1}
        goal = {} if metric == "topsim" else {"goal": "max"}
        given = {"settings": settings, "space": {"game.batch": [2, 3]}, "metric": metric, **goal}
        swept = run_sweep(given, out=tmp_path / metric, seeds=2, workers=0, progress=False)
        assert swept.table("trials")[metric].between(0.1, 0.9).all()


def test_a_released_game_gets_long_messages_whole(simulate):
    run = simulate("game.symbols=10", "game.length=20", game=RELEASED, population=1, rounds=50)
    lexicon = run.table("lexicon", round=50)
    assert "word" not in lexicon
    meanings = np.indices((5, 5)).reshape(2, -1).T
    truth = compositionality.topographic_similarity(meanings, np.stack(lexicon.symbols))
    assert run.summary["topsim"] == truth > 0.5
    tables = analysis.measure(run.folder.location)
    assert tables["runs"].topsim.item() == truth
    assert tables["mode_maps"].message.str.split().map(len).eq(20).all()


def test_guess_who_has_as_many_words_as_wanted(simulate):
    run = simulate("game.words=100", game="guess-who", population=1, rounds=10)
    answers = analysis.measure(run.folder.location)["answers"].filter(like="question_")
    assert (answers == np.stack(run.table("lexicon", round=10).symbols)).all(axis=None)
    assert answers.shape == (24, 100)


@pytest.mark.parametrize("name", ["attributes", "guess-who"])
def test_a_format_1_run_is_upgraded_when_it_goes_on(tmp_path, monkeypatch, name):
    monkeypatch.syspath_prepend(ROOT / "examples")
    folder = shutil.copytree(FORMATS / f"run-1-{name}", tmp_path / "run")
    before = pd.read_parquet(folder / "lexicon")
    finished = resume(folder, progress=False).summary
    assert np.isfinite(finished["topsim" if name == "attributes" else "bound"])
    run = resume(folder, rounds=40, device="cpu", progress=False)
    lexicon = pd.read_parquet(folder / "lexicon")
    pd.testing.assert_frame_equal(lexicon[: len(before)][list(before)], before)
    symbols, base = np.stack(lexicon.symbols), run.settings["game"].get("symbols", 2)
    assert (symbols @ base ** np.arange(symbols.shape[1]) == lexicon.word).all()
    assert pd.read_parquet(folder / "interactions").symbols.notna().all()
    metrics = pd.read_parquet(folder / "metrics").dropna(subset="shared_terms")
    assert metrics["round"].tolist() == lexicon["round"].unique().tolist()
    for table in run.tables:
        assert (
            len({pq.read_schema(part).remove_metadata() for part in (folder / table).iterdir()})
            == 1
        ), table
    assert analysis.measure(folder)["runs"]["round"].item() == 40
