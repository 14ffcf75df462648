"""How close the preset `human-like` comes to human languages, with and without a need prior.

Odd-numbered languages are for tuning and for estimating the prior; even ones are the test.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from emcomm.analysis.color import comparison, figures
from emcomm.analysis.color.humans import human_table
from emcomm.analysis.color.space import Space, chip_input
from emcomm.analysis.population.history import History
from emcomm.analysis.report import Block, Plot, Section, Table, plotting
from emcomm.analysis.report.blocks import opening
from emcomm.analysis.reproductions import color_inputs
from emcomm.analysis.reproductions.study import Condition, Findings, Request
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.wording import counted
from emcomm.tasks.color.naming import read_naming
from emcomm.tasks.color.priors import UNIFORM, read_prior

TITLE = "Human-like color languages"
ROUNDS = 1000
_PAIRS = [("human", "agent"), ("human", "kmeans"), ("human", "human"), ("agent", "agent")]
_COMPARED = {"human_agent": "agents", "human_kmeans": "k-means", "human_human": "other people"}


def check(request: Request) -> None:
    if not request.data:
        raise EmcommError("this study needs --data; `emcomm data fetch wcs` downloads it")
    color_inputs.check(request)


def conditions(request: Request) -> list[Condition]:
    size = {"seeds": 2, "rounds": 500} if request.quick else {}
    base = {"preset": "human-like", "population": 1, "seeds": 50, "rounds": ROUNDS} | size
    priors = {"uniform": list[str]()} | ({"prior": [str(request.prior)]} if request.prior else {})
    return [
        Condition(f"{needs}-words{words}", base | {"game.words": words, "game.prior": prior})
        for needs, prior in priors.items()
        for words in ((3, 5, 8) if request.quick else comparison.THESIS_TERMS)
    ]


def _agents(histories: Sequence[History], space: Space) -> pd.DataFrame:
    for source in (history.source for history in histories):
        if not np.allclose(chip_input(source, "prior"), space.prior):
            raise EmcommError(f"{source.folder} was trained with another prior")
    return pd.DataFrame(
        {**history.source.keys(run), **space.measure_map(words), "map": words.astype(np.int64)}
        for history in histories
        for run, words in enumerate(history.modes[-1, :, 0])
    )


def _means(by_terms: pd.DataFrame) -> pd.DataFrame:
    """Over the numbers of terms that both the agents and some human language have."""
    groups = by_terms.dropna(subset="human_agent").groupby(["needs", "languages"], sort=False)
    reached = groups.terms.agg(lambda terms: " ".join(map(str, terms))).rename("terms_reached")
    return groups[list(_COMPARED)].mean().join(reached).reset_index()


def _likeness(by_terms: pd.DataFrame) -> Figure:
    groups = by_terms.groupby(["needs", "languages"], sort=False)
    figure, grid = plotting.panels(len(groups), 3, sharey=True)
    for axes, ((needs, languages), rows) in zip(grid, groups, strict=True):
        for color, (column, name) in zip(plotting.PALETTE, _COMPARED.items(), strict=False):
            plotting.band(axes, rows, "terms", column, color, label=name, marker="o")
        axes.set(title=f"{languages} languages, needs: {needs}", xlabel="terms", ylim=(0, 1))
        axes.set_ylabel("adjusted Rand index to people")
    plotting.legend(figure, grid[0])
    return figure


def _in_short(means: pd.DataFrame, runs: int) -> Section:
    results = [
        f"With {'equal needs' if row.needs == 'uniform' else 'the given prior'}, the agents' "
        f"adjusted Rand index to those is {row.human_agent:.2f}, against {row.human_kmeans:.2f} "
        f"for k-means and {row.human_human:.2f} for other people."
        for row in means[means.languages == "even"].itertuples()
    ]
    return opening(
        f"This study trained {counted(runs, 'pair')} of agents with the preset human-like. The "
        "even-numbered human languages played no part in tuning it.",
        *results,
    )


def findings(histories: Sequence[History], request: Request) -> Findings:
    assert request.data  # `check` has seen to it
    lab, srgb = (chip_input(histories[0].source, name) for name in ("lab", "srgb"))
    humans = human_table(read_naming(request.data), Space(lab, UNIFORM), fit=False)
    humans = humans.dropna(subset="map")
    priors = {"uniform": UNIFORM} | ({"prior": read_prior(request.prior)} if request.prior else {})
    parts, languages, maps = [], [], list[Block]()
    for needs, prior in priors.items():
        space = Space(lab, prior)
        agents = _agents([h for h in histories if h.source.name.startswith(needs)], space)
        kinds = {"agent": agents, **comparison.baselines(space)}
        for parity, remainders in {"odd": [1], "even": [0], "all": [0, 1]}.items():
            kinds["human"] = humans[(humans.lang % 2).isin(remainders)]
            table = comparison.rand_table(kinds, _PAIRS, comparison.THESIS_TERMS)
            parts.append(pd.DataFrame({"needs": needs, "languages": parity, **table}))
        languages.append(agents.assign(needs=needs))
        consensus = comparison.consensus({"human": humans, "agent": agents})
        draw = partial(figures.consensus_maps, consensus, srgb)
        maps.append(Plot(f"consensus-{needs}", f"Consensus maps. Needs: {needs}.", draw))
    by_terms = pd.concat(parts, ignore_index=True)
    means = _means(by_terms)
    blocks: list[Block] = [
        "Agents never see naming data, but a prior that was estimated from it carries some over.",
        Table("Mean adjusted Rand index to human languages with as many terms.", means),
        Plot(
            "likeness",
            "By terms, with 95% intervals.",
            partial(_likeness, by_terms),
            list(_COMPARED),
        ),
        Table("The same, in numbers.", by_terms),
    ]
    return Findings(
        {"likeness": means, "by_terms": by_terms, "languages": pd.concat(languages)},
        [
            _in_short(means, sum(map(len, languages))),
            Section("Likeness", blocks),
            Section("Maps", maps),
        ],
    )
