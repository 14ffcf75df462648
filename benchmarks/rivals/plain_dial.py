"""Paper III for one pair in ordinary PyTorch, as a baseline: two candidates, one question.

It has the paper's layers, channel and optimiser. Like the quickest plain version that learns, it
trains the last step's Q-values only, and so needs no target network.
"""

import itertools
import time

import numpy as np
import torch
from torch import Tensor, nn

from emcomm.tasks.guess_who.portraits import BUILT_IN

HIDDEN, BATCH, WORDS, NOISE_UPDATES = 256, 32, 2, 1400


class Agent(nn.Module):
    def __init__(self, pixels: int, hears: int, outputs: int) -> None:
        super().__init__()
        self.image = nn.Sequential(
            nn.BatchNorm1d(pixels),
            nn.Linear(pixels, 128),
            nn.ReLU(),
            nn.BatchNorm1d(128),
            nn.Linear(128, HIDDEN),
        )
        self.message = nn.Sequential(nn.BatchNorm1d(hears), nn.Linear(hears, HIDDEN))
        self.memory = nn.GRU(HIDDEN, HIDDEN, 2)
        self.head = nn.Sequential(nn.Linear(HIDDEN, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, outputs))

    def forward(self, x: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        output, state = self.memory(x[None], state)
        return self.head(output[0]), state


def seconds_to(accuracy: float | None, seed: int, most_updates: int = 3000) -> float:
    """Training time alone, until an exhaustive exam every 10 updates reaches any accuracy given."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    faces = torch.tensor(np.load(BUILT_IN["board"])["images"]).flatten(1) / 255
    pairs = torch.tensor(list(itertools.permutations(range(len(faces)), 2)))
    asker, answerer = Agent(2 * faces.shape[1], 2, 2 + WORDS), Agent(faces.shape[1], WORDS, 2)
    both = nn.ModuleList([asker, answerer])
    optimizer = torch.optim.RMSprop(both.parameters(), lr=5e-4)

    def channel(logits: Tensor, noise: float) -> Tensor:
        if both.training:
            return (logits + noise * torch.randn_like(logits)).softmax(1)
        return torch.eye(logits.shape[1])[logits.argmax(1)]

    def values(shown: Tensor, target: Tensor, noise: float = 0) -> Tensor:
        board = asker.image(faces[shown].flatten(1))
        first, state = asker(board)
        seen = answerer.image(faces[shown.gather(1, target[:, None])[:, 0]])
        answer, _ = answerer(seen + answerer.message(channel(first[:, 2:], noise)))
        return asker(board + asker.message(channel(answer, noise)), state)[0][:, :2]

    seconds = 0.0
    for update in range(1, most_updates + 1):
        started, target = time.perf_counter(), torch.randint(2, (BATCH,))
        both.train()
        noise = 0.1 + 0.9 * min(1, update / NOISE_UPDATES)
        q = values(pairs[torch.randint(len(pairs), (BATCH,))], target, noise)
        guess = torch.randint(2, (BATCH,)).where(torch.rand(BATCH) < 0.05, q.argmax(1))
        optimizer.zero_grad()
        (q.gather(1, guess[:, None])[:, 0] - (guess == target).float()).square().mean().backward()
        optimizer.step()
        seconds += time.perf_counter() - started
        if accuracy and update % 10 == 0:
            both.eval()
            with torch.no_grad():
                targets = torch.arange(2).repeat_interleave(len(pairs))
                if (
                    values(pairs.repeat(2, 1), targets).argmax(1) == targets
                ).float().mean() >= accuracy:
                    break
    return seconds
