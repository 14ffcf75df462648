"""Makes the searcher, scheduler and callbacks that a sweep names."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ray import tune

from emcomm.engine.sweeps.components import Component
from emcomm.engine.sweeps.trial import cause
from emcomm.engine.watching.settings import SENDING, turn_off_telemetry
from emcomm.experiment.classes import find_class
from emcomm.experiment.errors import EmcommError, suggestion
from emcomm.experiment.settings import Tree

_SHORT_NAMES: dict[str, Mapping[str, str]] = {
    "search": {
        "optuna": "ray.tune.search.optuna:OptunaSearch",
        "hyperopt": "ray.tune.search.hyperopt:HyperOptSearch",
        "bayesopt": "ray.tune.search.bayesopt:BayesOptSearch",
        "ax": "ray.tune.search.ax:AxSearch",
        "bohb": "ray.tune.search.bohb:TuneBOHB",
        "hebo": "ray.tune.search.hebo:HEBOSearch",
        "zoopt": "ray.tune.search.zoopt:ZOOptSearch",
    },
    "scheduler": {
        "asha": "ray.tune.schedulers:ASHAScheduler",
        "median_stopping_rule": "ray.tune.schedulers:MedianStoppingRule",
        "hyperband": "ray.tune.schedulers:HyperBandScheduler",
        "hb_bohb": "ray.tune.schedulers:HyperBandForBOHB",
    },
    "callback": {
        "csv": "ray.tune.logger:CSVLoggerCallback",
        "json": "ray.tune.logger:JsonLoggerCallback",
        "tensorboard": "ray.tune.logger:TBXLoggerCallback",
        "wandb": "ray.air.integrations.wandb:WandbLoggerCallback",
        "mlflow": "ray.air.integrations.mlflow:MLflowLoggerCallback",
    },
}
_BASES: dict[str, type] = {
    "search": tune.search.Searcher,
    "scheduler": tune.schedulers.TrialScheduler,
    "callback": tune.Callback,
}


@contextmanager
def blaming(kind: str, component: Component) -> Iterator[None]:
    """A fault in the code of a searcher, scheduler or callback ends the sweep with one line."""
    try:
        yield
    except EmcommError:
        raise
    except Exception as error:
        raise EmcommError(f"the {kind} {component.name!r} failed: {cause(error)}") from error


def find(kind: str, component: Component) -> Any:
    base = _BASES[kind]
    if component.name in SENDING:
        turn_off_telemetry()
    if component.instance is None:
        return find_class(kind, component.name, _SHORT_NAMES[kind], base)
    if not isinstance(component.instance, base):
        raise EmcommError(f"the {kind} {component.name!r} is not a {base.__name__} of Tune's")
    return type(component.instance)


def make(kind: str, component: Component, defaults: Tree | None = None) -> Any:
    """A default is passed if the class takes it and the sweep does not give it."""
    if component.name in SENDING:
        defaults = {"project": "emcomm", "experiment_name": "emcomm"}
    found = find(kind, component)
    if component.instance is not None:
        return component.instance
    parameters = inspect.signature(found).parameters
    takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters.values())
    for name in component.arguments:
        if name not in parameters and not takes_any:
            advice = suggestion(name, parameters) if parameters else "it takes none"
            raise EmcommError(f"the {kind} {component.name!r} has no argument {name!r}; {advice}")
    taken = {name: value for name, value in (defaults or {}).items() if name in parameters}
    with blaming(kind, component):
        return found(**taken | component.arguments)
