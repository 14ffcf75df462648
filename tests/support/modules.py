"""Small stacks of modules."""

from functools import partial

import numpy as np
import torch
from torch import nn

from emcomm.populations.draws import Draws
from emcomm.populations.keys import from_seeds
from emcomm.populations.modules import Architecture
from emcomm.populations.optimizers import OptimizerSettings

ADAM = OptimizerSettings(learning_rate=0.01, epsilon=1e-3)  # which keeps rounding errors small


class Wrapped(nn.Module):
    def __init__(self, build, use):
        super().__init__()
        self.layer, self.use = build(), use

    def forward(self, x):
        return self.use(self.layer, x)


def wrapped(build, use=lambda layer, x: layer(x)):
    return partial(Wrapped, build, use)


def newborns(factory, agents):
    architecture = Architecture("speaker", factory, torch.device("cpu"))
    stack = architecture.stack(agents, ADAM)
    stack.renew(np.arange(agents), from_seeds(np.arange(agents)))
    return architecture, stack


def draws(keys):
    keys = torch.tensor(keys, dtype=torch.int64) * 7919
    return Draws(keys, keys * 0, torch.zeros(()))
