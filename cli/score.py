"""`emcomm score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from emcomm.cli.output import AsJson, console, print_json, print_table
from emcomm.experiment.wording import counted, shown

_TABLE = "A CSV or Parquet table with a column `message`, or an ELCC corpus (.jsonl)."
_MEANING_DISTANCES = "For topsim: hamming, euclidean, cosine or jaccard."
_MESSAGE_DISTANCES = "For topsim: edit, normalised_edit or hamming."
_NAMES_SHOWN = 10


def score(
    table: Annotated[Path, Argument(metavar="FILE", help=_TABLE)],
    eos: Annotated[
        str | None, Option(metavar="SYMBOL", help="Ends a message; what follows it is ignored.")
    ] = None,
    attributes: Annotated[
        str | None, Option(metavar="LIST", help="The meanings' columns; by default all others.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Measure each speaker alone, and average.")
    ] = None,
    characters: Annotated[bool, Option("--characters", help="Each character is a symbol.")] = False,
    meaning_distance: Annotated[str | None, Option(metavar="NAME", help=_MEANING_DISTANCES)] = None,
    message_distance: Annotated[str, Option(metavar="NAME", help=_MESSAGE_DISTANCES)] = "edit",
    as_json: AsJson = False,
) -> None:
    """Measure a language: topsim, posdis, bosdis, entropy and length.

    A message has blanks between its symbols. The table's other columns are the attributes.
    """
    from emcomm.analysis.language import scoring

    found = scoring.score(
        table,
        eos=eos,
        attributes=[name.strip() for name in attributes.split(",")] if attributes else None,
        by=by,
        characters=characters,
        meaning_distance=meaning_distance,
        message_distance=message_distance,
    )
    if as_json:
        print_json(found)
        return
    out, names = console(), found["attributes"]
    speakers = f" by {counted(found['speakers'], 'speaker')}" if by else ""
    out.print(
        f"{counted(found['rows'], 'message')}{speakers}, in {counted(found['symbols'], 'symbol')}"
    )
    if names:
        listed = ", ".join(names) if len(names) <= _NAMES_SHOWN else f"{len(names):,} columns"
        out.print(shown(f"Meanings: {listed}"), soft_wrap=True)
        out.print(f"Distances: {found['meaning_distance']} and {found['message_distance']}")
    out.print()
    measures = [name for name in (*scoring.MEASURES, "synchronisation") if name in found]
    print_table(["measure", "value"], ([n, shown(found[n]) or "undefined"] for n in measures))
    for note in found["notes"]:
        out.print(f"Note: {note}", soft_wrap=True)
