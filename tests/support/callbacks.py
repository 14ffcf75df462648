"""Callbacks that settings can name."""

from emcomm.engine import Callback


class FirstWord(Callback):
    goals = {"first_word": "max"}  # noqa: RUF012

    def __call__(self, metrics):
        return {"first_word": metrics.agent(metrics.living()[-1]).speak(["C1"])[0][0]}
