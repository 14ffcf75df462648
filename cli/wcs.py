"""`emcomm wcs`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from emcomm.cli.options import (
    Force,
    Languages,
    Naming,
    Prior,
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


def wcs(
    data: Naming,
    prior: Prior = None,
    languages: Languages = "all",
    bound: Annotated[bool, Option(help="Fit each language to the bottleneck's bound.")] = True,
    out: Annotated[Path | None, Option(metavar="FILE", help="A .parquet or .csv file.")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Measure human color languages: a row for each.

    Needs are equal unless --prior is given.
    """
    from emcomm.analysis.color import comparison, humans
    from emcomm.experiment.outputs import output_files

    with output_files("wcs", [out], [data, prior], force):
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
