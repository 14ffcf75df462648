"""Stacked layers as ordinary torch modules, to compare trainers with."""

import numpy as np
import torch

from emcomm.engine.inputs import read_inputs
from emcomm.engine.settings import resolve
from emcomm.engine.training.job import Assignment, Job
from emcomm.experiment.settings import read_assignments


def start(worker_type, *assignments):
    settings, game = resolve(read_assignments(" ".join(assignments).split()))
    job = Job(game, settings.model_dump(), read_inputs(settings, game))
    return worker_type(job, Assignment(range(settings.seeds)), "cpu", 0)


def plain_layers(state, role, seat):
    """One agent's layers in a checkpoint, by name."""
    layers = torch.nn.ModuleDict()
    for key, stacked in state.items():
        if key.startswith(role) and key.endswith(".weight"):
            matrix = torch.tensor(stacked[seat])
            linear = layers[key.split(".")[1]] = torch.nn.Linear(matrix.shape[1] - 1, len(matrix))
            linear.load_state_dict({"weight": matrix[:, :-1], "bias": matrix[:, -1]})
    return layers


def assert_same_layers(agents, state, tolerance=1e-4):
    for (role, seat), layers in agents.items():
        for name, linear in layers.items():
            expected = torch.column_stack([linear.weight, linear.bias]).detach()
            actual = state[f"{role}.{name}.weight"][seat]
            np.testing.assert_allclose(actual, expected, atol=tolerance, err_msg=f"{role} {name}")
