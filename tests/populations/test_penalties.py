"""The penalties and the measures of a code, against values worked by hand."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from emcomm.experiment.errors import EmcommError
from emcomm.populations import penalties
from emcomm.populations.penalties import Penalty, PenaltySettings, activation_penalty
from emcomm.tasks.disentanglement.measures import measure

WORKED = torch.tensor([[1, 2, 0], [3, 1, 0], [5, 6, 0], [7, 3, 0]], dtype=torch.float64)
KINDS = ["lsigma", "l1", "decov"]


def random(*shape, seed=0):
    return torch.randn(*shape, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))


def test_the_worked_example():
    assert penalties.l_sigma(WORKED) == pytest.approx(50 / 27)
    assert penalties.l_sigma(WORKED, diagonal=False) == pytest.approx(16 / 27)
    assert penalties.l1(WORKED) == pytest.approx(7 / 3)
    assert penalties.decov(WORKED) == pytest.approx(4)
    expected = {"tdv": 10 / 17, "ud90": 2, "cvr": 8 / 17, "mapc": 0.47809, "live_units": 2}
    found = {name: value.item() for name, value in measure(WORKED, factors=1).items()}
    assert found == pytest.approx(expected | {"variance": 34 / 3}, abs=1e-5)


def test_the_edges_of_the_measures():
    equal = torch.cat([torch.eye(10), -torch.eye(10)])
    assert measure(equal, 20)["ud90"] == 9
    assert measure(equal, 20)["tdv"] == 1
    constant = measure(torch.ones(5, 3), 1)
    assert (constant["ud90"], constant["live_units"]) == (0, 0)
    assert constant["tdv"].isnan()


@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(st.integers(0, 1000), st.integers(3, 30), st.integers(2, 8), st.floats(0.01, 100))
def test_scale_moves_l_sigma_but_no_measure_and_principal_axes_minimise_it(seed, n, units, scale):
    code = random(n, units, seed=seed) @ random(units, units, seed=seed + 1)
    torch.testing.assert_close(penalties.covariance(code), torch.cov(code.T))
    assert penalties.l_sigma(scale * code + 3) == pytest.approx(scale**2 * penalties.l_sigma(code))
    for name in ("tdv", "ud90", "cvr", "mapc"):
        torch.testing.assert_close(measure(scale * code, 2)[name], measure(code, 2)[name])
    rotated = code @ torch.linalg.eigh(torch.cov(code.T)).eigenvectors
    assert penalties.l_sigma(rotated) <= penalties.l_sigma(code) + 1e-12
    assert measure(rotated, 1)["tdv"] >= measure(code, 1)["tdv"] - 1e-12


@pytest.mark.parametrize("kind", KINDS)
def test_first_and_second_derivatives(kind):
    code = random(2, 6, 3).requires_grad_()
    assert torch.autograd.gradcheck(lambda h: penalties.penalty(kind, h), code)
    assert torch.autograd.gradgradcheck(lambda h: penalties.penalty(kind, h) ** 2, code)


@pytest.mark.parametrize("kind", KINDS)
def test_a_stack_is_its_models_one_by_one(kind):
    codes, weights = random(3, 20, 2, 2), torch.tensor([0.0, 0.5, 2.0])
    apart = sum(Penalty(kind, w)(code) for w, code in zip(weights, codes, strict=True))
    torch.testing.assert_close(Penalty(kind, weights, stacked=True)(codes), apart)
    torch.testing.assert_close(torch.vmap(Penalty(kind))(codes) @ weights.double(), apart)
    chosen, hidden = PenaltySettings(penalty=kind, penalty_weight=2), codes.flatten(2).mT
    expected = Penalty(kind, 2, stacked=True)(codes)
    torch.testing.assert_close(activation_penalty(hidden, chosen), expected)
    assert activation_penalty(hidden[:0], chosen) == 0


def test_the_module_decorrelates_a_layer_of_a_plain_model():
    x = (random(200, 2) @ random(2, 5, seed=1)).float()
    encoder, decoder = (
        random(*s, seed=2).float().div(3).requires_grad_() for s in [(5, 6), (6, 5)]
    )
    optimizer, penalty = torch.optim.Adam([encoder, decoder], 0.02), Penalty("lsigma", 1.0)
    for _ in range(400):
        optimizer.zero_grad()
        error = (x @ encoder @ decoder - x).square().mean()
        (error + penalty(x @ encoder)).backward()
        optimizer.step()
    assert error < 0.01
    assert measure(x @ encoder, 2)["tdv"] > 0.98


def test_one_example_has_no_covariance(simulate):
    with pytest.raises(ValueError, match="2 or more examples"):
        penalties.l_sigma(WORKED[:1])
    with pytest.raises(EmcommError, match="batch of 2"):
        simulate("game.penalty_weight=1", "game.batch=1")
