"""Trains populations, in this process or on Ray actors, and uses the trained agents."""

from emcomm.engine.agents.agent import Agent
from emcomm.engine.agents.crossplay import crossplay
from emcomm.engine.agents.ease import ease_of_learning
from emcomm.engine.agents.population import load
from emcomm.engine.agents.voting import vote
from emcomm.engine.simulation import Result, resume, simulate
from emcomm.engine.watching.callbacks import Callback

__all__ = [
    "Agent",
    "Callback",
    "Result",
    "crossplay",
    "ease_of_learning",
    "load",
    "resume",
    "simulate",
    "vote",
]
