"""A BERT with random weights, small enough to build in a test."""

import string

import pytest

WORDS = "the a of and or even is was in on to bank river money water loan shore fish cash bat ball"


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    import torch

    transformers = pytest.importorskip("transformers")
    letters = string.ascii_lowercase + string.digits
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS.split(), *letters, *"().,"]
    pieces = dict.fromkeys([*pieces, *(f"##{letter}" for letter in letters)])
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=len(pieces), num_hidden_layers=4, **sizes)
    folder = tmp_path_factory.mktemp("encoder")
    with torch.random.fork_rng():
        torch.manual_seed(0)
        transformers.BertForMaskedLM(config).save_pretrained(folder)
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return folder
