"""Naming data and priors as users have them, on a small made-up survey."""

import functools
import gzip
import hashlib
import http.server
import threading
import zipfile

import numpy as np
import pytest

from emcomm.analysis import survey_table
from emcomm.experiment.errors import EmcommError
from emcomm.populations.networks.reading import read_network
from emcomm.tasks.color import survey_download
from emcomm.tasks.color.chips import CELLS
from emcomm.tasks.color.naming import read_naming
from emcomm.tasks.color.survey_files import MAX_BYTES
from tests.support.command_line import refusal, result

NUMBERS = np.random.default_rng(0).permutation(330) + 1


def term(speaker, index):
    """Speakers differ on chips 100 to 199. Three chips have a minor term, and one is skipped."""
    if (speaker, index) == (1, 0):
        return "*"
    return "7" if index >= 327 else "NA" if index < 100 * speaker else "B"


FILES = {
    "chip.txt": [f"{n}\t{c[0]}\t{c[1:]}\t{c}" for n, c in zip(NUMBERS, CELLS, strict=True)],
    "dict.txt": [
        "#LNUM\tTNUM\tTRAN\tWCSC",
        "4\t1\tbé\tB",
        "4\t2\tna\tNA",
        "4\t3\tx\t7",
        "4\t9\ty\tB",
    ],
    "lang.txt": ["4\tCof{\\x87}n\t*"],
    "term.txt": [f"4\t{s}\t{n}\t{term(s, i)}" for s in (1, 2) for i, n in enumerate(NUMBERS)],
}


def write(folder, files=FILES, ending="\n", encoding="utf-8"):
    folder.mkdir(exist_ok=True, parents=True)
    for name, lines in files.items():
        (folder / name).write_bytes((ending.join(lines) + ending).encode(encoding))
    return folder


def assert_is_the_language(place, name="Cofán"):
    (language,) = read_naming(place)
    assert (language.name, language.speakers, language.counts.sum()) == (name, 2, 659)
    words = language.mode_map()
    assert words[0] == words[99] != words[100] == words[326] != words[327]  # B wins the ties


def test_minor_terms_are_dissolved(tmp_path):
    (row,) = survey_table(write(tmp_path), bound=False).itertuples()
    assert (row.lang, row.distinct_terms, row.terms_raw, row.terms) == (4, 3, 3, 2)


@pytest.mark.parametrize(
    ("ending", "encoding"), [("\n", "utf-8"), ("\r", "cp1252"), ("\r\n", "utf-16")]
)
def test_line_endings_and_encodings(tmp_path, ending, encoding):
    assert_is_the_language(write(tmp_path, FILES, ending, encoding))


def test_zipped_and_gzipped(tmp_path):
    plain = write(tmp_path / "plain")
    (plain / "term.txt.gz").write_bytes(gzip.compress((plain / "term.txt").read_bytes()))
    (plain / "term.txt").unlink()
    packed = write(tmp_path / "packed", {})
    with zipfile.ZipFile(packed / "WCS.zip", "w") as archive:
        for path in plain.iterdir():
            archive.writestr(f"__MACOSX/WCS/._{path.name}", b"\0")
            archive.write(path, f"WCS/{path.name}")
    for place in (plain, plain / "term.txt.gz", packed, packed / "WCS.zip", tmp_path):
        assert_is_the_language(place)


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("term.txt", lambda ls: [*ls[:4], "4\t1\tx\tB"], "term.txt, line 5: expected language,"),
        ("term.txt", lambda ls: ["", "4\t1\t331\tB"], "term.txt, line 2: there is no chip 331"),
        ("term.txt", lambda ls: ls[:400], "line 400: speaker 2 of language 4 ends after 70 of"),
        ("term.txt", lambda ls: [*ls, ls[3]], "line 661: speaker 1 of language 4 names chip"),
        ("term.txt", lambda ls: [], "term.txt, line 1: the file holds no data"),
        ("chip.txt", lambda ls: ls[:9], "chip.txt, line 9: ends after 9 of the 330 chips"),
        ("chip.txt", lambda ls: ["1\tA\t5"], "chip.txt, line 1: 'A5' is not a cell"),
        ("dict.txt", lambda ls: ["5\t1\ta\tA"], "line 1: ends without the terms of language 4"),
    ],
)
def test_a_damaged_file_is_named_with_its_line(tmp_path, name, edit, message):
    write(tmp_path, FILES | {name: edit(FILES[name])})
    assert message in refusal("wcs", tmp_path, "--out", tmp_path / "out.parquet")
    assert not (tmp_path / "out.parquet").exists()


def test_missing_broken_and_oversized_archives(tmp_path):
    assert "No such file" in refusal("wcs", tmp_path / "nowhere")
    assert "holds no term.txt" in refusal("wcs", tmp_path)
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("term.txt", bytes(MAX_BYTES + 1))
    assert "larger than the limit" in refusal("wcs", tmp_path)
    (tmp_path / "term.txt.gz").write_bytes(gzip.compress(b"4\t1\t1\tB\n" * 99)[:-12])
    assert "term.txt.gz: cannot be unpacked" in refusal("wcs", tmp_path)


