"""What each agent of one role is made of, and the stack that holds many of them."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from emcomm.experiment.arrays import Ints
from emcomm.experiment.errors import EmcommError
from emcomm.populations.keys import Keys, fold
from emcomm.populations.modules.pairwise import Pairwise, Rows
from emcomm.populations.modules.template import Factory, Template
from emcomm.populations.optimizers import OptimizerSettings
from emcomm.populations.stack import Parameter, Stack, Weights


class Lagged(NamedTuple):
    """A module with a target network: a copy of its weights, refreshed every so many steps."""

    factory: Factory
    steps: int


Network = Factory | Lagged | Mapping[str, Parameter | Factory | Lagged]
"""One module, or named modules and parameters."""


def stack_name(module: str, tensor: str) -> str:
    return f"{module}.{tensor}" if module else tensor


class Architecture:
    """A role's network, with every tensor of its modules listed as a `Parameter`."""

    def __init__(self, role: str, network: Network, device: torch.device) -> None:
        self.role, self.device = role, device
        self.parameters: dict[str, Parameter] = {}
        self.templates: dict[str, Template] = {}
        """By the modules' names. A module that is the whole network has the name ""."""
        self.pairwise = Pairwise()
        for name, part in network.items() if isinstance(network, Mapping) else [("", network)]:
            if isinstance(part, Parameter):
                self.parameters[name] = part
            else:
                self._add_module(name, *(part if isinstance(part, Lagged) else (part, 0)))

    def _add_module(self, name: str, factory: Factory, lag: int) -> None:
        title = f"the {self.role}'s {name or 'network'}"
        if isinstance(factory, nn.Module) or not callable(factory):
            example = type(factory).__name__ if isinstance(factory, nn.Module) else "MyModule"
            raise EmcommError(
                f"{title} must be a function that builds a module, such as "
                f"`lambda: {example}(...)`, so that each agent gets its own"
            )
        self.templates[name] = template = Template(factory, title, self.device)
        for key, tensor in template.own.items():
            trained = tensor.requires_grad
            self.parameters[stack_name(name, key)] = Parameter(
                tuple(tensor.shape),
                0,
                trained=trained,
                lag=lag if trained else 0,
                dtype=tensor.dtype,
            )

    def template(self, name: str) -> Template:
        if name not in self.templates:
            names = ", ".join(map(repr, self.templates)) or "none"
            raise EmcommError(f"the {self.role} has no module {name!r}; it has {names}")
        return self.templates[name]

    def stack(self, rows: int, optimizer: OptimizerSettings) -> Stack:
        if self.templates:
            return ModuleStack(self, rows, optimizer)
        return Stack(self.role, self.parameters, rows, optimizer, self.device)

    def newborn(self) -> Weights:
        """Any one agent's weights, ready to play in training."""
        stack = self.stack(1, OptimizerSettings())
        stack.renew(np.zeros(1, np.int64), np.zeros(1, np.uint64))
        return stack.take(slice(0, 1), trained=True)

    def module(self, weights: Weights, row: int = 0, name: str = "") -> nn.Module:
        """One agent's module as the user wrote it, on the host, with copies of its weights."""
        template = self.template(name)
        return template.holding({key: weights[stack_name(name, key)][row] for key in template.own})


class ModuleWeights(dict[str, Tensor]):
    """Some agents' weights, which know the modules that they belong in."""

    def __init__(self, weights: Weights, architecture: Architecture, agents: int) -> None:
        super().__init__(weights)
        self.architecture, self.agents = architecture, agents
        self.changed: dict[str, Tensor] = {}
        """Buffers, as the calls in training have left them."""
        self.rows: dict[Hashable, Rows] = {}
        """Each module's parameters, kept from one call to the next."""
        self.calls = 0
        """Counts the calls, so that each has its own random draws."""


class ModuleStack(Stack):
    """A stack in which some of the tensors belong to modules."""

    def __init__(self, architecture: Architecture, rows: int, optimizer: OptimizerSettings) -> None:
        role, device = architecture.role, architecture.device
        super().__init__(role, architecture.parameters, rows, optimizer, device)
        self._architecture = architecture

    def renew(self, rows: Ints, keys: Keys) -> None:
        super().renew(rows, keys)
        for name, template in self._architecture.templates.items():
            own_keys = fold(keys, f"{self.name}.{name}")
            for row, key in zip(rows.tolist(), own_keys.tolist(), strict=True):
                for tensor_name, tensor in template.newborn(key).items():
                    self.weights[stack_name(name, tensor_name)][row] = tensor.flatten()

    def take(self, rows: Tensor | slice, trained: bool = False) -> ModuleWeights:
        agents = len(self.steps[rows] if isinstance(rows, slice) else rows)
        return ModuleWeights(super().take(rows, trained), self._architecture, agents)

    def changes(self, taken: Weights) -> Weights:
        assert isinstance(taken, ModuleWeights)
        return taken.changed
