"""The LSTM's updates, with the moving average of its weights and the best average so far."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from emcomm.experiment.arrays import Arrays
from emcomm.tasks.wsd.settings import LstmSettings

# The paper's schedule, completed from the authors' code.
_MOMENTUM, _DECAY, _DECAY_STEPS, _LEAST_SHARE, _LONGEST_GRADIENT = 0.1, 0.96, 60, 0.025, 10.0


class Optimiser:
    def __init__(self, network: nn.Module, settings: LstmSettings) -> None:
        self.settings, rate = settings, settings.learning_rate
        self.weights: list[Tensor] = [each for each in network.parameters() if each.requires_grad]
        self.average, self.best = ([w.detach().clone() for w in self.weights] for _ in range(2))
        self.rule: torch.optim.Optimizer = (
            torch.optim.SGD(self.weights, rate, _MOMENTUM, fused=True)
            if settings.optimizer == "sgd"
            else torch.optim.Adam(self.weights, rate, fused=True)
        )

    def step(self, loss: Tensor, steps_done: int) -> None:
        self.rule.zero_grad()
        loss.backward()
        if self.settings.optimizer == "sgd":
            share = max(_LEAST_SHARE, _DECAY ** (steps_done / _DECAY_STEPS))
            self.rule.param_groups[0]["lr"] = self.settings.learning_rate * share
            nn.utils.clip_grad_norm_(self.weights, _LONGEST_GRADIENT)
        self.rule.step()
        decay = min(self.settings.averaging, steps_done / (steps_done + 10))
        with torch.no_grad():
            torch._foreach_lerp_(self.average, self.weights, 1 - decay)

    @staticmethod
    @torch.no_grad()
    def _copy(source: list[Tensor], target: list[Tensor]) -> None:
        torch._foreach_copy_(target, source)

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Give the network the averaged weights for a while."""
        current = [each.detach().clone() for each in self.weights]
        self._copy(self.average, self.weights)
        try:
            yield
        finally:
            self._copy(current, self.weights)

    def keep_best(self) -> None:
        self._copy(self.average, self.best)

    def return_to_best(self) -> None:
        self._copy(self.best, self.average)
        self._copy(self.best, self.weights)

    def _copies(self) -> dict[str, Tensor]:
        groups = {"weights": self.weights, "average": self.average, "best": self.best}
        return {f"{name}.{n}": each for name in groups for n, each in enumerate(groups[name])}

    def export(self) -> Arrays:
        state = self.rule.state_dict()["state"]
        moments = {f"rule.{n}.{name}": state[n][name] for n in state for name in state[n]}
        return {name: each.numpy(force=True) for name, each in (self._copies() | moments).items()}

    @torch.no_grad()
    def restore(self, arrays: Arrays) -> None:
        for name, each in self._copies().items():
            each.copy_(torch.tensor(arrays[name]))
        saved = self.rule.state_dict()
        for key in (key for key in arrays if key.startswith("rule.")):
            _, number, name = key.split(".")
            saved["state"].setdefault(int(number), {})[name] = torch.tensor(arrays[key])
        self.rule.load_state_dict(saved)
