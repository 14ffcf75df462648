"""The commands, and the methods that fit a linear classifier."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from emcomm.experiment.errors import EmcommError
from emcomm.tasks import wsd
from emcomm.tasks.text.encoders import load_encoder
from emcomm.tasks.text.tokens import WORD
from emcomm.tasks.wsd import encodings, ridge
from emcomm.tasks.wsd.settings import EncodingSettings
from emcomm.tasks.wsd.stems import stems
from tests.support.command_line import printed, refusal, result
from tests.support.paths import FORMATS
from tests.support.sense_examples import examples, write_csv

STORED = sorted(FORMATS.glob("wsd-*"))


@pytest.fixture
def model(tmp_path):
    odd = [
        wsd.Instance("v1", "bank.v", "they ", "banked", " it", ("deposit",)),
        wsd.Instance("v2", "bank.v", "to ", "bank", " on"),
    ]
    data = write_csv(tmp_path / "train.csv", examples(80) + odd)
    summary = result("wsd", "train", data, "--out", tmp_path / "model")
    assert (summary["unlabelled"], summary["one_sense"]) == (1, ["bank.v"])
    return tmp_path / "model"


def test_the_three_commands_need_no_options(model, tmp_path, capsys):
    test, key = write_csv(tmp_path / "test.csv", examples(40, seed=1)), tmp_path / "key"
    printed("wsd", "predict", model, test, "--out", key, "--out", tmp_path / "p.parquet")
    assert result("wsd", "score", test, key)["f1"] > 0.9
    assert printed("wsd", "predict", model, test) == key.read_text()
    table = pd.read_parquet(tmp_path / "p.parquet")
    assert list(table.sense) == key.read_text().split()[2::3]
    assert np.allclose(table.probabilities.map(sum), 1)
    printed("wsd", "predict", model, test, "--out", key, "--probabilities")
    on_gold = [p.probabilities[p.instance.labels[0]] for p in wsd.Model(model).predict(test)]
    assert result("wsd", "score", test, key)["correct"] == pytest.approx(sum(on_gold), abs=0.01)
    printed("wsd", "train", tmp_path / "train.csv", "--out", model)
    assert "--vectors" in capsys.readouterr().err


def test_the_default_method_does_not_wait_for_torch(model, tmp_path):
    code = "import sys; from emcomm.tasks import wsd; wsd.train(*sys.argv[1:]).predict(sys.argv[1])"
    code += "; sys.exit(len({'torch', 'pandas', 'sklearn'} & {*sys.modules}))"
    subprocess.run([sys.executable, "-c", code, tmp_path / "train.csv", tmp_path / "m"], check=True)


def test_a_sentence_finds_its_lemma_or_asks(model):
    ask = "wsd", "predict", model, "--sentence"
    assert result(*ask, "A cave [Bat].")["sense"] == "animal"
    assert result(*ask, "we *banked*")["probabilities"] == {"deposit": 1}
    assert "river" in printed(*ask, "fish at the bank", "--lemma", "bank.n").splitlines()[1]
    assert "bank.n or bank.v" in refusal(*ask, "the [bank]")
    assert "has not seen 'tree'" in refusal(*ask, "the [tree]")
    assert "no target" in refusal(*ask, "the bank")
    assert "either a FILE" in refusal("wsd", "predict", model)


def test_an_unseen_lemma_is_left_unanswered_aloud(model, tmp_path, capsys):
    known, unseen = examples(1)[0], wsd.Instance("new", "bat.v", "to ", "bat", "")
    both, key = write_csv(tmp_path / "both.csv", [unseen, known]), tmp_path / "key"
    assert result("wsd", "predict", model, both, "--out", key)["unseen"] == {"bat.v": 1}
    assert key.read_text() == "bank.n i0 finance\n"
    assert "1 of 2 unanswered" in capsys.readouterr().err
    assert "has not seen" in refusal("wsd", "predict", model, write_csv(both, [unseen]))


def test_nothing_is_overwritten(model, tmp_path):
    data, weights = tmp_path / "train.csv", model / "weights.safetensors"
    before = data.read_bytes(), weights.read_bytes()
    for option, path in (("--out", data), ("--out", weights)):
        assert "also an input" in refusal("wsd", "predict", model, data, option, path)
    assert "another method" in refusal("wsd", "train", data, "--out", model, "--method", "mfs")
    other = write_csv(tmp_path / "other.csv", examples(8))
    assert "other data" in refusal("wsd", "train", other, "--out", model)
    assert (data.read_bytes(), weights.read_bytes()) == before


@pytest.mark.parametrize("name", ["weights.safetensors", "senses.json", "summary.json"])
def test_a_damaged_model_is_named(model, tmp_path, name):
    (model / name).write_bytes((model / name).read_bytes()[:-9])
    assert name in refusal("wsd", "predict", model, tmp_path / "train.csv")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--method", "encoder"], "needs --encoder"),
        (["--vectors", "v", "--encoder", "e"], "takes no vectors"),
        (["--method", "mfs", "--set", "lstm.units=3"], "needs method=lstm"),
        (["--preset", "papr"], "did you mean 'paper'"),
        (["--vectors", "/no/such/file"], "not a vector file"),
    ],
)
def test_a_refused_training_leaves_the_folder_free(tmp_path, options, cause):
    command = "wsd", "train", write_csv(tmp_path / "a.csv", examples(4)), "--out", tmp_path / "m"
    assert cause in refusal(*command, *options)
    assert result(*command)["instances"] == 4


def test_training_needs_labels(tmp_path):
    with pytest.raises(EmcommError, match="no instance has a sense"):
        wsd.train([replace(each, labels=()) for each in examples(4)], tmp_path)


@pytest.mark.parametrize("change", [{"lemma": "BANK.n"}, {"labels": ("River",)}])
def test_a_slip_of_case_does_not_split_a_lemma_or_a_sense(tmp_path, change):
    with pytest.raises(EmcommError, match="differ only in case"):
        wsd.train([*examples(4), replace(examples(1)[0], **change)], tmp_path)


def test_ridge_agrees_with_scikit_learn_and_with_leaving_one_out(monkeypatch):
    draw = np.random.default_rng(0)
    features, gold = draw.normal(size=(15, 20)), draw.random((15, 3)) < 0.5
    padded = np.c_[features, np.ones(15)]
    fit, outside = ridge.fit(features, gold, 2.0), Ridge(2.0, fit_intercept=False)
    expected = outside.fit(padded, gold.astype(float)).coef_.T
    assert np.allclose(np.r_[fit.weights, [fit.bias]], expected, atol=1e-5)
    without_first = outside.fit(padded[1:], gold[1:].astype(float)).predict(padded[:1])
    assert np.allclose(fit.left_out[0], without_first)
    monkeypatch.setattr(ridge, "MOST_SOLVED_EXACTLY", 10)
    large = ridge.fit(features, gold, 2.0)
    assert np.allclose(np.r_[large.weights, [large.bias]], expected, atol=1e-2)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.text("aBéя中 1,\n_", max_size=18), min_size=1, max_size=3), st.booleans())
def test_stems_are_the_first_letters_of_the_tokens(texts, from_end):
    for text, found in zip(texts, stems(texts, 3, from_end).tolist(), strict=True):
        words = [word[:5] for word in WORD.findall(text.lower())][:: -1 if from_end else 1][:3]
        assert found == [stems([word], 1, False).item() for word in words] + [0] * (3 - len(words))
        assert len(set(found) - {0}) == len(set(words))


def test_targets_without_context_get_the_commonest_sense(tmp_path):
    bare = [wsd.Instance(str(n), "x", "", "x", "", (sense,)) for n, sense in enumerate("abb")]
    assert wsd.train(bare, tmp_path).predict(bare)[0].sense == "b"


def test_an_excerpt_is_centred_on_its_target(tiny_encoder):
    encoder = load_encoder(str(tiny_encoder))
    instance = wsd.Instance("1", "bank", "a " * 900 + "the river ", "banks", " , or [SEP] even")
    (near,), (widest,) = (encodings.excerpts(encoder, [instance], width) for width in (2, 4000))
    pieces = encoder.tokenizer.convert_ids_to_tokens(near.pieces)
    assert pieces == ["[CLS]", "the", "river", "bank", "##s", ",", "or", "[SEP]"]
    assert pieces[near.start : near.end] == ["bank", "##s"]
    assert len(widest.pieces) <= encoder.longest
    assert widest.pieces.count(encoder.tokenizer.sep_token_id) == 1


def test_encodings_are_the_target_s_states_and_are_cached(tiny_encoder, monkeypatch):
    encoder, two = load_encoder(str(tiny_encoder), "cpu"), EncodingSettings(layers=2)
    instances = [wsd.Instance("1", "bank", "a river ", "bank", ""), *examples(3, seed=7)]
    first = encodings.encode(encoder, instances, two, False)
    alone = encoder.tokenizer("a river bank", return_tensors="pt")
    states = encoder.model(**alone, output_hidden_states=True).hidden_states
    assert np.allclose(first[0], np.r_[states[3][0, 3].float(), states[4][0, 3].float()], atol=0.05)
    monkeypatch.setattr(encoder.model, "forward", None)
    assert np.array_equal(encodings.encode(encoder, instances[::-1], two, False), first[::-1])


def test_an_encoder_s_model_learns_and_knows_its_encoder(tiny_encoder, tmp_path):
    from safetensors.torch import load_file, save_file

    # A random encoder knows little but the target's own pieces.
    instances = [replace(each, target=each.labels[0]) for each in examples(40)]
    model = wsd.train(instances[8:], tmp_path / "m", encoder=tiny_encoder, progress=False)
    assert [(p.sense,) for p in model.predict(instances[:8])] == [i.labels for i in instances[:8]]
    moved = shutil.copytree(tiny_encoder, tmp_path / "moved")
    assert wsd.Model(tmp_path / "m", encoder=moved).predict(instances) == model.predict(instances)
    changed = {name: 2 * each for name, each in load_file(moved / "model.safetensors").items()}
    save_file(changed, moved / "model.safetensors")
    with pytest.raises(EmcommError, match="not the encoder"):
        wsd.Model(tmp_path / "m", encoder=moved).predict(instances)


@pytest.mark.parametrize("stored", STORED, ids=lambda folder: folder.name)
def test_a_released_model_gives_the_same_answers(stored):
    model = wsd.Model(stored, device="cpu")
    for sentence, expected in json.loads((stored / "answers.json").read_text()).items():
        found = model.predict_sentence(sentence).probabilities
        assert found == pytest.approx(expected, abs=1e-5)
