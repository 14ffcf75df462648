"""Games whose agents are ordinary modules keep the engine's promises."""

import dataclasses

import numpy as np
import pytest
import torch
from torch import nn
from torch.distributions import Categorical
from torch.nn import functional

from emcomm.engine import resume
from emcomm.engine.contract import CHECKS, check_game
from emcomm.engine.dialogue import Opponent
from emcomm.experiment.errors import EmcommError
from emcomm.populations.module_game import ModuleGame
from emcomm.populations.modules import copies
from emcomm.populations.stack import Parameter
from emcomm.tasks.color.game import ColorGame
from tests.support.modules import draws
from tests.support.paths import ROOT
from tests.support.runs import assert_same_run, state, worker

pytestmark = pytest.mark.filterwarnings("ignore:There is a performance drop")
WORDS, LENGTH = 5, 2


class Sender(nn.Module):
    def __init__(self, inputs=6):
        super().__init__()
        hidden = nn.Linear(inputs, 11), nn.BatchNorm1d(11), nn.Sigmoid(), nn.Dropout(0.1)
        self.layers = nn.Sequential(*hidden, nn.Linear(11, LENGTH * WORDS))

    def forward(self, objects):
        logits = self.layers(objects.flatten(1)).view(-1, LENGTH, WORDS)
        return Categorical(logits=logits).sample(), logits


class Receiver(nn.Module):
    """Packs its messages, as EGG's does, so it is run one pair at a time."""

    def __init__(self, outputs=9):
        super().__init__()
        self.embed, self.gru = nn.Embedding(WORDS, 4), nn.GRU(4, 7)
        self.guess = nn.Linear(7, outputs)

    def forward(self, message):
        lengths = ((message != 0).sum(1) + 1).clamp(max=LENGTH)
        packed = nn.utils.rnn.pack_padded_sequence(self.embed(message), lengths.cpu(), True, False)
        return self.guess(self.gru(packed)[1][0])


class Naming(ModuleGame):
    presets = {"default": {"game": {"batch": 7}, "exam_games": 1, "panel": 2}}  # noqa: RUF012
    objects = torch.cartesian_prod(torch.arange(3), torch.arange(3))
    speaker, listener, eos = Sender, Receiver, 0

    def loss(self, target, scores, message, logits):
        error = functional.cross_entropy(scores, target, reduction="none")
        return error + error.detach() * Categorical(logits=logits).log_prob(message).sum(1)


class Relaxed(Sender):
    def forward(self, objects):
        logits = super().forward(objects)[1]
        return functional.gumbel_softmax(logits), logits


class Pointer(nn.Module):
    def __init__(self):
        super().__init__()
        self.hear = nn.Linear(LENGTH * WORDS, 6)

    def forward(self, message, candidates):
        return torch.einsum("gf,gcf->gc", self.hear(message.flatten(1)), candidates.flatten(2))


class Pointing(ModuleGame):
    presets = {"default": {"optimizer": {"learning_rate": 0.03}, "exam_games": 1000}}  # noqa: RUF012
    speaker, listener, candidates = Relaxed, Pointer, 3

    def __init__(self, settings, inputs, device):
        self.retina = nn.Linear(10, 6).requires_grad_(False)
        self.objects = functional.normalize(self.retina(torch.eye(10))).view(10, 2, 3)
        super().__init__(settings, inputs, device)

    def loss(self, target, scores, message, logits):
        return functional.cross_entropy(scores, target)


class Mixed(ColorGame):
    """A named module beside parameters."""

    def __init__(self, settings, inputs, device):
        super().__init__(settings, inputs, device)
        own = {"eye": lambda: nn.Linear(3, 3), "gain": Parameter((1, 1), 0.0)}
        self.networks["speaker"] |= own

    def play(self, speaker, listener):
        seen = speaker.module("eye")(self.seen(speaker.deal).mT).mT * (1 + speaker.weights["gain"])
        changed = dataclasses.replace(speaker, deal=speaker.deal._replace(seen=seen))
        return super().play(changed, listener)


def named(game):
    return f"{__name__}:{game.__name__}"


@pytest.mark.parametrize("game", [Naming, Pointing, Mixed])
def test_they_keep_the_contract(game):
    assert check_game(named(game)) == CHECKS


