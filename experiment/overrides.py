"""Settings that differ for some agents: a few changes, laid over a group that all others share."""

from collections.abc import Collection, Mapping
from typing import Any

from emcomm.experiment.errors import EmcommError, suggestion
from emcomm.experiment.settings import Model, Tree, validate


def overridden(shared: Model, changes: Mapping[str, Any]) -> Model:
    if not changes:
        return shared
    return validate(type(shared), shared.model_dump() | dict(changes))


def checked_changes(
    shared: Model, changes: Mapping[str, Any], allowed: Collection[str], where: str
) -> Tree:
    """The changes as they are stored, in the order of their names. `where` is their setting."""
    for name in changes:
        if name not in allowed:
            raise ValueError(f"{where} has no setting {name!r}; {suggestion(name, allowed)}")
    try:
        changed = overridden(shared, changes)
    except EmcommError as error:
        raise ValueError(f"in {where}, {error}") from None
    for need in changed.needs():
        if not need.is_met and (idle := sorted(changes.keys() & need.names.split())):
            raise ValueError(f"{where}.{idle[0]} would have no effect: it needs {need.condition}")
    values = changed.model_dump(mode="json")
    return {name: values[name] for name in sorted(changes)}
