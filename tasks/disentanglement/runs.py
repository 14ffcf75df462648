"""A folder that holds a disentanglement experiment: its models, and tables about them."""

import time
from functools import cached_property
from threading import Event
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import torch

from emcomm.experiment import checkpoints, progress
from emcomm.experiment.arrays import Arrays
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Folder, Location
from emcomm.experiment.runs import CONFIG, Run
from emcomm.experiment.tables import TableWriter, write_table
from emcomm.populations.penalties import PenaltySettings, covariance
from emcomm.tasks.disentanglement import measures
from emcomm.tasks.disentanglement.examples import normalised
from emcomm.tasks.disentanglement.networks import build_network
from emcomm.tasks.disentanglement.principal_components import pca_curve
from emcomm.tasks.disentanglement.settings import Disentanglement, resolve
from emcomm.tasks.disentanglement.training import Trainer, example_shape, logged_steps

_CLAIMED = ("metrics", "results", "units", "pca", "codes", checkpoints.FOLDER)
_MAY_CHANGE = {"steps", "data"}  # the data is known by its content
_CHECKPOINT_SECONDS = 30.0
_MOST_CORRELATED_UNITS = 100
_EXAMPLES_AT_ONCE = 1000


def penalty_name(condition: PenaltySettings) -> str:
    is_partial = condition.penalty == "lsigma" and not condition.penalty_diagonal
    return condition.penalty + "-off-diagonal" * is_partial if condition.penalty_weight else "none"


class Models(Run):
    """Trained models. `model` counts the seeds of each penalty in turn, as in the tables."""

    def __init__(self, location: Location, kind: str = "disentanglement") -> None:
        super().__init__(location, kind)

    @classmethod
    def open_or_create(
        cls, folder: Folder, settings: Disentanglement, inputs: Arrays, kind: str
    ) -> "Models":
        wanted = settings.model_dump(mode="json")
        if not folder.has(CONFIG):
            Run.create(folder, wanted, inputs, _CLAIMED, kind, kept=("centre", "scale"))
        models = cls(folder.location, kind)
        models.require_same(wanted, inputs, _MAY_CHANGE, models.resolved.model_dump(mode="json"))
        if (saved := checkpoints.latest(folder)) and saved.step > settings.steps:
            raise EmcommError(f"{folder} has reached step {saved.step}; steps cannot be fewer")
        models.amend(wanted)
        return cls(folder.location, kind)

    @cached_property
    def resolved(self) -> Disentanglement:
        return resolve(self.settings)

    def encode(self, examples: npt.ArrayLike, model: int | None = None) -> npt.NDArray[np.float32]:
        """`[examples, units]`, for examples in the units of the training data (images with their
        channels last). By default from the first seed of the chosen penalty."""
        settings, values = self.resolved, np.asarray(examples)
        if values.shape[1:] != (shape := example_shape(settings, self.inputs)):
            raise EmcommError(f"expected examples of shape {shape}, not {values.shape[1:]}")
        if (checkpoint := checkpoints.latest(self.folder)) is None:
            raise EmcommError(f"{self.folder} has no model yet")
        (state,), network = checkpoint.read(self.folder), build_network(settings, shape)
        row = [-settings.seeds if model is None else model]
        weights = {n: torch.tensor(state[f"model.{n}.weight"][row]) for n in network.parameters}
        scaling = self.inputs or {"centre": np.zeros(()), "scale": np.ones(())}
        pieces = np.array_split(values, len(values) // _EXAMPLES_AT_ONCE + 1)
        codes = [network.encode(weights, normalised(x, scaling).T[None])[0].T for x in pieces]
        return torch.cat(codes).numpy()

    def _keys(self, models: npt.NDArray[Any]) -> Arrays:
        settings = self.resolved
        condition, run = np.divmod(models, settings.seeds)
        weights = np.array([each.penalty_weight for each in settings.conditions])
        return {
            "model": models,
            "penalty": np.array([penalty_name(each) for each in settings.conditions])[condition],
            "penalty_weight": weights[condition],
            "seed": settings.seed + run,
        }

    def _units(self, trainer: Trainer) -> Any:
        """Each model's units by falling variance, with the correlations among the first."""
        covariances = covariance(trainer.examine("test")["code"].mT.double()).cpu()
        variances, order = measures.variances(covariances).sort(descending=True, stable=True)
        (models, units), top = order.shape, order[:, :_MOST_CORRELATED_UNITS]
        among = covariances[torch.arange(models)[:, None, None], order[..., None], top[:, None]]
        correlations = among / (variances[..., None] * variances[:, None, : top.shape[1]]).sqrt()
        columns = {
            "rank": np.tile(np.arange(1, units + 1), models),
            "unit": order.numpy().ravel(),
            "variance": variances.numpy().ravel(),
            "share": (variances / variances.sum(1, keepdim=True)).numpy().ravel(),
            "correlations": list(correlations.flatten(0, 1).float().numpy()),
        }
        return pa.table(self._keys(np.arange(models).repeat(units)) | columns)

    def _conclude(self, trainer: Trainer, inputs: Arrays) -> None:
        settings, examples = self.resolved, trainer.examples
        results = self._keys(np.arange(trainer.models)) | trainer.measure("test")
        tables = {"results": pa.table(results), "units": self._units(trainer)}
        values = inputs["values"] if inputs else examples.values[0].numpy(force=True)
        code = self.encode(values)[inputs["order"].argsort() if "order" in inputs else slice(None)]
        tables["codes"] = pa.table({f"unit_{unit}": column for unit, column in enumerate(code.T)})
        if inputs:
            parts = examples.of("training")[0], examples.of("test")[0]
            tables["pca"] = pa.table(pca_curve(*parts, settings.units, settings.factors))
        for name, table in tables.items():
            write_table(self.folder, f"{name}/{name}.parquet", table)

    def train(
        self, inputs: Arrays, device: torch.device, report: progress.Report, interrupt: Event
    ) -> bool:
        """Go on from the checkpoint, if there is one. Returns whether it reached the end."""
        settings, writer = self.resolved, TableWriter(self.folder)
        trainer, saved = Trainer(settings, inputs, device), -1
        models, saved_at = np.arange(trainer.models), time.monotonic()
        if checkpoint := checkpoints.latest(self.folder):
            trainer.stack.restore(models, *checkpoint.read(self.folder))
            trainer.step = saved = checkpoint.step
        writer.rewind(["metrics"], saved)
        for step in (step for step in logged_steps(settings) if step > saved):
            trainer.advance(step)
            figures = trainer.measure("validation")
            rows = self._keys(models) | {"step": np.full(len(models), step)} | figures
            writer.append(step, {"metrics": pa.table(rows)})
            mse, ud90 = (figures[name][-settings.seeds :].mean() for name in ("mse", "ud90"))
            report(step, f"mse {mse:.3g}  ud90 {ud90:.1f}")
            stops = interrupt.is_set()
            if stops or step == settings.steps or time.monotonic() > saved_at + _CHECKPOINT_SECONDS:
                writer.flush()
                checkpoints.write(self.folder, step, {}, [trainer.stack.export(slice(None))])
                saved_at = time.monotonic()
            if stops:
                return False
        self._conclude(trainer, inputs)
        return True
