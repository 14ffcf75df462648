"""PCA, the natural baseline: its code is uncorrelated by construction."""

import torch
from torch import Tensor

from emcomm.experiment.arrays import Arrays
from emcomm.tasks.disentanglement import measures


def pca_curve(training: Tensor, held_out: Tensor, most: int, factors: int) -> Arrays:
    """The held-out error and measures with 1 to `most` components."""
    from sklearn.decomposition import PCA

    pca = PCA(min(most, *training.shape), iterated_power=10, n_oversamples=30, random_state=0)
    pca.fit(training.numpy(force=True))
    centred = held_out.cpu().double() - torch.from_numpy(pca.mean_)
    code = centred @ torch.tensor(pca.components_.T).double()
    errors = (centred.square().sum() - code.square().sum(0).cumsum(0)).clamp(0) / centred.numel()
    counts = torch.linspace(1, len(errors), min(len(errors), 128)).round().long()
    rows = [measures.measure(code[:, :count], factors) for count in counts]
    columns = {"components": counts, "mse": errors[counts - 1]}
    columns |= {name: torch.stack([row[name] for row in rows]) for name in rows[0]}
    return {name: column.numpy() for name, column in columns.items()}
