"""Matrices and images, as users save them."""

import io
import os
import pickle
import tarfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emcomm.experiment.errors import EmcommError
from emcomm.tasks.disentanglement.examples import read_inputs
from emcomm.tasks.disentanglement.files import holds_images, read_data
from emcomm.tasks.disentanglement.settings import resolve

MATRIX = np.random.default_rng(0).normal(size=(40, 3)).round(4) + 1e-5
FRAME = pd.DataFrame(MATRIX, columns=["a", "b 2", "c"])
IMAGES = np.random.default_rng(0).integers(0, 256, (6, 32, 32, 3), np.uint8)
NAMED = FRAME.set_axis([f"word {n}" for n in range(40)])
WRITERS = {
    "bare.txt": lambda path: np.savetxt(path, MATRIX, header="made by numpy 2"),
    "pandas.csv": lambda path: pd.DataFrame(MATRIX).to_csv(path),
    "named.csv": NAMED.to_csv,
    "german.csv": lambda path: FRAME.to_csv(path, sep=";", decimal=",", index=False),
    "quoted.csv": lambda path: FRAME.to_csv(path, decimal=",", index=False),
    "excel.tsv": lambda path: NAMED.to_csv(
        path, sep="\t", encoding="utf-16", lineterminator="\r\n"
    ),
    "titled.csv": lambda path: path.write_text(f"Survey 2024\n\n{FRAME.to_csv(index=False)},,\n"),
    "frame.parquet": lambda path: FRAME.assign(label="x").to_parquet(path),
    "array.npy": lambda path: np.save(path, np.asfortranarray(MATRIX)),
    "arrays.npz": lambda path: np.savez(path, x=MATRIX, labels=np.arange(40)),
}


def read_array(path):
    return read_data(path).values


@pytest.mark.parametrize("name", WRITERS)
def test_every_way_to_save_a_matrix_reads_the_same(tmp_path, name):
    WRITERS[name](tmp_path / name)
    np.testing.assert_allclose(read_array(tmp_path / name), MATRIX)
    assert not holds_images(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "table of numbers"),
        ("a,b\n1.5,\n3,4\n5,6\n", "line 2: column 2 '' is not a number"),
        ("a,b\n1.5,2\nNA,4\n5,6\n", "line 3: column 1 'NA'"),
        ("1.5,2\n3,nan\n5,6\n", "line 2"),
        ("1.5,2\n3,4\n5\n7,8\n", "line 3: expected 2 cells"),
        ("a,1.5,2\nb,3,4\nTotal,4.5,6\n", "line 3: this is the total"),
        ("1,5;2\n1,234;4\n", "ambiguous"),
        ("1.5,2\n3,4\n", "fewer than 30"),
        ("1.5,2\n" * 40, "all rows are the same"),
    ],
)
def test_a_faulty_table_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "x.csv").write_text(text)
    with pytest.raises(EmcommError, match=message):
        read_inputs(resolve({"data": tmp_path / "x.csv"}))


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.text('0123.,;\t -e"#a\n\n', max_size=40), st.sampled_from(["csv", "npy", "npz", "tgz"]))
def test_any_file_gives_finite_numbers_or_a_message(tmp_path_factory, text, suffix):
    (path := tmp_path_factory.getbasetemp() / f"fuzz.{suffix}").write_text(text)
    try:
        outcome = bool(np.isfinite(read_array(path)).all())
    except EmcommError as error:
        outcome = str(path) in str(error)
    assert outcome


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def archive(path, encode, suffix):
    planes = IMAGES.transpose(0, 3, 1, 2).reshape(3, 2, -1)
    with tarfile.open(path, "w:gz") as tar:
        for name, number in {"test_batch": 2, "data_batch_2": 1, "data_batch_1": 0}.items():
            member, data = (
                tarfile.TarInfo(f"cifar-10-batches-x/{name}{suffix}"),
                encode(planes[number]),
            )
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return path


def test_the_binary_archive_packed_unpacked_and_cut_short(tmp_path):
    path = archive(tmp_path / "c.tar.gz", lambda rows: np.insert(rows, 0, 7, 1).tobytes(), ".bin")
    np.testing.assert_array_equal(read_array(path), IMAGES)
    with tarfile.open(path) as tar:
        tar.extractall(tmp_path / "unpacked", filter="data")
    np.testing.assert_array_equal(read_array(tmp_path / "unpacked"), IMAGES)
    path.write_bytes(path.read_bytes()[:-4000])
    with pytest.raises(EmcommError, match="cut short"):
        read_array(path)


@pytest.mark.parametrize("order", ["C", "F"])
def test_the_python_archive_is_read_without_running_it(tmp_path, order):
    def encode(rows):
        return pickle.dumps({"trap": Trap(tmp_path / "ran"), "data": rows.copy(order)}, protocol=2)

    np.testing.assert_array_equal(read_array(archive(tmp_path / "c.tgz", encode, "")), IMAGES)
    assert not (tmp_path / "ran").exists()


def test_an_array_of_objects_is_not_unpickled(tmp_path):
    np.save(tmp_path / "x.npy", np.array([[Trap(tmp_path / "ran")]]))
    with pytest.raises(EmcommError, match="array of numbers"):
        read_array(tmp_path / "x.npy")
    assert not (tmp_path / "ran").exists()


def test_images_may_be_floats_with_their_channels_first(tmp_path):
    images = np.tile(IMAGES, (5, 1, 1, 1))
    np.save(tmp_path / "a.npy", images)
    np.save(tmp_path / "b.npy", images.transpose(0, 3, 1, 2) / 255)
    a, b = (read_inputs(resolve({"data": tmp_path / name})) for name in ("a.npy", "b.npy"))
    np.testing.assert_allclose(a["values"] / a["scale"], b["values"] / b["scale"], atol=1e-6)