def test_the_example_learns(simulate, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    run = simulate(game="lstm_agents:Reconstruction", population=1, rounds=300, log_every=300)
    assert run.summary["reward"] > 0.12  # chance is 1 in 64
    assert run.summary["topsim"] > 0.2
    assert "held_out_reward" in run.summary


def test_held_out_objects_are_only_examined():
    class Holding(Naming):
        held_out = 0.3

    game = Holding(worker(f"game={named(Naming)}").shard.settings.game, {}, torch.device("cpu"))
    trained = game.deal(draws([1]), 500).stimulus.unique().tolist()
    (examined,) = game.exam(draws([1]), "held_out_reward", 200)
    assert len(trained) == 6
    assert sorted(trained + examined.stimulus[0].tolist()) == list(range(9))


def test_gradients_cross_a_relaxed_message(simulate):
    run = simulate(game=named(Pointing), population=1, rounds=150, log_every=150)
    assert run.summary["reward"] > 0.75  # chance is a third


GENERATIONS = {"lifespan": 4, "lifetimes": "generations", "lessons": 2, "bottleneck": 5}


@pytest.mark.parametrize("society", [{"lifespan": 5, "participation": 0.6}, GENERATIONS])
def test_resuming_and_stacking_change_no_bit(simulate, society):
    common = {"game": named(Naming), "population": 3, "society": society, "snapshot_every": 5}
    unbroken, short = simulate(**common, rounds=10), simulate(**common, rounds=5)
    assert_same_run(resume(short.folder.location, rounds=10, progress=False), unbroken)
    alone, stacked = state(unbroken), state(simulate(**common, rounds=10, seeds=2))
    for key, array in alone.items():
        np.testing.assert_array_equal(stacked[key][:3], array, key)
    assert alone["speaker.layers.1.num_batches_tracked.weight"].dtype == np.int64


def test_two_actors_and_rllib_train_as_one_process_does(simulate):
    common = {"game": named(Naming), "population": 3, "rounds": 6}
    alone = simulate(**common)
    assert_same_run(simulate(**common, workers=2, trainer="rllib"), alone)


def test_exams_change_no_buffer_and_each_step_counts_once():
    one = worker(f"game={named(Naming)}", "population=3", "log_every=1")
    for round in range(4):
        one.advance(round)
    assert one.export(0, 3)["speaker.layers.1.num_batches_tracked.weight"].tolist() == [3, 3, 3]


class Silent:
    def see(self, deal):
        self.heard = []

    def hear(self, turn, move):
        self.heard.append(move)

    def move(self, turn):
        return 0


def test_a_person_and_the_agents_own_module_hear_what_the_lexicon_says(simulate):
    run = simulate(game=named(Naming), population=2, rounds=10)
    said = [list(symbols) for symbols in run.table("lexicon", round=10, agent=1).symbols]
    opponent, person = Opponent(run.folder.location, seat=1), Silent()
    target = opponent.play(person, "listener", seed=0).target
    assert person.heard == said[target]
    sender = opponent.game.architectures["speaker"].module(opponent.weights["speaker"])
    assert type(sender) is Sender
    first_symbols = sender(opponent.game.features.T)[1][:, 0].argmax(1)
    assert first_symbols.tolist() == [symbols[0] for symbols in said]


def test_activations_grow_with_the_module():
    class Wide(Pointing):
        def listener(self):
            pointer = Pointer()
            wide = nn.Linear(LENGTH * WORDS, 5000), nn.ReLU(), nn.Linear(5000, 6)
            pointer.hear = nn.Sequential(*wide)
            return pointer

    settings = worker(f"game={named(Pointing)}").shard.settings.game
    narrow, wide = (
        game(settings, {}, torch.device("cpu")).activations for game in (Pointing, Wide)
    )
    assert 30 < narrow < 300
    assert wide - narrow == pytest.approx(5000, rel=0.1)


class Forgetful(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = Receiver()
        self.register_buffer("calls", torch.zeros(()), persistent=False)

    def forward(self, message):
        self.calls += 1
        return self.inner(message)


@pytest.mark.parametrize(
    ("changes", "line"),
    [
        ({"listener": lambda _: Receiver(8)}, r"shape \[games=16, objects=9\], not \[16, 8\]"),
        (
            {"speaker": lambda _: Sender(5)},
            r"test_module_games.py:\d+: mat1 and mat2.*2x6 and 5x11",
        ),
        ({"speaker": lambda _: nn.Linear(6, 5)}, r"must return `message, logits`"),
        ({"speaker": Sender()}, r"such as `lambda: Sender\(...\)`"),
        ({"speaker": nn.Linear}, "cannot build the speaker's network.*in_features"),
        ({"speaker": lambda _: nn.LazyLinear(3)}, "lazy layer"),
        ({"listener": Forgetful}, "changes calls, which all agents share"),
        ({"critics": [nn.Linear(1, 1)]}, r"Faulty.critics\[0\] has trainable.*declare it in"),
        ({"objects": [[0, 1], [0, 1]]}, "no two may be alike"),
        ({"held_out": 0.2, "candidates": 3}, "2 held-out objects, and a game needs 3"),
        ({"loss": lambda *_: 0.0}, "the loss"),
    ],
)
def test_a_fault_gets_one_line(simulate, monkeypatch, changes, line):
    monkeypatch.setitem(globals(), "Faulty", type("Faulty", (Naming,), changes))
    with pytest.raises(EmcommError, match=line):
        simulate(game=f"{__name__}:Faulty")


def test_a_module_is_called_by_its_name():
    weights = worker(f"game={named(Mixed)}").shard.stacks["speaker"].take(slice(0, 2))
    assert copies(weights, "eye").forward(input=torch.ones(1, 4, 3)).shape == (2, 4, 3)
    with pytest.raises(EmcommError, match="no module 'ear'; it has 'eye'"):
        copies(weights, "ear")(torch.ones(2, 4, 3))
    with pytest.raises(EmcommError, match=r"shape \[pairs, ...\], not \[4, 3\]"):
        copies(weights, "eye")(torch.ones(4, 3))
