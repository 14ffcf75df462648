"""Calls many agents' copies of a module as if they were one."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from emcomm.experiment.errors import EmcommError
from emcomm.populations.draws import Draws
from emcomm.populations.modules.architecture import ModuleWeights, stack_name
from emcomm.populations.modules.pairwise import Rows
from emcomm.populations.modules.template import Template
from emcomm.populations.stack import LAGGED, Weights


@dataclasses.dataclass(frozen=True)
class Copies:
    """Each pair's own copy of a module. Call it, or any of its methods or parts, as the module
    itself, with one more axis in front of each tensor: `[pairs, games, ...]`."""

    _weights: ModuleWeights
    _name: str
    _draws: Draws | None
    _training: bool
    _lagged: bool
    _path: tuple[str, ...] = ()

    def __getattr__(self, attribute: str) -> "Copies":
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        return dataclasses.replace(self, _path=(*self._path, attribute))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        weights, architecture = self._weights, self._weights.architecture
        template = architecture.template(self._name)
        buffer_names = [stack_name(self._name, key) for key in template.buffers]
        weights.calls += 1
        template.set_mode(self._training)
        result, buffers = architecture.pairwise(
            functools.partial(self._call_one, template),
            ([weights[name] for name in buffer_names], args, kwargs),
            self._keys(),
            weights=self._parameters(template),
            name=".".join((template.title, *self._path)),
            purpose=f"{architecture.role} call {weights.calls}" if self._draws else "",
            training=self._training,
        )
        if buffers:
            for name, buffer in zip(buffer_names, buffers, strict=True):
                weights.changed[name] = _like(weights[name], buffer)
            weights.update(weights.changed)
        return result

    def _call_one(
        self,
        template: Template,
        parameters: Sequence[Tensor],
        buffers: Sequence[Tensor],
        *given: Any,
    ) -> tuple[Any, list[Tensor]]:
        # Copied, since they may be views of the stack, and the call may yet fail under `vmap`.
        result, after = template.call(self._path, parameters, [b.clone() for b in buffers], *given)
        return result, after if self._training and not self._lagged else []

    def _parameters(self, template: Template) -> Rows:
        weights, use = self._weights, (self._name, self._lagged, torch.is_grad_enabled())
        if use not in weights.rows:
            names = [stack_name(self._name, key) for key in template.parameters]
            if self._lagged:
                names = [name + LAGGED if name + LAGGED in weights else name for name in names]
            weights.rows[use] = Rows([weights[name] for name in names], weights.agents)
        return weights.rows[use]

    def _keys(self) -> Tensor:
        if self._draws:
            return self._draws.keys
        device = self._weights.architecture.device
        return torch.zeros(self._weights.agents, dtype=torch.int64, device=device)


def _like(before: Tensor, after: Tensor) -> Tensor:
    """A module may have put a tensor of another type, or with gradients, in a buffer's place."""
    is_alike = after.dtype == before.dtype and not after.requires_grad
    return after if is_alike else after.detach().to(before.dtype)


def copies(
    weights: Weights,
    name: str = "",
    draws: Draws | None = None,
    training: bool = False,
    lagged: bool = False,
) -> Copies:
    """The module `name` of the agents that have these weights; without a name, their whole network.

    It is in evaluation mode unless `training`. With `lagged` it is the target network.
    """
    if not isinstance(weights, ModuleWeights):
        raise EmcommError("these weights have no modules; pass them on as the engine gave them")
    return Copies(weights, name, draws, training, lagged)
