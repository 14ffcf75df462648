"""The LSTM's training in a model's folder: its log, its checkpoints and its progress."""

import dataclasses
import time
from typing import Any

import pyarrow as pa

from emcomm.experiment import checkpoints
from emcomm.experiment.errors import Interrupted
from emcomm.experiment.folder import Folder
from emcomm.experiment.interruption import deferred_interrupt
from emcomm.experiment.progress import progress_bar
from emcomm.experiment.tables import TableWriter
from emcomm.tasks.wsd.lstm_training import Progress, Trainer

_CHECKPOINT_SECONDS = 20.0


def finish_training(trainer: Trainer, folder: Folder, shown: bool) -> dict[str, Any]:
    """Go on from the checkpoint, if there is one. Returns figures for the model's summary."""
    if checkpoint := checkpoints.latest(folder):
        trainer.optimiser.restore(*checkpoint.read(folder))
        trainer.progress = Progress(**checkpoint.progress)
    progress, writer, saved_at = trainer.progress, TableWriter(folder), time.monotonic()
    resumed_from, most = progress.epoch, trainer.last_epoch
    writer.rewind(["metrics"], resumed_from)
    with (
        deferred_interrupt() as interrupt,
        progress_bar("epoch", most, resumed_from, shown) as show,
    ):
        while progress.epoch < trainer.last_epoch:
            figures = trainer.advance()
            row = {"epoch": progress.epoch, "steps": progress.steps} | figures
            writer.append(progress.epoch, {"metrics": pa.Table.from_pylist([row])})
            status = f"loss {figures['loss']:.3f}"
            if progress.best_accuracy is not None:
                status += f"  best validation {progress.best_accuracy:.1%}"
            if skipped := most - trainer.last_epoch:
                status += f"  {skipped} epochs skipped"
            show(progress.epoch + skipped, status)
            if (stops := interrupt.is_set()) or time.monotonic() > saved_at + _CHECKPOINT_SECONDS:
                writer.flush()
                state = [trainer.optimiser.export()]
                checkpoints.write(folder, progress.epoch, dataclasses.asdict(progress), state)
                saved_at = time.monotonic()
            if stops:
                raise Interrupted(f"saved at epoch {progress.epoch}. To go on, repeat the command")
    writer.flush()
    return {
        "validation_accuracy": progress.best_accuracy,
        "validated_on": int(trainer.held.sum()),
        "epochs": progress.epoch,
        "best_epoch": progress.best_epoch or None,
        "resumed_from": resumed_from or None,
        "vector_coverage": trainer.lexicon.coverage,
    }
