"""The LSTM, its sweep and its reproduction."""

import signal
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from emcomm.experiment.errors import EmcommError, Interrupted
from emcomm.tasks import wsd
from emcomm.tasks.wsd.blstm import Disturbance
from emcomm.tasks.wsd.lstm_training import Trainer, held_out
from emcomm.tasks.wsd.senseval import FILES
from emcomm.tasks.wsd.settings import LstmSettings
from emcomm.tasks.wsd.training import training_instances
from emcomm.tasks.wsd.windows import windows
from tests.support.command_line import refusal, result
from tests.support.sense_examples import examples, write_csv, write_vectors

SMALL = {"context": 3, "units": 8, "hidden": 16, "batch": 20, "epochs": 6, "final_epochs": 2}
SMALL |= {"learning_rate": 0.02, "dropout": 0.1}


@pytest.fixture
def train(tmp_path):
    def run(name, instances=None, device="cpu", preset=None, **changes):
        options = {"vectors": write_vectors(tmp_path / "v.txt"), "device": device, "preset": preset}
        instances, lstm = instances or examples(200), SMALL | changes
        return wsd.train(instances, tmp_path / name, lstm=lstm, progress=False, **options)

    return run


def accuracy(model, instances):
    return np.mean([each.sense in each.instance.labels for each in model.predict(instances)])


def test_each_side_is_read_towards_the_target_which_is_hidden():
    seen = windows([wsd.Instance("1", "x", "One two, 3.5 ", "target", " is n't")], 4)
    left, right = np.array(seen.words)[seen.sides[:, 0]].tolist()
    assert (left, right) == (["one", "two", ",", "0"], ["", "t", "'", "isn"])


def test_vectors_carry_a_sense_over_to_words_that_training_lacks(train):
    synonyms = examples(100, seed=1, cues=slice(3, 4))
    with_vectors, without = train("with"), train("without", pretrained=False)
    assert accuracy(without, examples(100, seed=1)) > 0.9
    assert accuracy(with_vectors, synonyms) > 0.9 > 0.7 > accuracy(without, synonyms)


def test_shuffling_loses_what_only_word_order_tells(train):
    lefts = {"first": "money water ", "second": "water money "}
    pairs = [wsd.Instance(str(n), "x", lefts[s], "x", "", (s,)) for n in range(50) for s in lefts]
    ordered, shuffled = (train(str(s), pairs, shuffle_words=s) for s in (False, True))
    assert ordered.predict(pairs[:1])[0].probabilities["first"] > 0.95
    assert 0.3 < shuffled.predict(pairs[:1])[0].probabilities["first"] < 0.7


def test_dropword_noise_and_dropout_have_their_stated_sizes():
    def disturbed(**changes):
        quiet = {"dropword": 0, "noise": 0, "dropout": 0, "context": 10, "batch": 500}
        random, spread = torch.Generator().manual_seed(0), torch.tensor([1.0, 5.0])
        noisy = Disturbance(LstmSettings(**quiet | changes), spread, torch.float32, random)
        return noisy.embeddings(torch.ones(10_000, 2), torch.full((2,), 7.0))

    assert (disturbed(dropword=0.1) == 7).all(1).float().mean() == pytest.approx(0.1, abs=0.01)
    assert disturbed(noise=0.2).std(0).tolist() == pytest.approx([0.2, 1.0], rel=0.05)
    assert disturbed(dropout=0.5).unique().tolist() == [0, 2]
    assert disturbed(dropout=0.5).mean() == pytest.approx(1, abs=0.03)


def test_the_paper_s_preset_learns_from_its_own_labels(train):
    (one,) = examples(1)
    given = [replace(one, labels=("a", "b", "P")), replace(one, labels=("U",))]
    assert [each.labels for each in training_instances(given, "last")] == [("b",)]
    sizes = {"dimensions": 8, "units": 32, "hidden": 64, "batch": 50, "final_epochs": 6}
    model = train("paper", preset="paper", learning_rate=2.0, epochs=25, **sizes)
    assert accuracy(model, examples(100, seed=1)) > 0.9
    assert (model.summary["epochs"], model.summary["validated_on"]) == (25, 0)


def test_training_stops_early_and_then_uses_every_instance(train):
    model = train("early", epochs=100, patience=2)
    log = model.table("metrics")
    assert len(log) == model.summary["epochs"] == model.summary["best_epoch"] + 2 + 2 < 20
    assert log.accuracy.max() == model.summary["validation_accuracy"]
    assert log.accuracy[-2:].isna().all()


