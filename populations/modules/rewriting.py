"""Makes a module's calls of torch follow the rules for stacked agents."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch.distributions import Distribution
from torch.nn import functional
from torch.overrides import TorchFunctionMode, redispatch_function

from emcomm.populations.modules import activations, chance, layers, recurrent
from emcomm.populations.modules.pair import Pair
from emcomm.populations.modules.seeding import GLOBAL_STATE

_RULES = activations.RULES | chance.RULES | layers.RULES | recurrent.RULES
_COMPOSITES = {
    functional.multi_head_attention_forward,
    functional.dropout1d,
    functional.dropout2d,
    functional.dropout3d,
}
"""Functions whose inner calls the rules must see."""

warnings.filterwarnings("ignore", "There is a performance drop because we have not yet implemented")
warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous chunk")


class Rewriting(TorchFunctionMode):
    """Puts the rules in the place of torch's functions."""

    def __init__(self, pair: Pair) -> None:
        super().__init__()
        self._pair = pair

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func in _RULES and kwargs.get("generator") is None:
            kwargs.pop("generator", None)
            return _RULES[func](self._pair, func, *args, **kwargs)
        if func in _COMPOSITES:
            with self:
                return redispatch_function(func, types, args, kwargs)
        return func(*args, **kwargs)


@contextmanager
def unvalidated_distributions() -> Iterator[None]:
    """Their checks would wait for a GPU at every symbol. The engine notices a NaN itself."""
    with GLOBAL_STATE:
        before = Distribution._validate_args
        Distribution.set_default_validate_args(False)
        try:
            yield
        finally:
            Distribution.set_default_validate_args(before)
