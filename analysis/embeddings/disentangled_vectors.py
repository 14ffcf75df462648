"""The report on disentangled word vectors."""

from typing import Any

from emcomm.analysis.disentanglement.pipeline import tabulate
from emcomm.analysis.disentanglement.sections import in_short, sections
from emcomm.analysis.report import Command, Section, Table, provenance
from emcomm.analysis.report.publishing import Analysis, publish
from emcomm.experiment.folder import Location
from emcomm.experiment.report_folder import ReportFolder
from emcomm.experiment.settings import Assignments, ConfigFile, given_layers
from emcomm.tasks.embeddings.disentangling import disentangle
from emcomm.tasks.embeddings.similarity import Source
from emcomm.tasks.text.vectors import Vectors


def disentangle_vectors(
    source: Source,
    *,
    words: int = 20_000,
    top: int = 5,
    out: Location | None = None,
    config: ConfigFile = None,
    set: Assignments = (),
    progress: bool = True,
    force: bool = False,
    **settings: Any,
) -> Analysis:
    """Fit autoencoders to the first `words` vectors, at unit length, with L_Σ and without.

    It takes the settings of `disentangle`. Its tables are `comparison` and `dimensions`, which has
    each unit's `top` words at both ends. The whole vocabulary's codes go to `out/vectors`.
    """
    layers = given_layers(config, set, settings)
    models, comparison, dimensions = disentangle(source, layers, words, top, out, progress)
    tables = tabulate(models) | {"comparison": comparison, "dimensions": dimensions}
    own = [
        Table("Before and after. Correlations are measured on held-out words.", comparison),
        Table("The words at each end of the live units.", tables["dimensions"]),
    ]
    before, after = comparison.mapc.iloc[0], comparison.mapc.iloc[-1]
    change = (
        f"The mean absolute correlation between dimensions goes from {before:.3f} in the original "
        f"vectors to {after:.3f}."
    )
    named = "VECTORS" if isinstance(source, Vectors) else source
    given = {k: v for k, v in provenance.deciding(models.settings).items() if k != "data"}
    arguments = [named, *provenance.options(words=words, top=top), *provenance.assignments(given)]
    command = Command(
        "To repeat this in a new folder:", ["emcomm", "embed", "disentangle", *arguments]
    )
    parts = [
        in_short(models, tables, change),
        Section("Words", own),
        *sections(models, tables, [command]),
    ]
    place = ReportFolder(models.folder.location, "embed disentangle", force)
    return publish(place, f"Disentangling {models.settings['data']}", tables, parts)
