"""Documents and records of every format give their prose."""

# ruff: noqa: RUF001
import bz2
import gzip
import io
import json
import zipfile

import pandas as pd
import pyarrow as pa
import pytest

from emcomm.experiment.errors import EmcommError
from emcomm.tasks.text import documents
from emcomm.tasks.text.reading import Reading, read_texts, reader
from emcomm.tasks.text.tokens import tokenise

TEXTS = ['Färjan går, "snart".\nOch sedan; vänder den.', "#1 ferry", "The pier is shut."]
FRAME = pd.DataFrame({"stars": [5, 2, 4], "review_id": ["a", "b", "c"], "Text": TEXTS})
JSON_LINES = FRAME.to_json(orient="records", lines=True).encode()
PROSE = "Harbour\n\nThe harbour reopened on Monday & ferries run.\n\nRepairs take six weeks."
RUSSIAN = "Порт снова открылся в понедельник после шторма.\n"


@pytest.fixture
def read(tmp_path):
    def texts(name, content, **settings):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return [each.text for each in read_texts(tmp_path / name, Reading(**settings))]

    return texts


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", JSON_LINES),
        ("a.json.gz", gzip.compress(JSON_LINES)),
        ("a.jsonl.zst", pa.compress(JSON_LINES, "zstd", asbytes=True)),
        ("unnamed", JSON_LINES.replace(b"\n", b"\r\n\r\n")),
        ("a.json", FRAME.to_json(orient="records", indent=2).encode()),
        ("a.csv.bz2", bz2.compress(FRAME.to_csv().encode())),
        ("a.CSV", f"Reviews;;\n\n{FRAME.to_csv(sep=';', index=False)}".encode("cp1252")),
        ("a.tsv", FRAME.to_csv(sep="\t", lineterminator="\r\n").encode("utf-16")),
        ("a.parquet", FRAME.to_parquet()),
        ("a.parquet.gz", gzip.compress(FRAME.to_parquet())),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_records_give_their_field(read, tmp_path, monkeypatch, name, content):
    assert read(name, content) == TEXTS
    assert read(name, content, field="review_id") == ["a", "b", "c"]
    found = [(each.record, each.id) for each in read_texts(tmp_path / name, Reading())]
    assert found == [(1, "a"), (2, "b"), (3, "c")]
    with pytest.raises(EmcommError, match=r"'body'.*--field.*'review_id'"):
        read(name, content, field="body")


def test_awkward_records(read):
    assert read("a.csv", "text\nOne, two; three.\n") == ["One, two; three."]
    assert read("a.csv", f"id,text\n1,{'long ' * 50_000}end\n")[0].endswith("end")
    lines = [{"id": 1}, {"text": None}, {"text": ["A.", "B."]}, {"text": "C.<br /><br />D &amp; E"}]
    assert read("a.jsonl", "\n".join(map(json.dumps, lines))) == ["", "", "A.\nB.", "C.\n\nD & E"]
    assert read("a.jsonl", '{"post": {"body": "Hi."}}', field="post.body") == ["Hi."]
    assert read("a.parquet", pd.DataFrame({"text": [["A.", "B."]]}).to_parquet()) == ["A.\nB."]
    assert read("a.csv", "a,b\n", format="text") == ["a,b\n"]


def test_html_gives_its_prose(read):
    page = """<!DOCTYPE html><title>Site</title><style>p {color: red}</style>
    <nav><a href=/>Home</a></nav><ul><li><a href=/a>About us</a></ul><h1>Harbour</h1>
    <!-- a <b>comment</b> --><script>let hidden = "<p>code</p>"</script>
    <p>The <b>har</b>bour reopened
       on Monday &amp; ferries run.<sup><a href=#n>[1]</a></sup><p hidden>Secret.
    <table><tr><td>north pier<td>6</table><div>Repairs take six weeks.</div><footer>©</footer>"""
    assert read("a.html", page) == read("saved.txt", page.encode("utf-16")) == [PROSE]


def test_markdown_gives_its_prose(read):
    page = (
        "---\ntitle: Notes\n---\n# Harbour\n\n![A map](map.png)\n\n"
        "The *harbour* [reopened][site]\non Monday & `ferries` run.[^1]\n\n"
        "<!-- check\n\nthis -->\n\n"
        "| part | weeks |\n| --- | --- |\n| pier | 6 |\n\n~~~\ncode()\n~~~\n\n{% include x %}\n\n"
        "> Repairs take six weeks.\n\n[site]: https://example.org\n[^1]: A note.\n"
    )
    assert read("a.md", page) == [PROSE]


