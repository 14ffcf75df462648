"""`emcomm analyze`."""

from typing import Annotated

from typer import Argument, Option

from emcomm.cli.options import Force, NamingOption, Prior
from emcomm.cli.output import AsJson, as_records, console, print_frame, print_json

_HEADLINE = ["condition", "n", "reward", "terms", "agreement", "dialects", "kl_loss", "human_rand"]


def analyze(
    folders: Annotated[list[str], Argument(metavar="DIR...", help="Runs, or folders of runs.")],
    wcs: NamingOption = None,
    prior: Prior = None,
    dialect: Annotated[
        float, Option(metavar="SHARE", help="The least agreement within a dialect.")
    ] = 0.5,
    out: Annotated[str | None, Option(metavar="DIR", help="By default DIR/analysis.")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write report.html, figures and tables for runs.

    Runs that differ only in their seed are pooled. Efficiency is measured under --prior, or else
    under the prior that the runs trained with.
    """
    from emcomm import analysis

    result = analysis.analyze(*folders, wcs=wcs, prior=prior, dialect=dialect, out=out, force=force)
    summary = result.tables["summary"]
    if as_json:
        print_json(result.files | {"runs": int(summary.n.sum()), "summary": as_records(summary)})
        return
    print_frame(summary.filter(_HEADLINE).rename(columns={"n": "runs"}))
    console().print(f"\nReport: {result.files['report']}", soft_wrap=True)
