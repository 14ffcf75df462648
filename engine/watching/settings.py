"""The types of the settings that name callbacks and trackers."""

from typing import Annotated, Any

from pydantic import BeforeValidator


def _as_names(given: Any) -> Any:
    return [given] if isinstance(given, str) else given or []


def _as_project(given: Any) -> Any:
    """`true` stands for the name `emcomm`, and `false` for none."""
    return {"true": "emcomm", "false": None}.get(str(given).lower(), given)


Names = Annotated[list[str], BeforeValidator(_as_names)]
Project = Annotated[str | None, BeforeValidator(_as_project)]
