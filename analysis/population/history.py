"""What one pass over a folder's snapshots yields."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emcomm.analysis.population.dialects import dialects
from emcomm.analysis.population.folders import Columns, RunFolder
from emcomm.experiment.arrays import Ints
from emcomm.populations import lexicons, messages
from emcomm.populations.lexicons import Words
from emcomm.populations.messages import Messages


@dataclass(frozen=True)
class History:
    source: RunFolder
    rounds: Ints
    modes: Words
    """`[snapshots, runs, communities, stimuli]`: each community's commonest word. Where messages
    are too long to be words, these are labels that are equal where the messages are."""
    change: Columns
    """Measures, each `[snapshots, runs]`."""
    words: Words
    """`[runs, seats, stimuli]`: the latest snapshot."""
    dialect: Ints
    """`[runs, seats]`, in the latest snapshot."""

    @cached_property
    def mode_messages(self) -> Messages | None:
        """`[runs, communities, stimuli, positions]`: the symbols of `modes[-1]`, if stored."""
        if (said := self.source.latest_messages()) is None:
            return None
        communities = (self.source.community == each for each in np.unique(self.source.community))
        return np.stack(
            [messages.commonest(said[:, own], self.words[:, own]) for own in communities], 1
        )


def read_history(source: RunFolder, dialect_agreement: float) -> History:
    rounds, mode_maps, agreements = [], [], []
    for round, words in source.snapshots():
        communities = lexicons.by_community(words, source.community)
        rounds.append(round)
        mode_maps.append(np.stack([lexicons.mode_map(each) for each in communities], 1))
        agreements.append(lexicons.community_agreements(words, source.community))
    modes = np.stack(mode_maps)
    renamed = (modes[1:] != modes[:-1]).mean((2, 3))
    change = {
        **{name: np.stack([each[name] for each in agreements]) for name in agreements[0]},
        "shared_terms": lexicons.term_usage(modes).mean(2),
        "renamed": np.vstack([np.full(len(words), np.nan), renamed]),
        "like_final": (modes == modes[-1]).mean((2, 3)),
    }
    dialect = np.stack([dialects(run, dialect_agreement) for run in words])
    return History(source, np.array(rounds), modes, change, words, dialect)
