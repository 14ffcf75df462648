"""Figures from tables, as they are worded inside sentences."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from emcomm.analysis.report import cells
from emcomm.analysis.report.glossary import Measures, describe
from emcomm.analysis.statistics.differences import CONSTANT, TOO_FEW
from emcomm.experiment.wording import counted, shown

SIGNIFICANT = 0.05
_UNITS_IN_SENTENCES = {"bits": " bits", "symbols": " symbols", "%": "%"}


def estimate(row: Mapping[str, Any], column: str, own: Measures | None = None) -> str:
    """`0.579 (95% interval 0.561 to 0.597)`, from a row of a `summarize` table."""
    measure = describe(column, own)
    ends = row.get(f"{column}_low"), row.get(f"{column}_high")
    value, interval = cells.cell(
        row[column], *ends, cells.decimals(measure, [row[column]]), measure.unit
    )
    value += _UNITS_IN_SENTENCES.get(measure.unit, "")
    return f"{value} (95% interval {interval})" if interval else value


def extremes(
    table: pd.DataFrame, by: str, column: str, own: Measures | None = None, lead: str = ""
) -> str:
    """A measure's value in a table's only row, or where it is highest and lowest. `lead` is how
    the sentence starts."""
    rows = table.dropna(subset=column).sort_values(column).to_dict("records")
    if not rows:
        return ""
    name, lowest, highest = describe(column, own).name, rows[0], rows[-1]
    subject = f"{lead}the {name}" if lead else f"The {name}"
    if len(rows) == 1:
        return f"{subject} is {estimate(highest, column, own)}."
    return (
        f"{subject} is highest for {highest[by]}, at {estimate(highest, column, own)}, and lowest "
        f"for {lowest[by]}, at {estimate(lowest, column, own)}."
    )


def verdict(row: Mapping[str, Any]) -> str:
    """What a `Difference` allows one to say."""
    gap = estimate(row, "difference")
    if row["test"] == TOO_FEW:
        return f"The difference is {gap}, with too few seeds for a test: it takes 2 or more."
    if row["test"] == CONSTANT:
        return f"The difference is {gap} on every seed, so there is no variation to test against."
    test = f"{row['test']}, {counted(row['seeds'], 'seed')}, p = {shown(row['p'])}"
    p = row.get("p_holm", row["p"])
    if p != row["p"]:
        test += f", or {shown(p)} with Holm's correction"
    judgement = "is unlikely to be chance" if p < SIGNIFICANT else "may be chance"
    return f"The difference of {gap} {judgement} ({test})."
