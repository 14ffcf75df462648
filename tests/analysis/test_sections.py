"""What a report says, read from its blocks. Drawing is left out, since it is slow."""

import shutil
from types import ModuleType

import numpy as np
import pandas as pd
import pytest

from emcomm.analysis import analyze, measure, pipeline
from emcomm.analysis.report import Command, Plot, Section, Table, cells
from emcomm.experiment.runs import Run
from emcomm.experiment.wording import shown, spans
from tests.support.command_line import refusal, result
from tests.support.paths import ROOT

NOT_MEASURES = {"runs", "seeds", "dialect", "agents", "community", "question", "run"}


@pytest.fixture
def read(monkeypatch):
    """The sections that `analyze` would write, by title."""
    monkeypatch.setattr(pipeline, "publish", lambda *arguments: arguments[-1])
    return lambda *given, **options: {each.title: each for each in analyze(*given, **options)}


def blocks(section, kind):
    return [block for block in section.blocks if isinstance(block, kind)]


def settings(sections):
    return dict(blocks(sections["Settings"], Table)[-1].rows.to_numpy())


def assert_explained(sections):
    for section in sections.values():
        for table in blocks(section, Table):
            numbers = [c.measure for c in cells.columns(table, section.measures) if c.is_number]
            assert all(each.meaning or each.unit or each.name in NOT_MEASURES for each in numbers)


def test_the_pages_commands_repeat_the_run(simulate, read, tmp_path):
    society = {"communities": 2, "mixing_schedule": {5: 0.5}}
    run = simulate("game.prior=[warm, cool]", "optimizer.half_life=none", society=society, seed=7)
    sections = read(run.folder.location, dialect=0.6, prior="uniform")
    assert settings(sections)["seed"] == "7"
    *repeats, again = blocks(sections["Settings"], Command)
    assert again.arguments[-4:] == ["--prior", "uniform", "--dialect", 0.6]
    assert len(repeats) == 2
    for number, command in enumerate(repeats):
        out = tmp_path / f"again{number}"
        result(*command.arguments[1:], "--workers", 0, "--device", "cpu", "--out", out)
        pd.testing.assert_frame_equal(Run(out).table("lexicon"), run.table("lexicon"))


def test_contact_is_marked_and_each_communitys_needs_are_named(simulate, read):
    run = simulate("game.prior=[warm, cool]", "society.contact=13")
    sections = read(run.folder.location, prior="uniform")
    assert "isolated until round 13" in sections["In short"].blocks[0]
    communities, slider, _ = sections["Color maps"].blocks
    assert communities.rows.hues_most_needed.tolist() == [
        "red, yellow-red, yellow",
        "blue-green, blue, purple-blue",
    ]
    assert slider.data["languages"][1]["name"] == "run0, community 1 (cool)"
    assert slider.data["languages"][1]["rounds"] == [0, 10, 13, 20]
    for axes in sections["Learning and change"].blocks[0].draw().axes:
        assert axes.lines[-1].get_xdata() == [13, 13]


def test_each_dialect_has_its_speakers_map_and_rewards(isolated, read):
    section = read(isolated)["Dialects and society"]
    rows = blocks(section, Table)[-1].rows
    assert rows.speakers.tolist() == ["0 to 4", "5 to 9"]
    first = Run(isolated).table("matches", run=0).query("speaker != listener")
    inside = first.query("speaker < 5 and listener < 5").reward.mean()
    across = first.query("speaker // 5 != listener // 5").reward.mean()
    assert (rows.reward_within[0], rows.reward_with_others[0]) == pytest.approx((inside, across))
    assert len(blocks(section, Plot)[-1].draw().axes) == 2


def test_human_languages_are_named_and_every_measure_is_explained(isolated, read, shared_data):
    sections = read(isolated, wcs=shared_data / "wcs")
    nearest = sections["Likeness to human languages"].blocks[0].rows
    assert nearest[["nearest_name", "epsilon", "nearest_human_epsilon"]].notna().all(axis=None)
    assert nearest.nearest_name[nearest.nearest_rand.idxmax()] in sections["In short"].blocks[0]
    assert_explained(sections)


def test_guess_who_states_what_was_held_out(simulate, read):
    run = simulate(game={"name": "guess-who", "portraits": "pool"}, population=1, rounds=10)
    sections = read(run.folder.location)
    held_out = len(run.inputs["images"]) // 5
    assert settings(sections)["game.held_out"] == f"{held_out} (automatic)"
    assert "held_out_reward" in sections["Learning and change"].blocks[0].measures
    assert_explained(sections)


def test_a_users_sections_are_used_only_when_named(simulate, read, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    folder = simulate(game="attributes:AttributeGame", population=2).folder.location
    assert "Ambiguity" not in read(folder)
    sections = read(folder, sections="attribute_sections")
    assert blocks(sections["Ambiguity"], Plot)[0].draw().axes[0].patches
    assert {"topsim", "posdis"} <= {*sections["Learning and change"].blocks[0].measures}
    assert_explained(sections)
    assert "cannot load the sections" in refusal("analyze", folder, "--sections", "missing")
    assert "function `sections`" in refusal("analyze", folder, "--sections", "attributes")


def test_a_users_measures_reach_the_summary(isolated, tmp_path):
    folder = shutil.copytree(isolated, tmp_path / "run", ignore=shutil.ignore_patterns("analysis"))
    for part in (folder / "metrics").iterdir():
        logged = pd.read_parquet(part)
        logged.assign(own=logged["round"] + logged.run, note="text").to_parquet(part)
    module = ModuleType("mine")
    module.sections = lambda histories, tables: [Section("Mine", [])]
    module.tables = lambda histories, references: {
        "runs": pd.DataFrame(histories[0].source.keys(np.arange(2)) | {"late": [1, 3]})
    }
    tables = measure(folder, sections=module)
    assert (tables["summary"].own[0], tables["summary"].late[0]) == (400.5, 2)
    assert (tables["curves"].own == tables["curves"]["round"] + 0.5).all()


def test_numbers_are_written_as_a_reader_would():
    rows = pd.DataFrame({"terms": [82.0], "shared_terms": [9.26], "agreement": [1.0], "p": [2e-5]})
    texts = [column.cells[0].value for column in cells.columns(Table("", rows), {})]
    assert texts == ["82", "9.3", "1.000", "2e-05"]
    assert (shown(82.0), spans([9, 0, 1, 2, 7])) == ("82", "0 to 2, 7 and 9")
