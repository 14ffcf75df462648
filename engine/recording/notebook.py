"""A simulation's summary, as a notebook shows it."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from emcomm.experiment.wording import shown

_RUNS_LISTED = 5


def summary_table(summary: Mapping[str, Any]) -> tuple[str, list[str], list[list[Any]]]:
    """A heading, a header and a row for each figure, since there may be more than fit across."""
    heading = (
        "{game} game, population {population}, {rounds:,} rounds: {games:,} games in "
        "{seconds:.1f} s ({games_per_second:,.0f} a second)".format(**summary)
    )
    runs = summary["runs"]
    listed = {f"seed {run['seed']}": run for run in runs[:_RUNS_LISTED]}
    listed |= {f"mean of {len(runs)}": summary} if len(runs) > 1 else {}
    figures = [name for name in runs[0] if name not in ("run", "seed")]
    rows = [[name, *(run[name] for run in listed.values())] for name in figures]
    return heading, ["", *listed], rows


def _row(cells: Sequence[Any], tag: str) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(shown(cell))}</{tag}>" for cell in cells) + "</tr>"


def summary_html(summary: Mapping[str, Any], tables: Sequence[str]) -> str:
    heading, header, rows = summary_table(summary)
    body = "".join(_row(row, "td") for row in rows)
    return (
        f"<p>{escape(heading)}</p>"
        f"<table><thead>{_row(header, 'th')}</thead><tbody>{body}</tbody></table>"
        f"<p>Saved in <code>{escape(summary['out'])}</code>, with the tables "
        f"{escape(', '.join(tables))}.</p>"
    )
