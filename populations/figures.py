"""Which columns of `metrics` say how a run turned out, and which way is better."""

from collections.abc import Iterable
from typing import Literal

_BOOKKEEPING = {"run", "round", "games", "seconds", "exam_games", "training_reward"}
_HIGHER_IS_BETTER = (
    *("reward", "accuracy", "agreement", "agreement_within", "agreement_between"),
    *("topsim", "posdis", "bosdis", "synchronisation", "shuffle_loss"),
)
_LOWER_IS_BETTER = ("length",)


def figure_names(columns: Iterable[str]) -> list[str]:
    return [name for name in columns if name not in _BOOKKEEPING]


def goal(name: str) -> Literal["max", "min"] | None:
    """None where it depends on the question, as for `terms` and `entropy`."""
    if name.endswith(_HIGHER_IS_BETTER):
        return "max"
    return "min" if name.endswith(_LOWER_IS_BETTER) else None
