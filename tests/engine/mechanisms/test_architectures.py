"""Communities with different networks."""

import pytest

from emcomm.engine import crossplay, load, resume, vote
from emcomm.engine.settings import resolve
from emcomm.experiment.errors import EmcommError
from tests.support.runs import assert_same_run

TWO = "society.communities=2", "society.mixing=0.5"
ISOLATED = "society.communities=2", "society.mixing=0"


def weights(run, agent):
    own = load(run).agent(agent)
    return {(r, name): w for r in ("speaker", "listener") for name, w in own.weights(r).items()}


def test_isolated_communities_learn_as_they_would_if_all_had_their_networks(simulate):
    mixed = simulate(*ISOLATED, "architectures.1.hidden=5")
    for agent, hidden in ((1, 20), (4, 5)):
        ours, theirs = (
            weights(mixed, agent),
            weights(simulate(*ISOLATED, game={"hidden": hidden}), agent),
        )
        assert ours["speaker", "hidden"].shape[1] == hidden
        assert all(ours[key].equal(theirs[key]) for key in theirs)
    again = simulate(
        *ISOLATED, "architectures.1.hidden=5", init={"run": str(mixed.folder)}, rounds=0
    )
    assert again.table("lexicon").word.equals(mixed.table("lexicon", round=20).word)
    with pytest.raises(EmcommError, match="give this run the same communities and architectures"):
        simulate(init={"run": str(mixed.folder)})


def test_messages_and_gradients_cross_between_architectures_as_within_one(simulate):
    """Stating the listener's width makes a second architecture that equals the first."""
    signal = "game=signal", "game.hidden=8", "game.estimator=gumbel", "exam_games=1", *TWO
    apart = simulate(*signal, "architectures.1.listener_hidden=8", rounds=4)
    assert_same_run(
        apart, simulate(*signal, rounds=4), ["metrics", "lexicon", "interactions", "matches"]
    )


def test_narrow_and_wide_agents_come_to_share_a_language(simulate):
    other = "architectures.1.hidden=8", "architectures.1.activation=relu"
    run = simulate(*TWO, *other, rounds=250, seeds=2)
    summary, matches = run.summary, run.table("matches")
    with_others = matches[matches.speaker != matches.listener].reward.mean()
    assert crossplay(run)["reward_within"] == pytest.approx(with_others)
    assert vote(run)["reward"] == pytest.approx(matches.reward.mean())
    assert summary["agreement_between"] > 0.7
    assert summary["reward"] > 0.45


def test_cells_differ_and_the_run_resumes(simulate):
    own = "game=signal", "game.hidden=8", "exam_games=1", "architectures.0.cell=rnn", *TWO
    longer = resume(simulate(*own, rounds=10).folder.location, rounds=12, progress=False)
    assert_same_run(longer, simulate(*own, rounds=12))
    sizes = [sum(w.numel() for w in weights(longer, agent).values()) for agent in (0, 5)]
    assert sizes[0] < sizes[1]


def test_communities_start_from_runs_of_their_own_widths(simulate):
    runs = [simulate(game={"hidden": hidden}, population=3, rounds=2) for hidden in (20, 5)]
    init = {"run": [run.folder.location for run in runs]}
    met = simulate(*TWO, "architectures.1.hidden=5", init=init, rounds=0)
    for agent, source in ((0, runs[0]), (3, runs[1])):
        key = "listener", "output"
        assert weights(met, agent)[key].equal(weights(source, 0)[key])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({1: {"words": 3}}, r"architectures\.1\.words: all communities must share it"),
        ({1: {"channel": "noisy"}}, r"architectures\.1\.channel: all communities must share it"),
        ({1: {"hiden": 3}}, "no setting 'hiden'.*hidden"),
        ({1: {"hidden": 0}}, r"in architectures\.1, hidden should be"),
        ({2: {"hidden": 3}}, "needs society.communities=3 or more"),
    ],
)
def test_changes_to_anything_but_networks_are_refused(changes, message):
    with pytest.raises(EmcommError, match=message):
        resolve({"society.communities": 2, "architectures": changes})