def word_file():
    import docx

    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Confidential"
    document.add_heading("Harbour")
    paragraph = document.add_paragraph("The harbour reopened on Monday")
    paragraph.add_run(" (hidden)").font.hidden = True
    inserted = paragraph.add_run(" & ferries run.")
    document.add_comment(inserted, "Check this.")
    paragraph._p.append(tracked := docx.oxml.OxmlElement("w:ins"))
    tracked.append(inserted._r)
    document.add_table(1, 1).cell(0, 0).text = "north pier"
    document.add_paragraph("Repairs take six weeks.")
    document.save(file := io.BytesIO())
    return file.getvalue()


def test_a_word_file_gives_its_prose(read):
    assert read("a.docx", word_file()) == [PROSE]


def pdf_file(pages):
    from matplotlib import rc_context
    from matplotlib.backends.backend_pdf import PdfPages
    from matplotlib.figure import Figure

    with rc_context({"pdf.fonttype": 42}), PdfPages(file := io.BytesIO()) as pdf:
        for lines in pages:
            figure = Figure()
            for number, line in enumerate(lines):
                figure.text(0.1, 0.9 - 0.04 * number, line)
            pdf.savefig(figure)
    return file.getvalue()


def test_a_pdf_gives_its_prose_without_heads_and_page_numbers(read):
    pages = [
        ["Annual report", "The harbour reopened, and the coun-", "cil said that the", "Page 1"],
        ["Annual report", "repairs take six weeks.", "Page 2"],
    ]
    text = " ".join(read("a.pdf", pdf_file(pages))[0].split())
    assert text == "The harbour reopened, and the council said that the repairs take six weeks."
    with pytest.raises(EmcommError, match="OCR"):
        read("a.pdf", pdf_file([[]]))


def test_gutenbergs_header_and_licence_are_left_out(read):
    book = (
        "The Project Gutenberg eBook of Piers\n\nThis eBook is for anyone.\n\n"
        "*** START OF THE PROJECT GUTENBERG EBOOK PIERS ***\n\nProduced by A. Reader\n\n"
        "Ferries run.\n\n[Illustration: A boat]\n\nEnd of Project Gutenberg's Piers\n\n"
        "*** END OF THE PROJECT GUTENBERG EBOOK PIERS ***\n\nTerms of use.\n\n"
        "Donate to Project Gutenberg,\nand hear about new eBooks.\n\n"
    )
    (text,) = read("books.txt", f"Before.\n\n{book}{book}After.")
    assert text.split() == ["Before.", "Ferries", "run.", "Ferries", "run.", "After."]
    assert text.index("Ferries") == len("Before.\n\n") + book.index("Ferries")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((RUSSIAN, encoding) for encoding in ("cp1251", "koi8-r", "cp866", "iso8859-5")),
        ("港口在周一重新开放。渡轮在中午恢复了正常的班次。", "gbk"),
        ("港口在週一重新開放。渡輪在中午恢復了正常的班次。", "big5"),
        ("港は月曜日に再開しました。", "shift_jis"),
        ("Přístav byl v pondělí po bouři znovu otevřen.", "cp1250"),
        ("Rybacy sprzedają świeże śledzie i flądry każdego ranka.", "iso8859-2"),
        ("Žvejai parduoda žuvį šalia švyturio kiekvieną rytą.", "cp1257"),
        ("Die Fähre fährt früh über den Fluß. Schöne Grüße aus München.", "mac-roman"),
        ("Søren found the café a little naïve.", "cp1252"),
    ],
)
def test_legacy_encodings_are_read_right(read, text, encoding):
    assert read("a.txt", text.encode(encoding)) == [text]


