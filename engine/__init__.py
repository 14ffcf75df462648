"""Trains populations, in this process or on Ray actors."""

from emcomm.engine.agents.agent import Agent
from emcomm.engine.agents.population import load
from emcomm.engine.simulation import Result, resume, simulate

__all__ = ["Agent", "Result", "load", "resume", "simulate"]
