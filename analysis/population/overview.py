"""The start of a report on simulations: what was run, what came out, and what differs."""

from collections.abc import Iterator, Sequence
from typing import Any

from emcomm.analysis.population.conditions import varied
from emcomm.analysis.population.folders import RunFolder
from emcomm.analysis.population.history import History
from emcomm.analysis.population.tables import logged_measures
from emcomm.analysis.report import Block, Section, Table, plotting
from emcomm.analysis.report.frames import Tables
from emcomm.analysis.report.glossary import Measures, describe
from emcomm.analysis.report.sentences import estimate, extremes, verdict
from emcomm.analysis.statistics.intervals import with_intervals
from emcomm.experiment.wording import counted, listed
from emcomm.populations.lexicons import COMMUNITY_MEASURES

_MOST_NOTES = 10
_GAMES = {"color": "the color game", "guess-who": "Guess Who", "signal": "the signalling game"}
_SOCIETIES = {"complete": "who could all meet", "edges": "on the network in society.edges"}
_OF_SEVERAL_AGENTS = {
    "agreement",
    "shared_terms",
    "dialects",
    "synchronisation",
    *COMMUNITY_MEASURES,
}
_ALSO_COMPARED = ["dialects", "kl_loss", "epsilon", "human_rand"]


def condition_colors(tables: Tables) -> dict[Any, str]:
    return plotting.colors(tables["summary"].condition)


def summary_table(tables: Tables, caption: str, measures: Sequence[str]) -> Table:
    """Each condition's means, from the table `summary`."""
    summary = tables["summary"].rename(columns={"n": "runs"})
    rows = summary.filter(["condition", "runs", *with_intervals(measures)])
    if (summary.runs > 1).any():
        caption += " In brackets, 95% intervals over the runs, by Student's t."
    return Table(caption, rows.dropna(axis="columns", how="all"), condition_colors(tables))


def worth_showing(histories: Sequence[History], measures: Sequence[str]) -> list[str]:
    """A single pair has nobody to agree with."""
    is_alone = all(history.source.shape.population == 1 for history in histories)
    return [name for name in measures if not (is_alone and name in _OF_SEVERAL_AGENTS)]


def _society(source: RunFolder) -> str:
    shape, communities = source.shape, source.community[-1] + 1
    if shape.population == 1:
        return "one speaker and one listener"
    where = _SOCIETIES.get(shape.topology, f"on a {shape.topology} network")
    if shape.topology == "communities":
        where = f"in {counted(communities, 'community', 'communities')}"
    return f"{shape.population:,} agents {where}"


def _what_ran(histories: Sequence[History], tables: Tables) -> Iterator[str]:
    sources, summary = [history.source for history in histories], tables["summary"]
    games = dict.fromkeys(_GAMES.get(s.shape.game, f"the game {s.shape.game}") for s in sources)
    runs = f"This report covers {counted(summary.n.sum(), 'run')} of {listed(list(games))}"
    differing = [n.replace("inputs", "the content of their files") for n in varied(histories)]
    yield (
        f"{runs}, in {len(summary):,} conditions that differ in {listed(differing)}."
        if differing
        else f"{runs}."
    )
    societies, rounds = set(map(_society, sources)), {source.rounds_done for source in sources}
    if len(societies) == len(rounds) == 1:
        subject = "It" if summary.n.sum() == 1 else "Each"
        yield f"{subject} had {societies.pop()}, and trained for {counted(rounds.pop(), 'round')}."
    if contacts := sorted({source.contact for source in sources if source.contact}):
        yield f"The communities were isolated until round {listed(contacts)}."


def _what_came_out(histories: Sequence[History], tables: Tables, own: Measures) -> Iterator[str]:
    summary = tables["summary"]
    if len(summary) == 1:
        (row,) = summary.to_dict("records")
        yield f"At the end, the {describe('reward', own).name} is {estimate(row, 'reward')}."
        if "terms" in row:
            yield f"An agent uses {estimate(row, 'terms')} different terms."
        if "agreement" in row and histories[0].source.shape.population > 1:
            yield f"Two agents name a stimulus alike with a chance of {estimate(row, 'agreement')}."
        return
    yield extremes(summary, "condition", "reward", own)
    rewards = tables["differences"].query("measure == 'reward'")
    if len(summary) == 2 and len(rewards):
        (row,) = rewards.to_dict("records")
        if row["difference"] < 0:
            low, high = -row["difference_high"], -row["difference_low"]
            row |= dict(
                zip(with_intervals(["difference"]), (-row["difference"], low, high), strict=True)
            )
        yield verdict(row)


def _notes(histories: Sequence[History]) -> Iterator[str]:
    for source in (history.source for history in histories):
        if source.stopped:
            first, last = min(source.stopped.values()), max(source.stopped.values())
            when = f"round {first:,}" if first == last else f"rounds {first:,} to {last:,}"
            yield (
                f"In {source.name}, {len(source.stopped)} of {source.shape.seeds} runs stopped "
                f"early, in {when}. In later rounds, each counts as it ended."
            )
        if source.rounds_done < source.shape.rounds:
            yield (
                f"{source.name} is unfinished: its latest snapshot is of round "
                f"{source.last_round:,} of {source.shape.rounds:,}."
            )
        if source.repeats:
            names = listed([each.name for each in source.repeats])
            yield f"Left out: {names}, since those runs are counted in {source.condition}."
        if repeated := source.shape.seeds - len(source.runs):
            yield f"Left out: {counted(repeated, 'run')} of {source.name} that another folder has."


def in_short(
    histories: Sequence[History], tables: Tables, headlines: Sequence[str], own: Measures
) -> Section:
    sentences = [*_what_ran(histories, tables), *_what_came_out(histories, tables, own), *headlines]
    if (tables["summary"].n == 1).all():
        sentences.append("One seed gives no interval; train with --seeds 5 or more for those.")
    notes = list(_notes(histories))[:_MOST_NOTES]
    return Section("In short", [" ".join(filter(None, sentences)), *notes])


def _comparison(tables: Tables, measures: Sequence[str], own: Measures) -> Table:
    rows = tables["differences"]
    rows = rows[rows.measure.isin(measures)]
    named = rows.drop(columns=["condition", "against", "seeds"])
    named.insert(0, "comparison", rows.condition + " less " + rows.against)
    named["measure"] = [describe(name, own).title for name in rows.measure]
    named["test"] = [f"{row.test} ({counted(row.seeds, 'seed')})" for row in rows.itertuples()]
    if (rows.p.isna() | (rows.p == rows.p_holm)).all():
        named = named.drop(columns="p_holm")
    caption = (
        "The differences between conditions, with 95% intervals. Runs are paired by seed where "
        "the seeds match. The table differences has every measure."
    )
    return Table(caption, named, measures=rows.measure.unique().tolist())


def results(histories: Sequence[History], tables: Tables, own: Measures) -> Section:
    logged = [name for name in logged_measures(tables) if name != "training_reward"]
    measures = worth_showing(histories, list(dict.fromkeys([*logged, "shared_terms", "dialects"])))
    blocks: list[Block] = [summary_table(tables, "At the end of training.", measures)]
    if "differences" in tables:
        compared = worth_showing(histories, [*logged, *_ALSO_COMPARED])
        blocks.append(_comparison(tables, compared, own))
    return Section("Results", blocks, own)