def own_rows(chips, separator=","):
    rows = [("Cofán", s, chip, term(s, i)) for s in (1, 2) for i, chip in enumerate(chips)]
    header = ("Language", "Speaker", "Chip", "Term")
    return [separator.join(map(str, row)) for row in (header, *rows)]


def test_own_naming_data_by_cell_or_number(tmp_path):
    write(tmp_path, {"cells.csv": ["My study", *own_rows(CELLS, ";")]}, "\r\n", "cp1252")
    assert_is_the_language(tmp_path / "cells.csv")
    write(tmp_path, {"numbers.csv": own_rows(NUMBERS)})
    assert "line 2: chip" in refusal("wcs", tmp_path / "numbers.csv")
    write(tmp_path, {"chip.txt": FILES["chip.txt"]})
    assert_is_the_language(tmp_path / "numbers.csv")


def test_own_terms_that_look_alike_are_one(tmp_path):
    rows = ["x,1,A0,a\u0301 b", "x,2,A0,á\u00a0b", "x,3,A0,tʰa", "x,4,A0,tha"]
    path = write(tmp_path, {"n.csv": ["language,speaker,chip,term", *rows]}) / "n.csv"
    assert sorted(read_naming(path)[0].counts[0]) == [1, 1, 2]
    assert result("wcs", path, "--no-bound")["mapped"] == 0
    assert "5 responses" in refusal("data", "prior", path, "--out", tmp_path / "p.csv")
    assert "also an input" in refusal("wcs", path, "--out", path)


def test_an_unclosed_quote_does_not_swallow_rows(tmp_path):
    write(tmp_path, {"n.csv": ["language,speaker,chip,term", 'x,1,A0,"a', "x,1,B0,b"]})
    assert "quotation mark" in refusal("wcs", tmp_path / "n.csv")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([f"{cell},1" for cell in CELLS[:-2]], "line 329: ends without 2 of the chips: I40, J0"),
        (["A0,1", "B0,-1"], "line 3: the weight of B0 is negative"),
        (["A0,1", "a0,1"], "line 3: A0 is listed twice"),
        (["A0,NaN"], "line 2: p 'NaN' is not a number"),
    ],
)
def test_bad_priors(tmp_path, rows, message):
    write(tmp_path, FILES | {"p.csv": ["cell,p", *rows]})
    assert f"p.csv, {message}" in refusal("wcs", tmp_path, "--prior", tmp_path / "p.csv")


def test_a_point_beside_decimal_commas_is_ambiguous(tmp_path):
    write(tmp_path, {"e.csv": ["source;target;weight", "0;1;1.200", "1;2;0,5"]})
    with pytest.raises(EmcommError, match=r"line 2: weight '1\.200' is ambiguous"):
        read_network(tmp_path / "e.csv")


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A local server with the made-up survey, under the archive's own paths."""
    served, checksums = tmp_path / "served", {}
    for address in survey_download.SHA256:
        path = served / address
        write(path.parent, {path.name: FILES.get(path.name, FILES["chip.txt"])})
        checksums[address] = hashlib.sha256(path.read_bytes()).hexdigest()
    monkeypatch.setattr(survey_download, "SHA256", checksums)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield served, ("data", "fetch", "wcs", "--mirror", url, "--out", tmp_path / "wcs")
        server.shutdown()


def test_fetch_downloads_once_and_keeps_the_users_edits(mirror, tmp_path):
    served, fetch = mirror
    assert len(result(*fetch)["files"]) == 4
    assert_is_the_language(tmp_path / "wcs")
    next(served.rglob("term.txt")).unlink()
    assert "term.txt" in result(*fetch)["files"]
    (tmp_path / "wcs/dict.txt").write_text("mine")
    assert "move it away" in refusal(*fetch)
    assert (tmp_path / "wcs/dict.txt").read_text() == "mine"


def test_fetch_keeps_nothing_of_a_wrong_or_missing_file(mirror, tmp_path):
    served, fetch = mirror
    (terms := next(served.rglob("term.txt"))).write_text("<html>moved</html>")
    assert "checksum differs" in refusal(*fetch)
    terms.unlink()
    assert "404" in refusal(*fetch)
    assert not list((tmp_path / "wcs").iterdir())


@pytest.mark.parametrize("first", ["gone", "changed"])
def test_fetch_tries_both_addresses_under_the_same_checksums(mirror, tmp_path, monkeypatch, first):
    served, fetch = mirror
    for address in survey_download.SHA256:
        write((served / "changed" / address).parent, {address.rpartition("/")[2]: "<html>"})
    url, out = fetch[4], tmp_path / "wcs"
    monkeypatch.setattr(survey_download, "ARCHIVES", (f"{url}/{first}", url))
    result("data", "fetch", "wcs", "--out", out)
    assert_is_the_language(out)
    monkeypatch.setattr(survey_download, "ARCHIVES", (f"{url}/gone", f"{url}/changed"))
    message = refusal("data", "fetch", "wcs", "--out", tmp_path / "other")
    assert "404" in message
    assert "checksum differs" in message


def test_the_checksums_are_the_surveys(shared_data):
    for address, checksum in survey_download.SHA256.items():
        (path,) = (shared_data / "wcs").glob(address.rpartition("/")[2] + "*")
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert hashlib.sha256(data).hexdigest() == checksum
