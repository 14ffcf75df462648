"""One module, into which any agent's weights can be put."""

import copy
import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from emcomm.experiment.errors import EmcommError
from emcomm.populations.modules.seeding import seeded

Factory = Callable[[], nn.Module]


def tensors_of(module: nn.Module) -> dict[str, Tensor]:
    """Parameters and buffers. Tied ones appear once, under their first name."""
    return dict(itertools.chain(module.named_parameters(), module.named_buffers()))


def _slots(module: nn.Module) -> Iterator[tuple[dict[str, Any], str]]:
    """Each place where the module holds a tensor: a table, and a key in it."""
    for layer in module.modules():
        for table in (layer._parameters, layer._buffers):
            yield from ((table, key) for key, tensor in table.items() if tensor is not None)


def _is_alike(one: Tensor, other: Tensor | None) -> bool:
    return other is not None and (one.shape, one.dtype) == (other.shape, other.dtype)


class Template:
    """What a factory builds, and which of its tensors each agent has its own copy of.

    Agents share only what is the same for all and never changes: such frozen parameters, and
    such buffers as are not persistent or not finite, like attention masks.
    """

    def __init__(self, factory: Factory, title: str, device: torch.device) -> None:
        self._factory, self.title, self._device = factory, title, device
        self.module = self._build(0)
        tensors, others = tensors_of(self.module), tensors_of(self._build(1))
        self._check(tensors)
        self._require_alike(tensors, others)
        persistent = self.module.state_dict()

        def is_shared(name: str, tensor: Tensor) -> bool:
            if not tensor.numel():
                return True
            if tensor.requires_grad or not torch.equal(tensor, others[name]):
                return False
            is_constant = name not in persistent or not tensor.isfinite().all()
            return isinstance(tensor, nn.Parameter) or is_constant

        self.own = {name: t for name, t in tensors.items() if not is_shared(name, t)}
        """The tensors that each agent has a copy of, as they are in one newborn."""
        self.parameters = [name for name, t in self.own.items() if isinstance(t, nn.Parameter)]
        self.buffers = list(self.own)[len(self.parameters) :]
        places = {id(tensor): place for place, tensor in enumerate(self.own.values())}
        slots = [(table, key, id(table[key])) for table, key in _slots(self.module)]
        self._slots = [(table, key, places[held]) for table, key, held in slots if held in places]
        self._shared = [(table, key) for table, key, held in slots if held not in places]
        self.module.to(device)
        for layer in self.module.modules():
            if isinstance(layer, nn.RNNBase):  # it would move an agent's weights out of the stack
                vars(layer)["flatten_parameters"] = lambda: None
        self._training: bool | None = None

    def _build(self, key: int) -> nn.Module:
        try:
            with seeded(key, self._device):
                module = self._factory()
        except TypeError as error:
            raise EmcommError(f"cannot build {self.title}: {error}") from error
        if not isinstance(module, nn.Module):
            raise EmcommError(
                f"{self.title} must be a torch.nn.Module, not {type(module).__name__}"
            )
        return module

    def _check(self, tensors: Mapping[str, Tensor]) -> None:
        for name, tensor in tensors.items():
            if nn.parameter.is_lazy(tensor):
                raise EmcommError(f"{self.title} has a lazy layer; give {name} its size")
            if tensor.requires_grad and tensor.dtype != torch.float32:
                raise EmcommError(f"{self.title} must learn in float32; {name} is {tensor.dtype}")

    def _require_alike(self, tensors: Mapping[str, Tensor], others: Mapping[str, Tensor]) -> None:
        for name, tensor in tensors.items():
            if not _is_alike(tensor, others.get(name)):
                raise EmcommError(f"{self.title} must be alike for all agents, but {name} differs")

    def newborn(self, key: int) -> dict[str, Tensor]:
        """The module's own initialisation, drawn from the key."""
        tensors = tensors_of(self._build(key))
        self._require_alike(self.own, tensors)
        return {name: tensors[name].detach() for name in self.own}

    def holding(self, own: Mapping[str, Tensor]) -> nn.Module:
        """A new module with copies of one agent's tensors, in evaluation mode."""
        module = copy.deepcopy(self._build(0))  # a factory may use one frozen part again and again
        tensors = tensors_of(module)
        with torch.no_grad():
            for name in self.own:
                tensors[name].copy_(own[name])
        return module.eval()

    def set_mode(self, training: bool) -> None:
        if training != self._training:
            self._training = training
            self.module.train(training)

    def call(
        self,
        path: tuple[str, ...],
        parameters: Sequence[Tensor],
        buffers: Sequence[Tensor],
        args: Any,
        kwargs: Any,
    ) -> tuple[Any, list[Tensor]]:
        """Call the module, or its part or method at `path`, with one agent's tensors in place.
        Returns the result, and the buffers as the call left them."""
        own = [*parameters, *buffers]
        before = [table[key] for table, key, _ in self._slots]
        shared = [(table[key], table[key]._version) for table, key in self._shared]
        for table, key, place in self._slots:
            table[key] = own[place]
        try:
            target: Any = functools.reduce(getattr, path, self.module)
            result = target(*args, **kwargs)
            for table, key, place in self._slots:
                own[place] = table[key]
        finally:
            for (table, key, _), tensor in zip(self._slots, before, strict=True):
                table[key] = tensor
        for (table, key), (tensor, version) in zip(self._shared, shared, strict=True):
            if table[key] is not tensor or tensor._version != version:
                raise EmcommError(
                    f"{self.title} changes {key}, which all agents share; "
                    "keep what changes in a persistent buffer of finite numbers"
                )
        return result, own[len(parameters) :]
