"""What the signalling game adds to the analysis of a run."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from emcomm.analysis.population.games import References
from emcomm.analysis.population.history import History
from emcomm.analysis.report import Measure, Section
from emcomm.analysis.report.frames import Tables
from emcomm.analysis.report.sentences import extremes
from emcomm.analysis.signal.language import Language
from emcomm.tasks.signal.objects import HELD_OUT, Objects

MEASURES = {
    "symbols": Measure("length", "symbols", "The message's symbols, its EOS included."),
    "length_frequency": Measure(
        "length against frequency",
        "−1 to 1",
        "Spearman's correlation between how often an object comes up and the length of its "
        "commonest message. It is negative if common objects have short messages.",
    ),
}


def tables(histories: Sequence[History], references: References) -> Tables:
    languages = [each for history in histories for each in Language.of_each_run(history)]
    runs, positions = [], []
    for language in languages:
        keys = language.history.source.keys(language.place)
        runs.append(keys | {"length_frequency": language.length_and_frequency()})
        positions += [keys | row for row in language.positions()]
    return {
        "runs": pd.DataFrame(runs),
        "messages": pd.concat([language.rows() for language in languages], ignore_index=True),
        **({"positions": pd.DataFrame(positions)} if positions else {}),
    }


def headline(histories: Sequence[History], tables: Tables) -> str:
    summary = tables["summary"]
    known = [name for name in ("held_out_accuracy", "topsim") if name in summary]
    return " ".join(extremes(summary, "condition", name, MEASURES) for name in known)


def resolved(history: History) -> dict[str, Any]:
    objects, rules = Objects.from_arrays(history.source.inputs), history.source.settings["game"]
    found = {
        "game.held_out": round(float(np.mean(objects.parts == HELD_OUT)), 3),
        "game.listener_hidden": rules["listener_hidden"] or rules["hidden"],
        "game.meaning_distance": history.source.table("stimuli").meaning_distance.iloc[0],
    }
    if objects.attributes is not None:
        found["game.attributes"] = objects.attributes.shape[1]
        found["game.values"] = rules["values"] or int(objects.attributes.max()) + 1
    return found


def sections(histories: Sequence[History], tables: Tables) -> list[Section]:
    from emcomm.analysis.signal.sections import signal_sections  # tables need no matplotlib

    return signal_sections(histories, tables)
