"""The text tools' tables are decoded as documents are."""

import numpy as np
import pandas as pd
import pytest

from emcomm.cli.main import _run
from emcomm.tasks import wsd
from emcomm.tasks.disentanglement.files import read_data

RUSSIAN = "ключ", "Он открыл дверь, повернув [ключ].", "Из земли бил холодный [ключ].", "родник"
CHINESE = "苹果", "他 每天 吃 一个 [苹果] 。", "[苹果] 发布 了 新 的 手机 。", "公司"
GERMAN = "Schloß", "Der Schlüssel öffnet das [Schloß].", "Der König baut ein [Schloß].", "Gebäude"


def instances_file(path, words, encoding):
    lemma, first, second, sense = words
    rows = [f'{lemma},"{first}",other', f'{lemma},"{second}",{sense}'] * 3
    path.write_bytes("\n".join(["lemma,text,sense", *rows]).encode(encoding))
    return str(path)


def matrix_file(path, words, encoding):
    labels = [f"{words[row % len(words)]}{row}" for row in range(40)]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)).round(3), labels, [*"abc"])
    frame.to_csv(path, index_label="name", encoding=encoding)
    return labels


@pytest.mark.parametrize(
    ("words", "encoding"), [(RUSSIAN, "cp1251"), (RUSSIAN, "koi8-r"), (CHINESE, "gbk")]
)
def test_legacy_instances_are_read_right(tmp_path, words, encoding):
    second = wsd.read_instances(instances_file(tmp_path / "a.csv", words, encoding))[1]
    assert (second.lemma, second.labels) == (words[0], (words[3],))


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        (["кошка", "собака", "лошадь", "корова"], "cp1251"),
        (["北京", "上海", "广州", "深圳"], "gbk"),
        (["café", "Müller", "Málaga", "Smith"], "cp1252"),
    ],
)
def test_legacy_labels_are_read_right(tmp_path, capsys, words, encoding):
    labels = matrix_file(tmp_path / "a.csv", words, encoding)
    assert read_data(tmp_path / "a.csv").labels["name"].to_pylist() == labels
    assert ("give --encoding" in capsys.readouterr().err) == (encoding != "cp1252")


def test_every_command_takes_a_named_encoding(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    instances_file(tmp_path / "a.csv", GERMAN, "cp850")
    labels = matrix_file(tmp_path / "m.csv", ["Köln", "Gießen"], "cp850")
    for command in (
        "wsd train a.csv --out model",
        "wsd predict model a.csv --out wsd.key",
        "wsd score a.csv wsd.key",
        "wsi induce a.csv --out wsi.key",
        "wsi score a.csv wsi.key",
        "disentangle m.csv --units 2 --steps 2 --seeds 1 --out run",
    ):
        assert _run([*command.split(), "--encoding", "cp850"]) == (0, ""), command
    assert "Schloß a.2 Gebäude" in (tmp_path / "wsd.key").read_text("utf-8")
    assert "100.0%" in capsys.readouterr().out
    assert pd.read_parquet("run/codes").name.tolist() == labels
    assert "unknown encoding" in _run(["wsd", "train", "a.csv", "--encoding", "hex"])[1]
