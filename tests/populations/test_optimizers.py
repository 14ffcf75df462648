"""Optimisers and schedules, against torch's own."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from torch import optim
from torch.optim import lr_scheduler

from emcomm.engine.settings import resolve
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.schedules import Schedule
from emcomm.populations import keys, ops
from emcomm.populations.optimizers import OptimizerSettings
from emcomm.populations.stack import Parameter, Stack

OPTIMIZERS = {
    "adam": ({}, optim.Adam, {}),
    "adamw": ({"weight_decay": 0.3}, optim.AdamW, {"weight_decay": 0.3}),
    "sgd": ({}, optim.SGD, {}),
    "sgd with momentum": ({"momentum": 0.9}, optim.SGD, {"momentum": 0.9}),
    "rmsprop": ({}, optim.RMSprop, {}),
}
SHAPES = {"matrix": (3, 7), "vector": (5,)}


@pytest.mark.parametrize("backend", [nullcontext, ops.plain_torch])
@pytest.mark.parametrize("clip_norm", [None, 5.0])
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_each_agent_steps_as_its_own_torch_optimizer_would(name, clip_norm, backend):
    ours, kind, theirs = OPTIMIZERS[name]
    settings = OptimizerSettings(
        kind=name.split()[0], learning_rate="cosine(0.1, 0.01 at 12)", clip_norm=clip_norm, **ours
    )
    parameters = {key: Parameter(shape, 1.0) for key, shape in SHAPES.items()}
    stack = Stack("test", parameters, 3, settings, torch.device("cpu"))
    stack.renew(np.arange(3), keys.from_seeds([0, 1, 2]))
    agents = [[stack.weights[key][row].clone() for key in SHAPES] for row in range(3)]
    optimizers = [kind(own, lr=0.1, **theirs) for own in agents]
    schedulers = [lr_scheduler.CosineAnnealingLR(one, 12, 0.01) for one in optimizers]
    random = torch.Generator().manual_seed(0)
    for _ in range(12):
        rows = torch.randint(3, (3,), generator=random)  # some play twice, and some not at all
        grads = [torch.randn(3, *shape, generator=random) for shape in SHAPES.values()]
        factors = torch.tensor(np.array(stack.count_step(rows.numpy(), np.ones(3)))).float()
        with backend():
            stack.update(grads, rows, rows.argsort(), *factors)
        for row in rows.unique():
            for weight, grad in zip(agents[row], grads, strict=True):
                weight.grad = grad[rows == row].sum(0).flatten()
            if clip_norm:
                torch.nn.utils.clip_grad_norm_(agents[row], clip_norm)
            optimizers[row].step()
            schedulers[row].step()
    for key, expected in zip(SHAPES, zip(*agents, strict=True), strict=True):
        torch.testing.assert_close(stack.weights[key], torch.stack(expected))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("linear(1, 0 at 4)", [1, 0.75, 0.5, 0.25, 0, 0]),
        ("Exponential( 8 at 1,1 at 4 )", [8, 8, 4, 2, 1, 1]),
        ("step(3, 2 at 2, 1 at 5)", [3, 3, 2, 2, 2, 1]),
        ("cosine(0, 4 at 2, 0 at 5)", [0, 2, 4, 3, 1, 0]),
    ],
)
def test_a_schedule_passes_through_its_points(text, expected):
    schedule = Schedule.read(text)
    assert Schedule.read(str(schedule)) == schedule
    for times in (np.arange(6), torch.arange(6.0)):
        assert schedule.at(times).tolist() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"optimizer.learning_rate": "linear(1)"}, "needs from 2"),
        ({"optimizer.learning_rate": "wavy(1, 2 at 5)"}, "must begin with one of linear"),
        ({"optimizer.learning_rate": "linear(1, 2)"}, "NUMBER at WHOLE_NUMBER"),
        ({"optimizer.learning_rate": "linear(1 at 5, 2 at 5)"}, "rising times"),
        ({"optimizer.learning_rate": "exponential(1, 0 at 5)"}, "above 0"),
        ({"optimizer.learning_rate": "linear(1, nan at 5)"}, "learning_rate should be a finite"),
        ({"game.temperature": "linear(1, 0 at 5)"}, "game.temperature should be greater than 0"),
        ({"optimizer": {"learning_rate": "step(1, 0 at 5)", "half_life": 9}}, "a plain number"),
        ({"optimizer.momentum": 0.9}, "needs optimizer.kind=sgd"),
        ({"optimizer.speaker.momentum": 0.9}, "speaker.momentum would have no effect"),
        ({"optimizer.speaker.learning_rat": 1}, "learning_rate"),
        ({"optimizer.listener.clip": -1}, "in optimizer.listener, clip should be greater"),
        ({"optimizer.speaker.clip": 1, "frozen": "speaker"}, "needs frozen to omit speaker"),
    ],
)
def test_bad_settings_are_refused(given, message):
    with pytest.raises(EmcommError, match=message):
        resolve(given)
