"""`emcomm data`: outside data, and what is estimated from it."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from emcomm.cli.options import Force, Languages, Naming
from emcomm.cli.output import AsJson, console, print_json, save_table
from emcomm.experiment.errors import EmcommError, suggestion

app = Typer(help="Download data, or estimate a need prior from it.", rich_markup_mode=None)


@app.command()
def fetch(
    name: Annotated[str, Argument(metavar="NAME", help="wcs: the World Color Survey.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where to keep it.")] = Path("data/wcs"),
    mirror: Annotated[str | None, Option(metavar="URL", help="A copy of the archive.")] = None,
    as_json: AsJson = False,
) -> None:
    """Download a data set, and check it against known checksums."""
    from emcomm.tasks.color.survey_download import CREDIT, fetch_survey

    if name != "wcs":
        raise EmcommError(f"unknown data set {name!r}; {suggestion(name, ['wcs'])}")
    files = fetch_survey(out, mirror)
    if as_json:
        print_json({"out": str(out), "files": [file.name for file in files], "credit": CREDIT})
    else:
        console().print(f"{CREDIT}\nChecked and saved in {out}", soft_wrap=True)


@app.command()
def prior(
    data: Naming,
    out: Annotated[Path, Option(metavar="FILE", help="The CSV to write, for game.prior.")],
    languages: Languages = "all",
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Estimate needs from naming data: the languages' mean capacity-achieving prior."""
    from emcomm.analysis import estimate_prior
    from emcomm.experiment.outputs import output_files
    from emcomm.tasks.color.measures import entropy

    with output_files("data prior", [out], [data], force):
        table = estimate_prior(data, languages)
        save_table(table, out, (".csv",))
    used, bits = table.attrs["languages"], entropy(table.p.to_numpy())
    if as_json:
        print_json({"out": str(out), "languages": used, "entropy": bits})
    else:
        summary = f"The prior of {len(used)} languages has an entropy of {bits:.3f} bits"
        console().print(f"{summary}\nSaved in {out}", soft_wrap=True)
