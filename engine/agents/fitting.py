"""Whether saved weights fit a game's networks."""

from emcomm.experiment.arrays import Arrays
from emcomm.experiment.errors import EmcommError
from emcomm.populations.modules import Architecture
from emcomm.populations.stack import LAGGED, RUNNING_BASELINE


def require_fit(architecture: Architecture, saved: Arrays, source: object, advice: str) -> None:
    """Refuse `[agents, ...]` weights that do not fit, naming the first tensor that differs."""
    role, parameters = architecture.role, architecture.parameters
    shapes = {name: list(a.shape[1:]) for name, a in saved.items() if not name.endswith(LAGGED)}
    for name in [*parameters, *shapes]:
        if name == RUNNING_BASELINE and not (name in parameters and parameters[name].trained):
            continue  # agents who learnt in one way may go on in another
        if name not in shapes:
            fault = "is not in it"
        elif name not in parameters:
            fault = "is in it, but not in this game"
        elif shapes[name] != list(parameters[name].shape):
            fault = f"is {shapes[name]} in it, but {list(parameters[name].shape)} in this game"
        else:
            continue
        raise EmcommError(f"{source} does not fit: the {role}'s {name!r} {fault}; {advice}")
