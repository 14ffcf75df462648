"""The settings that name callbacks and trackers."""

import os
from typing import Annotated, Any

from pydantic import BeforeValidator

SENDING = ("wandb", "mlflow")
"""The trackers that may send data, which a folder alone must therefore never turn on."""


def turn_off_telemetry() -> None:
    """Their libraries would also report to their makers. Call this before importing them."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")


def _as_names(given: Any) -> Any:
    return [given] if isinstance(given, str) else given or []


def _as_project(given: Any) -> Any:
    """`true` stands for the name `emcomm`, and `false` for none."""
    return {"true": "emcomm", "false": None}.get(str(given).lower(), given)


Names = Annotated[list[str], BeforeValidator(_as_names)]
Project = Annotated[str | None, BeforeValidator(_as_project)]
