"""A task that costs nothing, for the tests of sweeps. It peaks at x = 0.3."""

import os
import signal
import time
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from emcomm.engine.sweeps import Task
from emcomm.experiment.settings import Need, Settings


class ToySettings(Settings):
    x: float = 0.0
    size: int = 1
    shape: Literal["round", "square"] | int = "round"
    steps: int = 9
    fault: Literal["none", "raise", "nan", "die", "die once", "kill", "interrupt", "edit"] = "none"
    pause: float = 0.0
    diary: Path | None = None
    """A file that each trial adds a line to as it starts."""
    data: Path | None = None
    corners: int = 4

    def needs(self):
        yield Need("corners", "shape=square", self.shape == "square")


class Toy(Task):
    settings_type = ToySettings
    metrics: ClassVar = {"score": "max", "cost": "min", "process": None, "test_score": "max"}

    def read_inputs(self):
        data = self.settings.data
        return {"offset": np.array(float(data.read_text()) if data else 0.0)}

    def length(self):
        return self.settings.steps

    def train(self, inputs, share):
        settings, seeds = self.settings, np.array(share.seeds)
        is_first_time = not (settings.diary and settings.fault in settings.diary.read_text())
        if settings.diary:
            with settings.diary.open("a") as diary:
                print(settings.x, *seeds, settings.fault, file=diary)
        if settings.fault == "edit":
            settings.data.write_text("100")
        if settings.fault == "raise":
            raise ZeroDivisionError("on purpose")
        if settings.fault == "die" or (settings.fault in ("die once", "kill") and is_first_time):
            os.kill(os.getpid(), signal.SIGKILL)
        for step in range(1, settings.steps + 1):
            time.sleep(settings.pause)
            if settings.fault == "interrupt" and is_first_time and step == 1:
                signal.raise_signal(signal.SIGINT)
            score = step / settings.steps - (settings.x - 0.3) ** 2 + seeds / 100 + inputs["offset"]
            same = np.ones(len(seeds))
            yield (
                step,
                {
                    "score": score * (np.nan if settings.fault == "nan" else 1),
                    "cost": same * settings.x,
                    "process": same * os.getpid(),
                },
            )
