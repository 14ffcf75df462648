"""PCA against scikit-learn's."""

import numpy as np
import pytest
import torch
from sklearn.decomposition import PCA

from emcomm.tasks.principal_axes import principal_axes


@pytest.mark.parametrize("shape", [(50, 8), (8, 50)])
def test_axes_and_variances_are_scikit_learn_s(shape):
    rows = np.random.default_rng(0).normal(size=shape)
    axes, variances = principal_axes(torch.tensor(rows - rows.mean(0)), 5)
    reference = PCA(5).fit(rows)
    np.testing.assert_allclose(abs(reference.components_ @ axes.numpy()), np.eye(5), atol=1e-9)
    unbiased = variances * len(rows) / (len(rows) - 1)
    np.testing.assert_allclose(unbiased, reference.explained_variance_)


def test_axes_past_the_rank_are_zero():
    axes, variances = principal_axes(torch.tensor([[3.0, 4, 0], [-3, -4, 0]]), 3)
    np.testing.assert_allclose(axes.abs().T, [[0.6, 0.8, 0], [0, 0, 0], [0, 0, 0]], atol=1e-6)
    assert variances.tolist() == pytest.approx([25, 0, 0])
