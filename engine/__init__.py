"""Trains populations, in this process or on Ray actors."""

from emcomm.engine.simulation import Result, resume, simulate

__all__ = ["Result", "resume", "simulate"]
