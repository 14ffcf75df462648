"""Figures 3.1.5 to 3.1.8 and Table 3.1.1 of the thesis."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from emcomm.analysis.color import figures
from emcomm.analysis.color.comparison import THESIS_TERMS
from emcomm.analysis.color.space import chip_input
from emcomm.analysis.pipeline import tabulate
from emcomm.analysis.population.history import History
from emcomm.analysis.population.tables import common_tables
from emcomm.analysis.report import Block, Plot, Section, Table, plotting
from emcomm.analysis.report.blocks import opening
from emcomm.analysis.report.sentences import estimate
from emcomm.analysis.reproductions import color_inputs
from emcomm.analysis.reproductions.study import Condition, Findings, Request, with_factors
from emcomm.analysis.statistics.intervals import summarize
from emcomm.experiment.wording import counted

TITLE = "The thesis's color results"
PUBLISHED = {
    "human_human": (0.701, 0.452, 0.476, 0.528, 0.472, 0.471, 0.584, 0.718, 0.472),
    "agent_agent": (0.273, 0.337, 0.373, 0.537, 0.593, 0.518, 0.510, 0.549, 0.543),
    "human_agent": (0.173, 0.167, 0.223, 0.277, 0.292, 0.281, 0.321, 0.316, 0.309),
    "human_random": (0.0,) * 9,
}
"""Table 3.1.1, for 3 to 11 terms."""
check = color_inputs.check


def conditions(request: Request) -> list[Condition]:
    quick = request.quick
    first = {"preset": "paper1", "seeds": 3 if quick else 25, "rounds": 3000 if quick else 20_000}
    second = {"preset": "paper2", "seeds": 2 if quick else 20, "rounds": 1000 if quick else 10_000}
    return [
        Condition(
            f"paper1-noise{noise}",
            first | {"population": 1, "game.perception_noise": noise},
            {"paper": 1, "perception_noise": noise},
        )
        for noise in ((1, 32, 128, 512) if quick else [2**power for power in range(10)])
    ] + [
        Condition(
            f"paper2-noise{noise}-words{words}",
            second | {"population": 1, "game.perception_noise": noise, "game.words": words},
            {"paper": 2, "perception_noise": noise, "vocabulary": words},
        )
        for noise in ((0, 100) if quick else (0, 25, 50, 100))
        for words in ((3, 7, 11) if quick else THESIS_TERMS)
    ]


def _beside_published(rand_index: pd.DataFrame) -> pd.DataFrame:
    ours = rand_index.set_index("terms").reindex(THESIS_TERMS)
    table = ours.filter(like="_maps").fillna(0).astype(int)
    for name, published in PUBLISHED.items():
        table = table.join(ours.filter(like=name)).assign(**{f"{name}_thesis": published})
    return table.reset_index()


def _terms_by_noise(usage: pd.DataFrame) -> Figure:
    figure, (axes,) = plotting.panels(1, height=3.6)
    plotting.band(axes, usage, "perception_noise", "terms", plotting.PALETTE[0], marker="o")
    plotting.log_ticks(axes, list(usage.perception_noise))
    axes.set(xlabel="perception noise (standard deviation)", ylabel="terms used", ylim=(0, None))
    return figure


def _terms_by_vocabulary(usage: pd.DataFrame) -> Figure:
    figure, grid = plotting.panels(1, height=3.6)
    named = usage.assign(series="noise " + usage.perception_noise.astype(str))
    plotting.bands(grid, named, "series", "vocabulary", {"terms": "terms used"}, marker="o")
    plotting.whole_numbers(grid[0])
    plotting.legend(figure, grid[0])
    return figure


def _in_short(runs: pd.DataFrame, by_noise: pd.DataFrame, rand_index: pd.DataFrame) -> Section:
    least, *_, most = by_noise.to_dict("records")
    sentences = [
        f"This study trained {counted(len(runs), 'pair')} of agents in the color game, with the "
        "settings of the thesis's Papers I and II.",
        f"Paper I's agents use {estimate(least, 'terms')} terms at a perception noise of "
        f"{least['perception_noise']:g}, and {estimate(most, 'terms')} at "
        f"{most['perception_noise']:g}.",
    ]
    if "human_agent" in rand_index and len(both := rand_index.dropna(subset="human_agent")):
        sentences.append(
            f"Their mean adjusted Rand index to human languages is {both.human_agent.mean():.2f}; "
            f"for the same numbers of terms, the thesis has {both.human_agent_thesis.mean():.2f}."
        )
    return opening(*sentences)


def findings(histories: Sequence[History], request: Request) -> Findings:
    paper1 = [history for history in histories if history.source.name.startswith("paper1")]
    tables = tabulate(paper1, request.data, request.prior)
    runs = with_factors(common_tables(histories)["runs"], conditions(request))
    measures = ["terms", "reward"]
    first = summarize(runs[runs.paper == 1], ["perception_noise"], measures)
    second = summarize(runs[runs.paper == 2], ["perception_noise", "vocabulary"], measures)
    rand_index = _beside_published(tables["rand_index"])
    consensus = tables["consensus"][tables["consensus"].terms.isin(THESIS_TERMS)]
    srgb = chip_input(paper1[0].source, "srgb")
    likeness: list[Block] = [
        "The agents are Paper I's, pooled over all levels of perception noise."
        + ("" if request.data else " Give --data for the human languages."),
        Plot(
            "figure-3.1.5",
            "Figure 3.1.5. KL loss by number of terms, with 95% intervals.",
            partial(figures.efficiency_planes, tables, ["kl_loss"], {}),
            ["kl_loss"],
        ),
        Table("Table 3.1.1. Mean adjusted Rand index, beside the thesis's values.", rand_index),
    ]
    if len(consensus):
        draw = partial(figures.consensus_maps, consensus, srgb)
        likeness.insert(2, Plot("figure-3.1.6", "Figure 3.1.6. Consensus maps.", draw))
    noise = [
        Plot(
            "figure-3.1.7",
            "Figure 3.1.7. Paper I: terms used against perception noise, with 95% intervals.",
            partial(_terms_by_noise, first),
            ["terms"],
        ),
        Plot(
            "figure-3.1.8",
            "Figure 3.1.8. Paper II: terms used against the vocabulary, with 95% intervals.",
            partial(_terms_by_vocabulary, second),
        ),
    ]
    kept = {name: tables[name] for name in ("efficiency", "consensus", "languages")}
    return Findings(
        {"table-3.1.1": rand_index, "paper1": first, "paper2": second, "runs": runs, **kept},
        [
            _in_short(runs, first, rand_index),
            Section("Agents and human languages", likeness),
            Section("Perception noise", noise),
        ],
    )