def test_calibration_tempers_a_model_that_has_learnt_noise(train):
    draw = np.random.default_rng(0)
    noise = [replace(each, labels=(draw.choice(["a", "b"]).item(),)) for each in examples(200)]
    model = train("noise", noise, validation=0.5, learning_rate=0.1, final_epochs=0)
    assert np.mean([p.probabilities[p.sense] for p in model.predict(examples(50, 1))]) < 0.62


def test_a_lemma_s_only_instance_is_never_held_out():
    held = held_out(np.array([1] + [0] * 100), 0.5, seed=0)
    assert (held[0], held.sum()) == (False, 50)


@pytest.mark.parametrize(("stop", "changes"), [(2, {}), (7, {"optimizer": "sgd", "pretrained": 0})])
def test_a_resumed_training_equals_an_unbroken_one(train, tmp_path, monkeypatch, stop, changes):
    whole, advance = train("whole", **changes), Trainer.advance

    def interrupted(trainer):
        if trainer.progress.epoch == stop - 1:
            signal.raise_signal(signal.SIGINT)
        return advance(trainer)

    monkeypatch.setattr(Trainer, "advance", interrupted)
    with pytest.raises(Interrupted, match=f"epoch {stop}"):
        train("broken", **changes)
    with pytest.raises(EmcommError, match="not trained to the end"):
        wsd.Model(tmp_path / "broken")
    resumed = train("broken", **changes)
    assert resumed.summary["resumed_from"] == stop
    assert resumed.predict(examples(8)) == whole.predict(examples(8))
    pd.testing.assert_frame_equal(resumed.table("metrics"), whole.table("metrics"))


def test_vectors_of_another_language_are_refused(train):
    with pytest.raises(EmcommError, match="none of the training words"):
        train("foreign", [wsd.Instance("1", "банк", "это ", "банк", "", ("1",))])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_model_from_the_gpu_answers_the_same_on_the_cpu(train, tmp_path):
    on_gpu, test = train("gpu", device="cuda"), examples(100, seed=1)
    assert accuracy(on_gpu, test) > 0.9
    on_cpu = wsd.Model(tmp_path / "gpu", device="cpu")
    for here, there in zip(on_cpu.predict(test), on_gpu.predict(test), strict=True):
        assert here.probabilities == pytest.approx(there.probabilities, abs=0.01)


def test_the_sweep_preset_ranks_by_validation_accuracy(tmp_path):
    data, vectors = write_csv(tmp_path / "a.csv", examples(100)), write_vectors(tmp_path / "v")
    changes = [f"--set=lstm.{name}={value}" for name, value in (SMALL | {"epochs": 3}).items()]
    command = "sweep", "wsd", "--data", data, "--workers", 0, "--out", tmp_path / "sweep"
    found = result(*command, *changes, f"--set=vectors={vectors}")
    assert found["trials"] == 3
    assert found["best"]["accuracy"] > 0.9
    again = "wsd", "train", data, "--config", found["best_config"], "--out", tmp_path / "best"
    assert result(*again)["method"] == "lstm"


def test_the_reproduction_scores_every_system(tmp_path):
    def xml(instances, answers):
        return "".join(
            f'<lexelt item="{i.lemma}"><instance id="{i.id}">'
            + f'<answer senseid="{i.labels[0]}"/>' * answers
            + f"<context>{i.left}<head>{i.target}</head>{i.right}</context></instance></lexelt>"
            for i in instances
        )

    command = "reproduce", "wsd", "--quick", "--data", tmp_path, "--out", tmp_path / "out"
    assert "give --data" in refusal(*command)
    test = examples(20, seed=1)
    key = "\n".join(f"{i.lemma} {i.id} {i.labels[0]}" for i in test)
    texts = xml(examples(40), True), xml(test, False), key, "river 2 finance"
    for name, text in zip(FILES["senseval3"], texts, strict=True):
        (tmp_path / name).write_text(text)
    found = {row["system"]: row for row in result(*command)["results"]}
    assert (found["mfs"]["fine"], found["mfs"]["coarse"]) == (50, 75)
    assert found["collocations"]["fine"] > 75
    assert found["no-vectors"]["published"] == 59.0
