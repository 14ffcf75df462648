"""`wsi` and `embed` read the same documents as `summarize`."""

import io
import json

import pytest

from emcomm.tasks.text.vector_sources import load_vectors
from emcomm.tasks.wsi.concordance import find_occurrences
from tests.support.command_line import refusal, result

TEXTS = [f"Båten {number} ligger vid kajen.\nFärjan går från kajen." for number in range(6)]
RECORDS = "".join(json.dumps({"id": n, "body": text}) + "\n" for n, text in enumerate(TEXTS))


def test_senses_are_found_in_piped_records(monkeypatch, tmp_path):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(RECORDS.encode())))
    options = "--field", "body", "--language", "swedish", "--out", tmp_path / "out"
    assert result("wsi", "senses", "kaj", "-", *options)["occurrences"] == 12


def test_records_without_lemmas_are_a_corpus(tmp_path):
    (tmp_path / "a.jsonl").write_text(RECORDS)
    assert "--field" in refusal("wsi", "senses", "kajen", tmp_path)
    (tmp_path / "a.jsonl").write_text(RECORDS.replace("body", "text"))
    first, second, *_ = find_occurrences(["kajen"], tmp_path, 99)["kajen"].sample
    assert (first.id, second.text) == ("a.jsonl#1:1:20", "Färjan går från kajen.")


def test_vectors_are_of_the_fields_words(tmp_path):
    (tmp_path / "a.jsonl").write_text(RECORDS)
    options = "--field", "body", "--method", "ppmi", "--dimensions", 2, "--out", tmp_path / "m"
    result("embed", "train", tmp_path / "a.jsonl", *options)
    expected = {"båten", "ligger", "vid", "kajen", "färjan", "går", "från"}
    assert set(load_vectors(tmp_path / "m").words) == expected


@pytest.mark.parametrize("language", ["en", "zh"])
def test_chinese_words_are_found_whole(tmp_path, language):
    text = "北码头的维修需要六个星期。他换了一个数码头像。渔船必须使用南码头。"
    (tmp_path / "a.txt").write_bytes(text.encode("gbk"))
    found = find_occurrences(["码头"], tmp_path, 9, language)["码头"].sample
    assert [(each.left, each.right) for each in found] == [
        ("北", "的维修需要六个星期。"),
        ("渔船必须使用南", "。"),
    ]
