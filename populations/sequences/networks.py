"""What a channel needs of the networks at its two ends.

Each describes parameters and holds none: its methods take the weights of many agents. A thought
is `[pairs, width, games]`, symbols are `[pairs, steps, games]` integers, and a mixture of symbols
is `[pairs, words, steps, games]`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from torch import Tensor

from emcomm.populations.stack import Weights

Relax = Callable[[int, Tensor], Tensor]
"""From a step's number and its `[pairs, words, games]` logits to the mixture that is said."""


class Speaker(ABC):
    """Turns a thought into `max_length` symbols, each chosen in view of those before it."""

    parameters: dict[str, Any]
    width: int
    activations: int
    """Roughly how many numbers it computes in one game."""

    @abstractmethod
    def sample(self, weights: Weights, thought: Tensor, uniform: Tensor) -> tuple[Tensor, Tensor]:
        """Symbols, and the logits `[pairs, words, steps, games]` that they were drawn from."""

    @abstractmethod
    def likeliest(self, weights: Weights, thought: Tensor) -> Tensor:
        """The likeliest symbol at each step."""

    @abstractmethod
    def logits(self, weights: Weights, thought: Tensor, symbols: Tensor) -> Tensor:
        """The logits at each step, had it said these symbols."""

    @abstractmethod
    def relaxed(self, weights: Weights, thought: Tensor, relax: Relax) -> Tensor:
        """A mixture at each step, through which gradients pass."""


class Listener(ABC):
    """Turns symbols, or mixtures of them, into thoughts."""

    parameters: dict[str, Any]
    width: int
    activations: int

    @abstractmethod
    def read(self, weights: Weights, message: Tensor, lengths: Tensor | None = None) -> Tensor:
        """`[pairs, width, steps, games]`: the thought after each symbol. Given `[pairs, games]`
        lengths there is one step, the last of each message."""
