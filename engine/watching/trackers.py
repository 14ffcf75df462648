"""TensorBoard, Weights & Biases and MLflow. A run folder is one run in each of them."""

import hashlib
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any, ClassVar

from emcomm.engine.settings import Simulation
from emcomm.engine.watching.settings import turn_off_telemetry
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Folder
from emcomm.experiment.settings import flatten

TENSORBOARD, TOKEN = "tensorboard", "tracker.id"
_SECONDS_BETWEEN_SENDS = 2.0


def _identity(folder: Folder) -> str:
    """The same when a run resumes, and new for a new run in the same place."""
    if not folder.has(TOKEN):
        folder.write(TOKEN, secrets.token_hex().encode())
    return hashlib.sha256(folder.read(TOKEN)).hexdigest()[:16]


def _parameters(settings: Simulation) -> dict[str, Any]:
    """Without the places that might hold an address or credentials."""
    flat = flatten(settings)
    flat["init.run"] = [str(Folder(location)) for location in settings.init.runs]
    return {name: value for name, value in flat.items() if name != "address"}


class Tracker(ABC):
    """Is given the figures of each logged round from `first_round` on."""

    setting: ClassVar[str]
    """Turns it on. The extra that installs its library has the same name."""

    @abstractmethod
    def __init__(self, folder: Folder, settings: Simulation, first_round: int) -> None: ...

    @abstractmethod
    def log(self, round: int, figures: Mapping[str, float]) -> None: ...

    def flush(self) -> None:  # noqa: B027
        """Called before each checkpoint."""

    @abstractmethod
    def close(self, is_finished: bool) -> None: ...


class TensorBoard(Tracker):
    setting = "tensorboard"

    def __init__(self, folder: Folder, settings: Simulation, first_round: int) -> None:
        from tensorboardX import SummaryWriter

        if not folder.is_local:
            raise EmcommError(f"it writes into the run folder, and {folder} is not on this machine")
        # `purge_step` hides what an earlier process logged after its last checkpoint.
        self._writer = SummaryWriter(
            folder.path(TENSORBOARD),
            purge_step=first_round,
            flush_secs=int(_SECONDS_BETWEEN_SENDS),
            filename_suffix=f".{time.time_ns()}",
        )

    def log(self, round: int, figures: Mapping[str, float]) -> None:
        for name, value in figures.items():
            self._writer.add_scalar(name, value, round)

    def flush(self) -> None:
        self._writer.flush()

    def close(self, is_finished: bool) -> None:
        self._writer.close()


class WeightsAndBiases(Tracker):
    setting = "wandb"

    def __init__(self, folder: Folder, settings: Simulation, first_round: int) -> None:
        turn_off_telemetry()
        import wandb

        self._run = wandb.init(
            project=settings.wandb,
            name=PurePath(str(folder)).name,
            id=_identity(folder),
            resume="allow" if first_round else None,
            reinit="create_new",
            config=_parameters(settings),
            allow_val_change=True,
            settings=wandb.Settings(console="off", quiet=True),
        )
        # Its own steps may never go back, as rounds do after a kill.
        self._run.define_metric("*", step_metric="round")

    def log(self, round: int, figures: Mapping[str, float]) -> None:
        self._run.log({**figures, "round": round})

    def close(self, is_finished: bool) -> None:
        self._run.finish(exit_code=0 if is_finished else 1)


class MLflow(Tracker):
    setting = "mlflow"

    def __init__(self, folder: Folder, settings: Simulation, first_round: int) -> None:
        turn_off_telemetry()
        import mlflow

        self._entities, self._client = mlflow.entities, mlflow.MlflowClient()
        self._waiting: list[Any] = []
        self._sent_at = time.monotonic()
        client, name, identity = self._client, str(settings.mlflow), _identity(folder)
        known = client.get_experiment_by_name(name)
        experiment = known.experiment_id if known else client.create_experiment(name)
        if earlier := client.search_runs([experiment], f"tags.emcomm = '{identity}'"):
            self._id = earlier[0].info.run_id
            client.update_run(self._id, "RUNNING")
            return
        title = PurePath(str(folder)).name
        run = client.create_run(experiment, tags={"emcomm": identity}, run_name=title)
        self._id, parameters = run.info.run_id, _parameters(settings).items()
        client.log_batch(self._id, params=[self._entities.Param(k, str(v)) for k, v in parameters])

    def log(self, round: int, figures: Mapping[str, float]) -> None:
        now = int(time.time() * 1000)
        self._waiting += [self._entities.Metric(*figure, now, round) for figure in figures.items()]
        if time.monotonic() - self._sent_at > _SECONDS_BETWEEN_SENDS:
            self.flush()

    def flush(self) -> None:
        self._client.log_batch(self._id, self._waiting)
        self._waiting, self._sent_at = [], time.monotonic()

    def close(self, is_finished: bool) -> None:
        self.flush()
        self._client.set_terminated(self._id, "FINISHED" if is_finished else "KILLED")


TRACKERS: tuple[type[Tracker], ...] = (TensorBoard, WeightsAndBiases, MLflow)