def test_an_encoding_is_found_once_or_named(read, monkeypatch):
    assert read("a.txt", RUSSIAN.encode("cp1251")) == [RUSSIAN]
    assert read("a.txt", RUSSIAN.encode("utf-16-le"), encoding="utf-16-le") == [RUSSIAN]
    stray = "It’s a café. ".encode() * 3 + b"\xff ok"
    with pytest.raises(EmcommError, match="--encoding utf-8"):
        read("a.txt", stray)
    assert read("a.txt", stray, encoding="utf-8") == ["It’s a café. " * 3 + "\ufffd ok"]
    assert read("a.txt", RUSSIAN.encode() * 99 + b"\xff") == [RUSSIAN * 99 + "\ufffd"]
    with pytest.raises(EmcommError, match="right --encoding"):
        read("a.txt", RUSSIAN.encode("cp1251"), encoding="utf-8")
    prefaced = "© 2020\n" + "An English preface.\n" * 500 + RUSSIAN * 5
    assert read("a.txt", prefaced.encode("cp1251")) == [prefaced]
    monkeypatch.setattr(documents, "BLOCK_BYTES", 101)
    text = "plain words\n" * 30 + "港口在周一重新开放。渡轮恢复了正常的班次。" * 30
    assert "".join(read("a.txt", text.encode("gbk"))) == text


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("wiki.xml.bz2", bz2.compress(b'<mediawiki xmlns="x">'), "Wikipedia dump"),
        ("feed.txt", '<?xml version="1.0"?><rss/>', "XML is not read"),
        ("a.txt", r"{\rtf1 Hi}", "save it as"),
        ("film.srt", "1\n00:00:01,000 --> 00:00:03,000\nHi.", "save it as"),
        ("a.docx", "Just words", "not a whole .docx"),
        ("a.parquet", "PAR1", "not a whole Parquet"),
        ("a.jsonl", '{"text": "a"}\n\n{"text": ', "line 3: not JSON"),
        ("a.jsonl", "[" * 100_000 + "]", "nested too deeply"),
        ("a.jsonl", '{"text": 3}', "record 1: the field holds 3"),
        ("a.csv", "id,text\n1,a, b\n", "line 2: expected 2 cells"),
        ("a.csv", 'id,text\n1,"a\n2,b\n', "not closed"),
        ("a.csv", "id,kind\n1,text\n", "no field is called 'text'"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_fault_is_named(read, name, content, cause):
    with pytest.raises(EmcommError, match=f"{name}.*{cause}"):
        read(name, content)


def test_xhtml_and_markdown_containers_give_their_prose(read):
    page = '<html><head><title/><script src="a.js" /></head><body><p>Ferries run.</p></body></html>'
    assert read("a.xhtml", page) == ["Ferries run."]
    assert read("a.md", "::: warning\nFerries run.\n:::\n") == ["Ferries run."]


def test_a_short_file_is_one_block(read):
    assert read("a.txt", "One old Mac line.\r") == ["One old Mac line.\n"]


def test_a_field_needs_records(read):
    with pytest.raises(EmcommError, match="--field is for records"):
        read("a.txt", "Hi.", field="body")


def test_what_unpacks_past_a_limit_is_refused(read, monkeypatch):
    with zipfile.ZipFile(file := io.BytesIO(word_file()), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/padding.xml", b" " * (3 << 20))
    monkeypatch.setattr(reader, "MAX_DOCUMENT_BYTES", 2 << 20)
    monkeypatch.setattr(documents, "_ANY_GROWTH_BELOW", 2 << 20)
    repeats = pd.DataFrame({"text": ["word " * 20_000] * 100}).to_parquet(compression="zstd")
    for name, content in {
        "a.docx": file.getvalue(),
        "a.html": "<p>word" * 400_000,
        "a.md": ">" * 2000 + " Deep.",
        "a.jsonl.gz": gzip.compress(b"\n" * (9 << 20)),
        "a.parquet": repeats,
    }.items():
        with pytest.raises(EmcommError, match="the limit of"):
            read(name, content)


def test_a_bad_file_in_a_folder_is_named_and_the_rest_are_read(tmp_path, capsys):
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    with pytest.raises(EmcommError, match=r"a\.png"):
        list(read_texts(tmp_path, Reading()))
    (tmp_path / "b.txt").write_text("Hi.")
    assert [each.text for each in read_texts(tmp_path, Reading())] == ["Hi."]
    assert f"Skipped {tmp_path / 'a.png'}: not a text file" in capsys.readouterr().err
    with pytest.raises(EmcommError, match=r"a\.png"):
        list(read_texts([tmp_path / "a.png", tmp_path / "b.txt"], Reading()))


def test_standard_input_is_known_by_how_it_opens(monkeypatch):
    for data, field in (JSON_LINES, None), (FRAME.to_parquet(), None), (FRAME.to_csv(), "text"):
        content = data.encode() if isinstance(data, str) else data
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
        assert [each.text for each in read_texts("-", Reading(field=field))] == TEXTS


def test_chinese_is_cut_into_words_unless_it_has_been():
    assert tokenise("渡轮在中午恢复了Python班次。") == [
        "渡轮",
        "在",
        "中午",
        "恢复",
        "了",
        "python",
        "班次",
    ]
    assert tokenise("北码头 的 维修") == ["北码头", "的", "维修"]
