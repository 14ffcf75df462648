"""The linear autoencoder of Figure 5.2.1 in ordinary PyTorch."""

import torch

from emcomm.tasks.disentanglement import measures


def train_plainly(seed: int, weight: float, penalty: str) -> float:
    """One training as it is usually written, with torch's fastest Adam. Returns its TdV."""
    torch.manual_seed(seed)
    data = (torch.randn(2250, 4) * (torch.rand(4) + 0.5)) @ (torch.randn(4, 8) / 2)
    encoder, decoder = torch.nn.Linear(8, 10), torch.nn.Linear(10, 8)
    optimizer = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], 0.003, fused=True)
    for indices in torch.randint(len(data), (6000, 100)):
        code = encoder(x := data[indices])
        loss = torch.nn.functional.mse_loss(decoder(code), x)
        if weight and penalty == "lsigma":
            centred = code - code.mean(0)
            loss = loss + weight / 99 * (centred.T @ centred).abs().mean()
        elif weight:
            loss = loss + weight * code.abs().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return float(measures.measure(encoder(data), 4)["tdv"])
