"""`emcomm summarize`."""

import csv
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from emcomm.cli.options import Assignments, Config, Device, Encoder, Force, Parser, Vectors, given
from emcomm.cli.output import AsJson, print_json, save_table
from emcomm.cli.reading import DOCUMENTS, Encoding, Field, Format, Language
from emcomm.experiment.errors import EmcommError

_COLUMNS = ["source", "record", "id", "summary"]
_TABLES = (".csv", ".parquet")


def _rows(files: list[Path], options: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
    from emcomm.tasks.summarization import summarize_each

    has_words = False
    for *place, summary in summarize_each(files, **options):
        has_words = has_words or bool(summary.sentences)
        yield *place, str(summary)
    if not has_words:
        raise EmcommError(f"{files[0]}: no words to summarise, or no sentence fits the budget")


def _print_each(files: list[Path], options: dict[str, Any], as_json: bool) -> None:
    rows = _rows(files, options)
    if as_json:
        print_json({"summaries": [dict(zip(_COLUMNS, row, strict=True)) for row in rows]})
        return
    table = csv.writer(sys.stdout, delimiter="\t", lineterminator="\n")
    for number, row in enumerate(rows):
        if number == 0:
            table.writerow(_COLUMNS)
        table.writerow(_on_one_line(cell) for cell in row)


def _on_one_line(cell: Any) -> Any:
    """With nothing that a terminal would obey."""
    if not isinstance(cell, str):
        return cell
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", cell)


def _save_each(
    files: list[Path], options: dict[str, Any], out: Path, force: bool, as_json: bool
) -> None:
    import pandas as pd

    from emcomm.experiment.outputs import output_files
    from emcomm.tasks.text.documents import find_files

    if out.suffix.lower() not in _TABLES:
        raise EmcommError(f"{out}: the name must end in {' or '.join(_TABLES)}")
    inputs = [*find_files(files), options.get("config"), options.get("vectors")]
    with output_files("summarize", [out], inputs, force):
        table = pd.DataFrame(_rows(files, options), columns=_COLUMNS)
        save_table(table.astype({"record": "Int64", "id": "string"}), out, _TABLES)
    if as_json:
        print_json({"out": str(out), "summaries": len(table)})
    else:
        print(f"Saved {len(table):,} summaries in {out}")


def summarize(
    files: Annotated[list[Path], Argument(metavar="FILE...", help=DOCUMENTS)],
    sentences: Annotated[int | None, Option(metavar="N", help="So many; by default 3.")] = None,
    words: Annotated[int | None, Option(metavar="N", help="At most so many words.")] = None,
    size: Annotated[int | None, Option("--bytes", metavar="N", help="At most so many.")] = None,
    each: Annotated[
        bool, Option("--each", help="A summary of each record or document, as a table.")
    ] = False,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Save that table, as .csv or .parquet.")
    ] = None,
    force: Force = False,
    field: Field = None,
    language: Language = None,
    encoding: Encoding = None,
    kind: Format = None,
    method: Annotated[
        str | None,
        Option(metavar="NAME", help="default, vectors, rae, encoder, lin-bilmes or multsum."),
    ] = None,
    similarity: Annotated[
        str | None,
        Option(metavar="A,B,...", help="Measures to multiply, such as tfidf,positive,mean-euclid."),
    ] = None,
    vectors: Vectors = None,
    encoder: Encoder = None,
    parser: Parser = None,
    config: Config = None,
    assignments: Assignments = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Pick the sentences that best cover some texts, and print one on each line.

    Flags win over --set, which wins over --config. The default method downloads nothing.
    """
    from emcomm.tasks.summarization import summarize_files

    options = given(sentences=sentences, words=words, bytes=size, method=method, device=device)
    options |= given(similarity=similarity, vectors=vectors, encoder=encoder, parser=parser)
    options |= given(field=field, language=language, encoding=encoding, format=kind)
    options |= given(config=config, set=assignments, progress=True)
    if out:
        _save_each(files, options, out, force, as_json)
        return
    if each:
        _print_each(files, options, as_json)
        return
    summary = summarize_files(files, **options)
    if as_json:
        print_json(
            {"summary": str(summary), "sentences": [each._asdict() for each in summary.sentences]}
            | {"input_sentences": summary.input_sentences}
            | {"settings": summary.settings.model_dump(mode="json")}
        )
    else:
        print(summary)
