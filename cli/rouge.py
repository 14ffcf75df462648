"""`emcomm rouge`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from emcomm.cli.output import AsJson, console, print_json, print_table
from emcomm.cli.reading import Encoding, Field, Format, Language


def rouge(
    summary: Annotated[Path, Argument(metavar="SUMMARY", help="A file, or - for standard input.")],
    references: Annotated[
        list[Path], Argument(metavar="REFERENCE...", help="Files, or folders of them.")
    ],
    by_line: Annotated[
        bool, Option("--by-line", help="Each line is a summary, or its reference.")
    ] = False,
    drop_stop_words: Annotated[bool, Option("--drop-stop-words", help="Ignore them.")] = False,
    words: Annotated[int | None, Option(metavar="N", min=1, help="Score only the first N.")] = None,
    size: Annotated[
        int | None, Option("--bytes", metavar="N", min=1, help="Score only the first N.")
    ] = None,
    language: Language = None,
    field: Field = None,
    reference_field: Annotated[
        str | None, Option(metavar="NAME", help="The same as --field, for the references.")
    ] = None,
    encoding: Encoding = None,
    kind: Format = None,
    as_json: AsJson = False,
) -> None:
    """Score a summary against references by ROUGE-1, -2, -4, -SU4 and -L.

    Files of records are paired record by record, and the scores are means.
    """
    from emcomm.experiment.settings import validate
    from emcomm.tasks.summarization.rouge_files import score_files
    from emcomm.tasks.text.reading import Reading

    own, theirs = (
        validate(Reading, {"field": name, "encoding": encoding, "format": kind})
        for name in (field, reference_field)
    )
    limits = {"words": words, "size": size, "drop_stop_words": drop_stop_words}
    found = score_files(
        summary, references, own, theirs, by_line, language=language or "en", **limits
    )
    if as_json:
        scores = {name: score._asdict() for name, score in found.scores.items()}
        print_json(found._asdict() | {"scores": scores})
        return
    rows = ((name, *(f"{part:.4f}" for part in score)) for name, score in found.scores.items())
    print_table(["", "recall", "precision", "F"], rows)
    console().print(f"\nSummaries: {found.summaries:,}. References for each: {found.references:,}")
