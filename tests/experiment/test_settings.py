import runpy

import pytest

from emcomm.cli.settings import resolved
from emcomm.engine.settings import resolve
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.settings import describe, read_assignments, read_config
from emcomm.experiment.user_files import decode
from emcomm.tasks.registry import TASKS
from tests.support.command_line import result
from tests.support.paths import ROOT


def test_later_sources_win(simulate, tmp_path):
    config = tmp_path / "study.toml"
    config.write_text('preset = "paper2"\nseed = 1\nrounds = 9\n[game]\nwords = 4\nhidden = 5\n')
    run = simulate("game.words=3", "seed=2", config=config, seed=3, rounds=0)
    game = run.settings["game"]
    assert (run.settings["seed"], game["words"], game["hidden"], game["embedding"]) == (
        3,
        3,
        5,
        True,
    )


@pytest.mark.parametrize("order", [1, -1])
def test_a_games_name_and_its_settings_combine(order):
    game = resolve(read_assignments(["game=guess-who", "game.words=3"][::order]))[0].game
    assert (game.name, game.words) == ("guess-who", 3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.toml", "# Kågebäck\r\nPopulation = 7\r\n[optimizer]\r\nlearning-rate = 1e-2\r\n"),
        ("a.YAML", "# Kågebäck\n\npopulation: 7\ngame: color\noptimizer.learning_rate: 1e-2\n"),
    ],
)
def test_files_as_people_save_them(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))
    settings, _ = resolve(read_config(tmp_path / name))
    assert (settings.population, settings.optimizer.learning_rate) == (7, 0.01)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seed: 1\nseed: 2\n", "repeated"),
        ("a: &a [1]\nb: *a\n", "aliases"),
        ("- 1\n", "expected settings"),
        ("seed: [\n", "line 2"),
        ("a: " + "[" * 5000, "nested more"),
        ("seed: !!python/object/apply:os.getpid []\n", "constructor"),
    ],
)
def test_bad_files_name_their_fault(tmp_path, text, cause):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(EmcommError, match=f"bad.yaml: .*{cause}"):
        read_config(tmp_path / "bad.yaml")


@pytest.mark.parametrize(
    ("assignments", "message"),
    [
        ("game.wrods=3", "unknown setting 'game.wrods'; did you mean 'game.words'"),
        ("words=3", "did you mean 'game.words'"),
        ("socety.mixing=0", "did you mean 'society.mixing'"),
        ("preset=papr1", "did you mean 'paper1'"),
        ("game=colour", "did you mean 'color'"),
        ("game=no_such_module:Game", "cannot load the game"),
        ("game.words=0", "game.words should be greater than or equal to 1"),
        ("game.perception_noise=nan", "finite"),
        ("game.channel=radio", "'noisy', 'symbolic' or 'gumbel'"),
        ("society=ring", "society should be a group of settings"),
        ("population", "expected KEY=VALUE"),
        ("population=2 workers=3", "more than there are agents"),
        ("population=3 society.communities=2", "needs a population of 4"),
        ("society.topology=ring society.mixing=0.3", "needs society.topology=communities"),
        ("society.talkativeness_spread=0.5", "participation below 1"),
    ],
)
def test_impossible_settings_get_one_line(assignments, message):
    with pytest.raises(EmcommError, match=message) as raised:
        resolve(read_assignments(assignments.split()))
    assert "\n" not in str(raised.value)


def test_the_reference_page_is_current():
    docs = ROOT / "docs"
    assert (docs / "settings.md").read_text() == runpy.run_path(docs / "settings.py")["page"]()


@pytest.mark.parametrize("text", ["−", "a,−0.5\n", "1,2\n" * 500 + "−3\n", "é", "ü;ß\n", "a\ufffd"])
def test_utf8_is_never_taken_for_another_encoding(text):
    assert decode(text.encode(), "file") == text


def test_choices_may_be_in_any_case():
    settings, _ = resolve({"Preset": "Paper1", "population": 5, "society.topology": "RING"})
    assert (settings.preset, settings.society.topology) == ("paper1", "ring")


@pytest.mark.parametrize("command", TASKS)
def test_every_command_lists_and_explains_its_settings(command):
    uses_seed = ["--set", "method=lstm"] if command == "wsd" else []
    assert result("settings", command, "--set", "seed=7", *uses_seed)["seed"] == 7
    assert all(meaning for _, _, meaning in describe(resolved(command)))
