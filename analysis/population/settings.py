"""The part of a report from which its runs, and the report itself, can be made again."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from emcomm.analysis.population.conditions import by_condition
from emcomm.analysis.population.games import GameAnalysis
from emcomm.analysis.population.history import History
from emcomm.analysis.report import Block, Command, Section, Table, provenance
from emcomm.experiment.wording import listed, shown_setting, spans

_MOST_REPEATED = 10
_MOST_SIDE_BY_SIDE = 4


def _resolved(history: History, games: Sequence[GameAnalysis]) -> dict[str, Any]:
    """What the settings that were left open came to."""
    resolved = {
        "log_every": "10, and less often in a long run",
        "snapshot_every": f"at rounds {listed(history.rounds.tolist(), 16)}",
    }
    for game in games:
        resolved |= game.resolved(history)
    return resolved


def _settings(alike: Sequence[History], games: Sequence[GameAnalysis]) -> dict[str, str]:
    source = alike[0].source
    settings = provenance.deciding(source.settings) | {"rounds": source.rounds_done}
    for name, value in _resolved(alike[0], games).items():
        if settings.get(name) in (None, []):
            settings[name] = f"{shown_setting(value)} (automatic)"
    seeds = [seed for history in alike for seed in history.source.seeds.tolist()]
    settings |= {"seed": spans(seeds), "seeds": len(seeds)}
    settings["fingerprint of the inputs"] = source.fingerprint
    return {name: shown_setting(value) for name, value in settings.items()}


def _settings_tables(histories: Sequence[History], games: Sequence[GameAnalysis]) -> list[Table]:
    conditions = by_condition(histories)
    rows = [_settings(alike, games) for alike in conditions.values()]
    texts = pd.DataFrame(rows, list(conditions)).fillna("")
    varies = texts.nunique() > 1
    shared = provenance.settings_table(
        "Settings that all runs share.", texts.iloc[0][~varies].to_dict()
    )
    if not varies.any():
        return [shared]
    differing = texts.loc[:, varies]
    if len(texts) <= _MOST_SIDE_BY_SIDE and "setting" not in conditions:
        turned = differing.T.reset_index(names="setting")
        return [
            Table("Settings that differ.", turned, settings=list(turned), most_rows=len(turned)),
            shared,
        ]
    named = differing.reset_index(names="condition")
    return [Table("Settings that differ.", named, settings=list(differing)), shared]


def _folders(histories: Sequence[History]) -> Table:
    rows = pd.DataFrame(
        {
            "folder": source.name,
            "condition": source.condition,
            "seeds": spans(source.seeds.tolist()),
            "trained by emcomm": provenance.trained_by(source),
            "with torch": str(source.config["versions"].get("torch", "")),
        }
        for source in (history.source for history in histories)
    )
    if rows.folder.equals(rows.condition):
        rows = rows.drop(columns="condition")
    return Table("The folders. Run 0 of each has its first seed, run 1 the next, and so on.", rows)


def settings_section(
    histories: Sequence[History],
    games: Sequence[GameAnalysis],
    locations: Sequence[str],
    options: Mapping[str, Any],
) -> Section:
    """`options` are those of `analyze`."""
    blocks: list[Block] = [_folders(histories)]
    for source in (history.source for history in histories[:_MOST_REPEATED]):
        is_unfinished = source.rounds_done != source.shape.rounds
        changed = {"rounds": source.last_round} if is_unfinished else {}
        blocks += provenance.repeat(source, ["simulate"], source.name, **changed)
    if len(histories) > _MOST_REPEATED:
        blocks.append("The other folders are repeated in the same way.")
    used = {f"--{name}": value or None for name, value in options.items() if name != "dialect"}
    used = {"emcomm version": provenance.this_version(), "--dialect": options["dialect"]} | used
    command = ["emcomm", "analyze", *locations, *provenance.options(**options)]
    blocks += [
        Command("To make this report again:", command),
        provenance.settings_table("The options of this analysis.", used, "option"),
        *_settings_tables(histories, games),
    ]
    return Section("Settings", blocks)
