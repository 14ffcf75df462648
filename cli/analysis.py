"""`emcomm analyze`, `wcs` and `reproduce`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from emcomm.cli.options import (
    Address,
    Device,
    Encoder,
    Parser,
    Vectors,
    Workers,
    given,
)
from emcomm.cli.output import (
    AsJson,
    as_records,
    console,
    print_frame,
    print_json,
    print_table,
    save_table,
)

_NAMING = "The World Color Survey's folder or zip, or a CSV of language,speaker,chip,term."
Naming = Annotated[Path, Argument(metavar="DIR", help=_NAMING)]
NamingOption = Annotated[Path | None, Option(metavar="DIR", help=_NAMING)]
Prior = Annotated[Path | None, Option(metavar="FILE", help="A need prior: a CSV of cell,p.")]
Languages = Annotated[
    str, Option(metavar="LIST", help="all, odd, even, or numbers and names with commas between.")
]
_HEADLINE = ["condition", "n", "reward", "terms", "agreement", "dialects", "kl_loss", "human_rand"]


def analyze(
    folders: Annotated[list[str], Argument(metavar="DIR...", help="Runs, or folders of runs.")],
    wcs: NamingOption = None,
    prior: Prior = None,
    dialect: Annotated[
        float, Option(metavar="SHARE", help="The least agreement within a dialect.")
    ] = 0.5,
    out: Annotated[str | None, Option(metavar="DIR", help="By default DIR/analysis.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write report.html, figures and tables for runs.

    Runs that differ only in their seed are pooled. Efficiency is measured under --prior, or else
    under the prior that the runs trained with.
    """
    from emcomm import analysis

    result = analysis.analyze(*folders, wcs=wcs, prior=prior, dialect=dialect, out=out)
    summary = result.tables["summary"]
    if as_json:
        print_json(result.files | {"runs": int(summary.n.sum()), "summary": as_records(summary)})
        return
    print_frame(summary.filter(_HEADLINE).rename(columns={"n": "runs"}))
    console().print(f"\nReport: {result.files['report']}", soft_wrap=True)


def wcs(
    data: Naming,
    prior: Prior = None,
    languages: Languages = "all",
    bound: Annotated[bool, Option(help="Fit each language to the bottleneck's bound.")] = True,
    out: Annotated[Path | None, Option(metavar="FILE", help="A .parquet or .csv file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure human color languages: a row for each.

    Needs are equal unless --prior is given.
    """
    from emcomm.analysis.color import comparison, humans
    from emcomm.experiment.folder import check_output

    if out:
        check_output(out, [data, prior])
    table = humans.survey_table(data, prior, languages, bound)
    if out:
        save_table(table.drop(columns="map"), out, (".parquet", ".csv"))
    mapped = table.dropna(subset="map")
    counts = sorted(mapped.terms.unique())
    by_terms = comparison.rand_table({"human": mapped}, [("human", "human")], counts)
    means = table.loc[:, "terms":].drop(columns="map").astype(float).mean().to_dict()
    if as_json:
        found = {"languages": len(table), "mapped": len(mapped), "means": means}
        print_json({"out": out and str(out), **found, "rand_index": as_records(by_terms)})
        return
    console().print(f"{len(table)} languages, of which {len(mapped)} have a complete map\n")
    print_table(["measure", "mean"], means.items())
    console().print("\nAdjusted Rand index between languages with as many terms")
    print_frame(by_terms.rename(columns={"human_maps": "languages", "human_human": "index"}))
    console().print(f"\nSaved in {out}" if out else "\n--out FILE saves the rows", soft_wrap=True)


def reproduce(
    name: Annotated[
        str,
        Argument(
            metavar="NAME",
            help="color, population, human-like, guess-who, disentanglement, summarization, "
            "wsd or wsi.",
        ),
    ],
    data: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="The World Color Survey, CIFAR-10, Opinosis or DUC, Senseval, or SemEval-2013.",
        ),
    ] = None,
    prior: Prior = None,
    vectors: Vectors = None,
    encoder: Encoder = None,
    parser: Parser = None,
    out: Annotated[
        str | None, Option(metavar="DIR", help="By default runs/reproduce-NAME.")
    ] = None,
    quick: Annotated[bool, Option("--quick", help="A small size, to try it out.")] = False,
    step: Annotated[str, Option(metavar="all|train|tables", help="What to do.")] = "all",
    workers: Workers = None,
    address: Address = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Run a study, and write its tables and figures.

    Repeat the command to go on after an interruption.
    """
    from emcomm import analysis

    options = given(data=data, prior=prior, vectors=vectors, encoder=encoder, parser=parser)
    options |= given(workers=workers, address=address, device=device)
    result = analysis.reproduce(name, out=out, quick=quick, step=step, **options)
    headline = next(iter(result.tables.values()), None)
    if as_json:
        found = {} if headline is None else result.files | {"results": as_records(headline)}
        print_json({"study": name, "out": str(result.folder), **found})
    elif headline is None:
        console().print(f"Trained in {result.folder}/runs", soft_wrap=True)
    else:
        print_frame(headline.filter(regex="^(?!n$|.*_maps$)"), most_columns=7)  # without the counts
        console().print(f"\nReport: {result.files['report']}", soft_wrap=True)
