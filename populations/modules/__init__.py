"""Lets ordinary `torch.nn.Module`s be agents: each has its own copy, and many compute at once."""

from emcomm.populations.modules.architecture import Architecture, Lagged, Network
from emcomm.populations.modules.copies import Copies, copies
from emcomm.populations.modules.faults import require_shape

__all__ = ["Architecture", "Copies", "Lagged", "Network", "copies", "require_shape"]
