"""Ways to compare a fused operation with its plain meaning."""

import torch
from hypothesis import settings

from emcomm.populations.ops import fused, plain

quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)


def random(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def assert_same_value_and_gradients(call, *tensors, backends=(fused, plain)):
    results = []
    for backend in backends:
        leaves = [tensor.clone().requires_grad_() for tensor in tensors]
        value = call(backend, *leaves)
        results.append([value, *torch.autograd.grad((value * random(*value.shape)).sum(), leaves)])
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)
