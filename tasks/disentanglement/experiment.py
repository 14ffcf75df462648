"""Starts a disentanglement experiment in a folder, or goes on with it."""

import torch

from emcomm.experiment.devices import choose_device, compute_mode
from emcomm.experiment.errors import Interrupted
from emcomm.experiment.folder import Folder, Location
from emcomm.experiment.machine import require_memory
from emcomm.experiment.matrices import Data
from emcomm.experiment.progress import progress_bar
from emcomm.experiment.resuming import extending
from emcomm.experiment.runs import fresh_location
from emcomm.tasks.disentanglement import examples, training
from emcomm.tasks.disentanglement.runs import Models
from emcomm.tasks.disentanglement.settings import Disentanglement


def train(
    settings: Disentanglement,
    out: Location | None,
    progress: bool = True,
    data: Data | None = None,
    kind: str = "disentanglement",
) -> Models:
    """Start the experiment in a folder, or go on with the same one there.

    `data` stands in for the file `settings.data`.
    """
    is_too_small_for_gpu = settings.device == "auto" and not settings.data
    device = torch.device(choose_device("cpu" if is_too_small_for_gpu else settings.device))
    data = data or examples.read_given(settings)
    inputs = examples.prepare(data.values, settings) if data else {}
    if data:  # only its labels are needed from here on
        data = data._replace(values=inputs["values"][:0])
    advice = "lower seeds or units, or use fewer examples"
    require_memory(training.needed_bytes(settings, inputs), advice)
    folder = Folder(out or fresh_location(f"disentangle-{settings.experiment}"))
    with (
        folder.locked(),
        progress_bar("step", settings.steps, shown=progress) as report,
        compute_mode(settings.threads),
    ):
        stored = Models.open_or_create(folder, settings, inputs, kind)
        try:
            with extending(stored, settings.model_dump(mode="json"), ["metrics"]):
                models = Models(folder.location, kind)
                models.train(inputs, data, device, report)
        except KeyboardInterrupt:
            way_on = ": emcomm resume" if kind == "disentanglement" else ", repeat with --out"
            raise Interrupted(f"saved. To go on{way_on} {folder.as_argument}") from None
    return models
