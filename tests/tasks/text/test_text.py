import gzip
import pickle
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Folder
from emcomm.tasks.text import documents, vector_sources
from emcomm.tasks.text.documents import find_files, stream_blocks
from emcomm.tasks.text.encoders import load_encoder
from emcomm.tasks.text.tokens import WORD, tokenise, tokenise_lines
from emcomm.tasks.text.vector_sources import load_vectors
from emcomm.tasks.text.vectors import Vectors, save_vectors

WORDS = ["the", "Paris", "café", "3", "#tag"]
MATRIX = np.random.default_rng(0).normal(size=(5, 7)).astype(np.float32)


def exported(path, **form):
    from gensim.models import KeyedVectors

    vectors = KeyedVectors(7)
    vectors.add_vectors(WORDS, MATRIX)
    vectors.save_word2vec_format(str(path), **form)
    return path


def test_tokens():
    assert tokenise("Don't_stop, CAFÉ 3.5 हिन्दी") == ["don", "t", "stop", "café", "3", "5", "हिन्दी"]
    assert tokenise("cafe\u0301") == ["café"]
    assert list(tokenise_lines("A b.\n\n--\né")) == [["a", "b"], ["é"]]


@given(st.text(st.characters(max_codepoint=127)))
@settings(derandomize=True, max_examples=50)
def test_the_ascii_shortcut_gives_the_same_tokens(text):
    assert tokenise(text) == WORD.findall(text.lower())


@pytest.mark.parametrize("encoding", ["utf_8", "utf_8_sig", "utf_16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", " "])
def test_blocks_join_to_the_text(tmp_path, monkeypatch, encoding, ending):
    monkeypatch.setattr(documents, "BLOCK_BYTES", 64)
    lines = ["plain words come first"] * 9 + ["then a café and “quotes”"] * 9
    (tmp_path / "a.gz").write_bytes(gzip.compress(ending.join(lines).encode(encoding)))
    blocks = list(stream_blocks(tmp_path / "a.gz"))
    assert len(blocks) > 4
    assert "".join(blocks) == (" " if ending == " " else "\n").join(lines)


def test_files_are_found_once_and_hidden_ones_not(tmp_path):
    for name in ("b.txt", "sub/a.txt", ".DS_Store", ".git/x", "Thumbs.db"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_files([tmp_path, tmp_path / "b.txt"]) == [
        tmp_path / "b.txt",
        tmp_path / "sub/a.txt",
    ]


@pytest.mark.parametrize("name", ["v.txt", "v.gz"])
@pytest.mark.parametrize("form", [{}, {"binary": True}, {"write_header": False}])
def test_reads_what_gensim_writes_and_refuses_it_cut_short(tmp_path, name, form):
    path = exported(tmp_path / name, **form)
    vectors = load_vectors(path)
    assert vectors.words == WORDS
    np.testing.assert_array_equal(vectors.matrix, MATRIX)
    assert vectors.rows(["The", "paris", "absent"]).tolist() == [0, 1, -1]
    path.write_bytes(path.read_bytes()[:-25])
    with pytest.raises(EmcommError, match="cut short"):
        load_vectors(path)


def test_text_vectors_as_people_save_them(tmp_path):
    (tmp_path / "v").write_bytes("é\t1\t2\r\n\r\n. . . 3  4 \r\nb  5 6".encode("utf_16"))
    vectors = load_vectors(tmp_path / "v")
    assert (vectors.words, vectors.matrix.tolist()) == (
        ["é", ". . .", "b"],
        [[1, 2], [3, 4], [5, 6]],
    )


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"a 1 2\nb 1 2 3\nc 1 2\n", "line 2"),
        (b"a 1 nan\n", "not finite"),
        (b"3 2\na 1 2\n", "announces 3"),
        (b"999999999999 300\na \0\0", "memory"),
        (pickle.dumps(WORDS), "pickle"),
    ],
)
def test_bad_vector_files(tmp_path, data, cause):
    (tmp_path / "v").write_bytes(data)
    with pytest.raises(EmcommError, match=cause):
        load_vectors(tmp_path / "v")


def test_a_large_file_is_converted_once_and_again_when_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(vector_sources, "_WORTH_CONVERTING", 0)
    path = exported(tmp_path / "v.txt")
    load_vectors(path)
    with monkeypatch.context() as patch:
        patch.delattr(vector_sources, "read_vector_file")
        assert isinstance(load_vectors(path).matrix.base, np.memmap)
    path.write_text("other 1 2\n")
    assert load_vectors(path).words == ["other"]


def test_a_gensim_data_name_is_downloaded_once(tmp_path, monkeypatch):
    from gensim import downloader

    files = [exported(tmp_path / "v.gz")]
    monkeypatch.setattr(downloader, "load", lambda name, return_path: files.pop())
    assert [load_vectors("glove-wiki-gigaword-7").words for _ in range(2)] == [WORDS, WORDS]


def test_a_spacy_model_with_shared_rows(tmp_path):
    import spacy

    model = spacy.blank("en")
    for word, vector in zip(WORDS, MATRIX, strict=True):
        model.vocab.set_vector(word, vector)
    model.vocab.vectors.add(model.vocab.strings.add("bistro"), row=2)
    keys = model.vocab.vectors.key2row
    keys[model.vocab.strings["the"]] = keys.pop(model.vocab.strings["the"])
    model.to_disk(tmp_path / "model")
    vectors = load_vectors(tmp_path / "model")
    assert vectors.words == [*WORDS[1:], "the"]
    np.testing.assert_array_equal(
        vectors.matrix[vectors.rows([*WORDS, "bistro"])], MATRIX[[0, 1, 2, 3, 4, 2]]
    )


def test_a_model_is_never_overwritten(tmp_path):
    save_vectors(Folder(tmp_path), Vectors(WORDS, MATRIX, -MATRIX, np.arange(5)), {})
    with pytest.raises(EmcommError, match="already holds"):
        save_vectors(Folder(tmp_path), Vectors(WORDS, 0 * MATRIX), {})
    np.testing.assert_array_equal(load_vectors(tmp_path).contexts, -MATRIX)


def test_padding_does_not_change_an_encoding(tiny_encoder):
    encoder = load_encoder(str(tiny_encoder), "cpu")
    inputs = encoder.tokenizer(["the bank", "money in the river bank"])["input_ids"]
    ((order, together),) = encoder.batches(inputs)
    ((_, alone),) = encoder.batches(inputs[:1])
    padded = encoder.model(**together).last_hidden_state[order.index(0), : len(inputs[0])]
    assert (padded - encoder.model(**alone).last_hidden_state[0]).abs().max() < 0.05


def test_a_missing_extra_names_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(EmcommError, match=r"pip install '\.\[encoders\]'"):
        load_encoder("any")
