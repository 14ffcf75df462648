"""The L_Σ experiments as a task. Trials never see the test examples."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

import torch

from emcomm.experiment.arrays import Arrays
from emcomm.experiment.devices import compute_mode
from emcomm.experiment.settings import Tree
from emcomm.tasks.disentanglement import examples, training
from emcomm.tasks.disentanglement.settings import FIGURE_WEIGHTS, Disentanglement, resolve
from emcomm.tasks.task import Goal, Goals, Share, Step, Task


class DisentanglementTask(Task[Disentanglement]):
    reserved = Task.reserved | {"compare"}
    input_settings = ("experiment", "data", "columns", "header", "encoding", "standardise")
    presets: ClassVar[Mapping[str, Tree]] = {
        "lsigma": {
            "metric": "tdv",
            "second_metric": "mse",
            "seeds": 10,
            "space": {"penalty_weight": list(FIGURE_WEIGHTS)},
        }
    }

    def __init__(self, *layers: Tree) -> None:
        self.settings = resolve(*layers, {"compare": []})

    def read_inputs(self) -> Arrays:
        return examples.read_inputs(self.settings)

    def goals(self, inputs: Arrays) -> Goals:
        goals: dict[str, Goal | None] = {"tdv": "max"}
        goals |= dict.fromkeys(("ud90", "mse", "cvr", "mapc", "live_units"), "min")
        goals["variance"] = None
        return goals | {"accuracy": "max"} if self.settings.experiment == "xor" else goals

    def length(self) -> int:
        return self.settings.steps

    def needed_bytes(self, inputs: Arrays, seeds: int) -> int:
        return training.needed_bytes(self.settings.model_copy(update={"seeds": seeds}), inputs)

    def train(self, inputs: Arrays, share: Share) -> Iterator[Step]:
        settings = self.settings.model_copy(update=share.as_settings)
        with compute_mode(share.threads):
            trainer = training.Trainer(settings, inputs, torch.device(share.device))
            for step in training.logged_steps(settings):
                trainer.advance(step)
                yield step, trainer.measure("validation")
