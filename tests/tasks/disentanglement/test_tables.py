"""Which rows and columns of a table are read, and what becomes of the others."""

import numpy as np
import pandas as pd
import pytest

from emcomm.experiment.errors import EmcommError
from emcomm.tasks.disentanglement.files import read_data
from tests.support.command_line import printed, refusal, result

MATRIX = np.random.default_rng(1).normal(size=(40, 3)).round(3)
FRAME = pd.DataFrame(MATRIX, columns=["a", "b", "c"])
WORDS = ["##ing", "#", "2008", "NA", *(f"word{n}" for n in range(35)), "#1 fan"]
NAMED = FRAME.set_axis(WORDS).rename_axis("token")
SHUFFLED = np.random.default_rng(0).permutation(40)
LISTS = pd.DataFrame({"token": WORDS, "year": 2000 + SHUFFLED, "embedding": list(MATRIX)})
YEARS = NAMED.set_axis([1990, 2000, 2010], axis=1)
QUICK = "--units", 2, "--steps", 2, "--seeds", 1
LABELLED = {
    "hashes.csv": NAMED.to_csv,
    "headless.tsv": lambda path: NAMED.to_csv(path, sep="\t", header=False),
    "commented.csv": lambda path: path.write_text(f"# 40 rows, 3 columns\n{NAMED.to_csv()}# end"),
    "unnamed.csv": YEARS.rename_axis(None).to_csv,
    "r.tsv": lambda path: NAMED.to_csv(path, sep="\t", index_label=False),
    "units.csv": NAMED.assign(b=[f"{x} kg" for x in FRAME.b], c=[f"${x}" for x in FRAME.c]).to_csv,
    "lists.csv": lambda path: LISTS.to_csv(path, index=False),
    "lists.parquet": LISTS.to_parquet,
    "index.parquet": NAMED.to_parquet,
    "units.parquet": NAMED.assign(b=[f"{x}m" for x in FRAME.b]).to_parquet,
    "arrays.npz": lambda path: np.savez(path, words=WORDS, vectors=MATRIX),
}
NUMBERED = {
    "shuffled.csv": FRAME.set_axis(SHUFFLED).to_csv,
    "shuffled.parquet": FRAME.set_axis(SHUFFLED).to_parquet,
    "again.csv": FRAME.set_axis(SHUFFLED).rename_axis("Unnamed: 0").to_csv,
    "ids.csv": lambda path: FRAME.assign(user_id=SHUFFLED).to_csv(path, index=False),
}


@pytest.mark.parametrize("name", [*LABELLED, *NUMBERED])
def test_every_row_is_read_and_keeps_its_label(tmp_path, name):
    (LABELLED | NUMBERED)[name](tmp_path / name)
    data = read_data(tmp_path / name)
    np.testing.assert_allclose(data.values, MATRIX)
    labels = WORDS if name in LABELLED else map(str, SHUFFLED)
    assert list(map(str, data.labels.column(0).to_pylist())) == list(labels)


@pytest.mark.parametrize("names", [[1990, 2000, 2010], [400.5, 401.0, 401.5], ["a", 2000, 1990]])
def test_a_header_of_numbers_is_asked_about(tmp_path, names):
    NAMED.set_axis(names, axis=1).to_csv(path := tmp_path / "x.csv")
    with pytest.raises(EmcommError, match="line 1: is this a header"):
        read_data(path)
    data = read_data(path, header=True)
    assert (len(data.values), data.columns) == (40, list(map(str, names)))


@pytest.mark.parametrize("cells", ["1,234.5;2,000", "1.234,5;2.000", "1 234,5 kr;2 000 kr"])
def test_marks_between_thousands_are_read_where_a_cell_shows_them(tmp_path, cells):
    first, second = cells.split(";")
    (tmp_path / "x.csv").write_text(f"a;b\n5;{first}\n3;{second}\n")
    assert read_data(tmp_path / "x.csv").values.tolist() == [[5, 1234.5], [3, 2000]]


def test_a_first_row_like_the_others_is_data(tmp_path):
    for seed in range(30):
        random = np.random.default_rng(seed)
        matrix = random.normal(size=(40, 3)) if seed % 2 else random.poisson(9, (40, 4))
        np.savetxt(path := tmp_path / "x.csv", matrix, "%.17g", ",")
        np.testing.assert_array_equal(read_data(path).values, matrix)


@pytest.mark.parametrize(
    ("wanted", "places"),
    [(["C", "a"], [2, 0]), (["3:"], [1, 2]), (["a:b"], [0, 1]), (["?"], [0, 1, 2])],
)
def test_columns_are_chosen_by_name_number_range_or_pattern(tmp_path, wanted, places):
    NAMED.to_csv(tmp_path / "x.csv")
    np.testing.assert_array_equal(read_data(tmp_path / "x.csv", wanted).values, MATRIX[:, places])


@pytest.mark.parametrize(
    ("name", "frame", "cause"),
    [
        ("x.csv", FRAME.assign(b=["5 kg", "300 g"] * 20), "line 3: .* give all in one unit"),
        ("x.csv", FRAME.assign(b=[1.5] * 39 + ["high"]), "line 41: .* 'high' is not a number"),
        ("x.parquet", LISTS.assign(other=list(MATRIX)), "several columns of lists"),
        ("x.parquet", pd.DataFrame({"v": [[1.0, 2.0], [3.0]]}), "1 numbers in row 2"),
        ("x.parquet", FRAME.assign(b=[1.0, None] * 20), "row 2 has a missing .* in b"),
    ],
)
def test_no_column_is_dropped_for_a_fault(tmp_path, name, frame, cause):
    (frame.to_csv if name.endswith("csv") else frame.to_parquet)(tmp_path / name)
    with pytest.raises(EmcommError, match=cause):
        read_data(tmp_path / name)


def test_the_command_names_its_columns_and_labels_its_codes(tmp_path):
    YEARS.to_csv(path := tmp_path / "x.csv")
    command = "disentangle", path, *QUICK, "--header", "--out", tmp_path / "run"
    assert "did you mean '2000'" in refusal(*command, "--columns", "20000")
    text = printed(*command, "--columns", "1990,2010")
    assert "Used 2 columns of 40 rows: 1990, 2010" in text
    assert "token, 2000" in text
    codes = pd.read_parquet(tmp_path / "run/codes")
    assert list(codes.columns) == ["token", "2000", "unit_0", "unit_1"]
    assert codes.token.tolist() == WORDS
    assert result("resume", tmp_path / "run")["columns"] == ["1990", "2010"]


def test_an_unnamed_level_of_an_index_is_not_a_feature(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["a", "b"])
    frame = frame.assign(kind=["cat", "dog"] * 20).groupby("kind").apply(lambda rows: rows)
    frame[["a", "b"]].to_csv(tmp_path / "grouped.csv")
    assert read_data(tmp_path / "grouped.csv").columns == ["a", "b"]
