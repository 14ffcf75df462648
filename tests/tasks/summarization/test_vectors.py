"""Sentence vectors: sums, the recursive auto-encoder and encoders."""

import numpy as np
import pytest
import torch

from emcomm.tasks.summarization.autoencoder import Autoencoder, Forest, train
from emcomm.tasks.summarization.sentence_vectors import embed
from emcomm.tasks.summarization.settings import AutoencoderSettings, Models
from emcomm.tasks.summarization.trees import Tree, binarise
from tests.support.command_line import refusal, result

LINES = ["The bank was on the river shore", "Money and cash in a bank loan", "Fish in the water"]
TREES = [
    Tree([0, 1, 2, 3], [(0, 1), (2, 3), (4, 5)]),
    Tree([4], []),
    Tree([2, 4, 0], [(1, 2), (0, 3)]),
]


@pytest.fixture
def vectors(tmp_path):
    rows = ["bank 1 1 0", "river 0 2 0", "shore 0 3 1", "money 2 0 0", "cash 3 0 1", "the 0 0 1"]
    (path := tmp_path / "vectors.txt").write_text("\n".join(["6 3", *rows, ""]))
    return path


@pytest.fixture
def text(tmp_path):
    (path := tmp_path / "text.txt").write_text("\n".join([*LINES, "Nothing known here at all"]))
    return path


def test_words_are_summed_or_averaged(vectors):
    sentences, models = ["Bank, river and bank!", "unknown"], Models(vectors=str(vectors))
    assert embed("sum", sentences, models).tolist() == [[2, 4, 0], [0, 0, 0]]
    assert embed("mean", sentences, models)[0] == pytest.approx([2 / 3, 4 / 3, 0])


def test_vector_methods_and_their_faults(vectors, text):
    command = ["summarize", text, "--sentences", 2, "--vectors", vectors]
    assert "mean-cosine" in result(*command)["settings"]["similarity"]
    assert len(result(*command, "--method", "multsum")["sentences"]) == 2
    text.write_text("Inga kända ord.")
    assert "no vector for any word" in refusal(*command)
    vectors.write_text("6 3\nbank 1 1 0\nriver 0")
    assert str(vectors) in refusal(*command)


def test_heads_take_their_nearest_dependents_first():
    # "the old cat sleeps here ." with no vector for the stop, and then none for "cat" either
    heads = [2, 2, 3, 3, 3, 3]
    assert binarise(heads, [5, 6, 7, 8, 9, -1]).merges == [(1, 2), (0, 5), (6, 3), (7, 4)]
    assert binarise(heads, [5, 6, -1, 8, -1, -1]) == Tree([5, 6, 8], [(0, 1), (3, 2)])
    assert binarise([0, 1], [4, 4]).merges == [(0, 1)]


def test_the_batched_autoencoder_is_the_recursive_one():
    torch.manual_seed(0)
    model = Autoencoder(torch.nn.functional.normalize(torch.randn(5, 6)))
    roots, errors = [], []

    def unfold(tree, node, vector):
        if node < len(tree.leaves):
            return [(vector - model.words[tree.leaves[node]]).square().sum()]
        parts = zip(
            tree.merges[node - len(tree.leaves)], model.unfold(vector).tanh().chunk(2), strict=True
        )
        return [error for child, part in parts for error in unfold(tree, child, part)]

    for tree in TREES:
        nodes = list(model.words[tree.leaves])
        for left, right in tree.merges:
            parent = model.merge(torch.cat([nodes[left], nodes[right]])).tanh()
            nodes.append(parent / parent.norm())
            errors += unfold(tree, len(nodes) - 1, nodes[-1])
        roots.append(nodes[-1])
    forest = Forest(TREES)
    torch.testing.assert_close(model.encode(forest)[forest.roots], torch.stack(roots))
    torch.testing.assert_close(model.loss(forest), torch.stack(errors).mean())
    losses = list(train(model, TREES, AutoencoderSettings(steps=120, learning_rate=0.03)))
    assert losses[-1] < losses[0] / 10


def test_the_autoencoder_runs_on_a_spacy_parser(vectors, text, tmp_path):
    import spacy

    pipeline = spacy.blank("en")
    pipeline.to_disk(tmp_path / "blank")
    pipeline.add_pipe("parser").add_label("dep")
    pipeline.initialize()
    pipeline.to_disk(tmp_path / "parser")
    models = Models(vectors=str(vectors), parser=str(tmp_path / "parser"), rae={"steps": 3})
    roots = embed("rae", ["river bank", "bank river", "unknown", "river bank"], models)
    assert np.linalg.norm(roots, axis=1) == pytest.approx([1, 1, 0, 1])
    assert roots[0] == pytest.approx(roots[3], abs=1e-6)
    assert roots[0] != pytest.approx(roots[1], abs=1e-3)
    command = ["summarize", text, "--vectors", vectors, "--set", "rae.steps=3", "--parser"]
    assert result(*command, models.parser)["settings"]["similarity"] == "tfidf,rae-cosine"
    assert "no dependency parser" in refusal(*command, tmp_path / "blank")


def test_padding_does_not_change_a_sentence_s_encoding(tiny_encoder, text):
    models = Models(encoder=str(tiny_encoder), device="cpu")
    together = embed("encoder", [*LINES, "bank " * 900], models)
    assert together[2] == pytest.approx(embed("encoder", LINES[2:], models)[0], abs=0.01)
    assert np.linalg.norm(together, axis=1) == pytest.approx(1)
    assert len(result("summarize", text, "--encoder", tiny_encoder)["sentences"]) == 3


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_encodes_as_the_cpu_does(tiny_encoder):
    cpu, gpu = (Models(encoder=str(tiny_encoder), device=device) for device in ("cpu", "cuda"))
    assert embed("encoder", LINES, gpu) == pytest.approx(embed("encoder", LINES, cpu), abs=0.02)
