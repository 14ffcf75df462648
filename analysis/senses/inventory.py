"""The lexicographer's view: a word's senses in a corpus, as a report."""

import os
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from emcomm.analysis.report import Block, Command, Plot, Section, Table, provenance
from emcomm.analysis.report.blocks import opening
from emcomm.analysis.report.plotting import colors
from emcomm.analysis.report.publishing import Analysis, publish
from emcomm.analysis.senses.figure import draw_instances, project
from emcomm.experiment.arrays import Arrays
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Folder, Location
from emcomm.experiment.identity import file_contents
from emcomm.experiment.repeats import require_unedited_files
from emcomm.experiment.report_folder import REPORT, ReportFolder
from emcomm.experiment.runs import Run, fresh_location, require_free
from emcomm.experiment.settings import Assignments, ConfigFile, given_layers
from emcomm.experiment.wording import counted
from emcomm.tasks.text.documents import Paths
from emcomm.tasks.text.instances import Instance
from emcomm.tasks.wsi.inventory import Inventory, take_inventory
from emcomm.tasks.wsi.settings import Listing, resolve_as

_CLAIMED = ("tables", "figures", REPORT)
_MOST_EXAMPLES = 50
_WORDS_IN_LEGEND = 3


@dataclass(frozen=True, repr=False)
class WordSenses(Analysis):
    inventory: Inventory


def marked(instance: Instance) -> str:
    return " ".join(f"{instance.left}[{instance.target}]{instance.right}".split())


def _tables(inventory: Inventory) -> dict[str, pd.DataFrame]:
    found, entries = inventory.senses, inventory.entries
    senses = pd.DataFrame(
        {"sense": e.sense, "share": e.share, "instances": e.instances}
        | {"context_words": ", ".join(e.words), "substitutes": ", ".join(e.substitutes) or None}
        for e in entries
    )
    examples = [(e.sense, marked(each), each.id) for e in entries for each in e.examples]
    x, y = project(found.points).T
    instances = {
        "instance": [each.id for each in found.instances],
        "sense": found.weights.argmax(1) + 1,
        "label": [next(iter(each.labels), None) for each in found.instances],
        "sentence": list(map(marked, found.instances)),
    }
    return {
        "senses": senses.dropna(axis="columns", how="all"),
        "examples": pd.DataFrame(examples, columns=["sense", "sentence", "instance"]),
        "instances": pd.DataFrame(instances).assign(x=x, y=y).dropna(axis="columns", how="all"),
    }


def _sections(inventory: Inventory, tables: dict[str, pd.DataFrame]) -> list[Section]:
    instances, examples = tables["instances"], tables["examples"]
    names = {
        e.sense: f"{e.sense}: {', '.join((e.substitutes or e.words)[:_WORDS_IN_LEGEND])}"
        for e in inventory.entries
    }
    views = {"Induced senses": instances.assign(label=instances.sense.map(names))}
    views |= {"Labels in the file": instances} if "label" in instances else {}
    used = f"{len(instances):,} of the word's {inventory.occurrences:,} occurrences"
    largest = instances.sense.value_counts()
    noun, verdict = "sense", "no person has checked"
    if inventory.chance and not inventory.chance.better_than_chance:
        noun, verdict = "cluster", "are no better than chance, and may not be senses"
    in_short = opening(
        f"Clustering {used} gave {counted(len(names), noun)}, which {verdict}.",
        f"The commonest is {noun} {names[largest.index[0]]}, with "
        f"{largest.iloc[0] / len(instances):.0%} of them.",
    )
    caption = "Each occurrence's context by t-SNE. Neighbours are alike; gaps have no scale."
    overview: tuple[Block, ...] = (
        *(f"{note}." for note in inventory.notes),
        Table("The senses, and the words that mark them.", tables["senses"], colors(largest.index)),
        Plot("senses", caption, partial(draw_instances, views)),
    )
    details = [
        Section(
            f"{noun.title()} {names[sense]}",
            [Table(f"Nearest to the {noun}'s centre.", rows.drop(columns="sense"))],
        )
        for sense, rows in examples.groupby("sense")
    ]
    return [in_short, Section("Senses", overview), *details]


def _models(settings: Listing) -> Arrays:
    return file_contents(vectors=settings.vectors, encoder=settings.encoder)


def word_senses(
    word: str,
    corpus: Paths,
    *,
    out: Location | None = None,
    examples: int = 3,
    config: ConfigFile = None,
    set: Assignments = (),
    progress: bool = True,
    **settings: Any,
) -> WordSenses:
    """List a word's senses in text files and folders, and write a folder with a report.

    It takes the settings of `emcomm.tasks.wsi.induce`.
    """
    if not 0 <= examples <= _MOST_EXAMPLES:
        raise EmcommError(f"examples must be from 0 to {_MOST_EXAMPLES}; got {examples}")
    layers = given_layers(config, set, settings)
    chosen = resolve_as(Listing, *layers)
    require_unedited_files(config, layers, lambda stored: _models(resolve_as(Listing, stored)))
    if out:
        require_free(Folder(out), _CLAIMED)
    files = [corpus] if isinstance(corpus, str | os.PathLike) else list(corpus)
    inventory = take_inventory(word, files, chosen, examples, progress)
    place = ReportFolder(out or fresh_location("wsi-senses"), "wsi senses")
    tables, folder = _tables(inventory), place.folder
    run = Run.create(folder, chosen.model_dump(mode="json"), _models(chosen), _CLAIMED, "wsi")
    title = f"Senses of “{inventory.word}”"
    given = provenance.assignments(provenance.deciding(run.settings))
    arguments = ["emcomm", "wsi", "senses", inventory.word, *files, "--examples", examples, *given]
    repeat = provenance.run_settings(run, [Command("To repeat this in a new folder:", arguments)])
    report = publish(place, title, tables, [*_sections(inventory, tables), repeat])
    return WordSenses(folder, tables, report.plots, inventory)
