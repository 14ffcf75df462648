"""Published vectors' forms, and the export, with gensim as the other side."""

import gzip
import zipfile

import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import save_facebook_model

from emcomm.experiment.errors import EmcommError
from emcomm.tasks import embeddings
from emcomm.tasks.text.vector_sources import load_vectors
from emcomm.tasks.text.vectors import Vectors
from tests.support.command_line import refusal, result
from tests.support.embedding_text import passages

WORDS = ["route 66", "cat", "web 2.0", "new york city", "66"]
MATRIX = np.random.default_rng(0).normal(size=(5, 3)).astype(np.float32)


def as_text(between=" ", matrix=MATRIX):
    rows = (" ".join(map("{:.8f}".format, row)) for row in matrix)
    return "".join(f"{word}{between}{row}\n" for word, row in zip(WORDS, rows, strict=True))


def zipped(path, **files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


@pytest.mark.parametrize("text", [as_text(), "5 3\n" + as_text(), as_text("\t")])
def test_words_may_hold_blanks_and_end_in_a_number(tmp_path, text):
    (tmp_path / "v").write_text(text)
    vectors = load_vectors(tmp_path / "v")
    assert vectors.words == WORDS
    np.testing.assert_allclose(vectors.matrix, MATRIX, atol=1e-7)


def test_a_surplus_value_is_not_taken_for_part_of_the_word(tmp_path):
    (tmp_path / "v").write_text("2 2\ncat 0.25 0.75\ndog 0.15 0.35 0.45\n")
    with pytest.raises(EmcommError, match="line 3"):
        load_vectors(tmp_path / "v")


def test_a_zip_gives_its_only_file_or_the_one_named(tmp_path):
    assert load_vectors(zipped(tmp_path / "a.zip", README="hello", v=as_text())).words == WORDS
    both = zipped(tmp_path / "b.zip", d3=as_text(), d2=as_text(matrix=MATRIX[:, :2]), bad="a")
    assert [load_vectors(both / name).dimensions for name in ("d2", "d3")] == [2, 3]
    assert f"name one, as {both}/d3" in refusal("embed", "neighbors", both, "cat")
    assert f"{both}/bad, line 1" in refusal("embed", "neighbors", both / "bad", "cat")
    with pytest.raises(EmcommError, match="past the limit"):
        load_vectors(zipped(tmp_path / "c.zip", v="a 0\n" * 2_000_000))
    both.write_bytes(both.read_bytes()[:-50])
    with pytest.raises(EmcommError, match="cut short"):
        load_vectors(both)


def test_a_fasttext_model_gives_its_words_with_their_subwords(tmp_path):
    model = FastText(passages(50), vector_size=4, min_count=1, bucket=50, epochs=1, workers=1)
    save_facebook_model(model, str(path := tmp_path / "model.bin"))
    data = path.read_bytes()
    (tmp_path / "model.bin.gz").write_bytes(gzip.compress(data))
    for source in (path, tmp_path / "model.bin.gz", zipped(tmp_path / "model.zip", model=data)):
        vectors = load_vectors(source)
        assert vectors.words == model.wv.index_to_key
        np.testing.assert_allclose(vectors.matrix, model.wv.vectors, atol=1e-6)
    for length in (20, 103, len(data) // 2):
        path.write_bytes(data[:length])
        with pytest.raises(EmcommError, match="fastText model"):
            load_vectors(path)


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.vec.gz", "v.bin.gz"])
def test_gensim_reads_an_export_exactly(tmp_path, name):
    exported = embeddings.export(Vectors(WORDS, MATRIX, aliases={"kätt": 1}), tmp_path / name)
    assert (exported.words, exported.renamed) == (6, 3)
    theirs = KeyedVectors.load_word2vec_format(tmp_path / name, binary="bin" in name)
    assert theirs.index_to_key == ["route_66", "cat", "web_2.0", "new_york_city", "66", "kätt"]
    np.testing.assert_array_equal(theirs.vectors, MATRIX[[0, 1, 2, 3, 4, 1]])
    np.testing.assert_array_equal(load_vectors(tmp_path / name).matrix, theirs.vectors)


def test_an_export_replaces_only_its_own_file(tmp_path):
    source, mine = tmp_path / "v", tmp_path / "mine"
    source.write_text(as_text())
    mine.write_text("notes")
    assert "also an input" in refusal("embed", "export", source, "--out", source, "--force")
    assert "--force" in refusal("embed", "export", source, "--out", mine)
    for _ in range(2):
        assert result("embed", "export", source, "--out", tmp_path / "new")["words"] == 5
