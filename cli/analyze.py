"""`emcomm analyze`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from emcomm.cli.options import Force, NamingOption, Prior, given
from emcomm.cli.output import AsJson, as_records, console, print_frame, print_json, print_table

if TYPE_CHECKING:
    import pandas as pd

_MOST_DIFFERENCES = 20
_HEADLINE = ["reward", "held_out_reward", "topsim", "terms", "agreement", "human_rand", "kl_loss"]
_MOST_COLUMNS = 6
"""With the condition and its runs. More would not fit in a terminal."""


def _print_differences(differences: "pd.DataFrame") -> None:
    rewards = differences[differences.measure == "reward"]
    names = ["condition", "against", "difference", "difference_low", "difference_high", "p", "test"]
    header = ["condition", "against", "difference", "95% from", "to", "p", "test"]
    console().print("\nDifferences in reward")
    print_table(header, rewards[names][:_MOST_DIFFERENCES].itertuples(index=False))


def analyze(
    folders: Annotated[list[str], Argument(metavar="DIR...", help="Runs, or folders of runs.")],
    wcs: NamingOption = None,
    prior: Prior = None,
    dialect: Annotated[
        float, Option(metavar="SHARE", help="The least agreement within a dialect.")
    ] = 0.5,
    baseline: Annotated[
        str | None, Option(metavar="FOLDER", help="Compare each condition with this one.")
    ] = None,
    sections: Annotated[
        list[str] | None,
        Option(metavar="MODULE", help="A Python module of yours that adds to the report."),
    ] = None,
    out: Annotated[str | None, Option(metavar="DIR", help="By default DIR/analysis.")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write report.html, figures and tables for runs.

    Runs that differ only in their seed are pooled as one condition, and conditions are compared.
    Efficiency is measured under --prior, or else under the prior that the runs trained with.
    """
    from emcomm import analysis

    options = given(wcs=wcs, prior=prior, baseline=baseline, sections=sections, out=out)
    result = analysis.analyze(*folders, dialect=dialect, force=force, **options)
    summary, differences = result.tables["summary"], result.tables.get("differences")
    if as_json:
        found = {"runs": int(summary.n.sum()), "summary": as_records(summary)}
        compared = [] if differences is None else as_records(differences)
        print_json(result.files | found | {"differences": compared})
        return
    headline = summary.filter(["condition", "n", *_HEADLINE]).dropna(axis="columns", how="all")
    print_frame(headline.rename(columns={"n": "runs"}), _MOST_COLUMNS)
    if differences is not None:
        _print_differences(differences)
    console().print(f"\nReport: {result.files['report']}", soft_wrap=True)
