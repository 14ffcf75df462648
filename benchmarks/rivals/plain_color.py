"""The color game one pair at a time in ordinary PyTorch, as EGG and the thesis's code train."""

import torch
from torch import nn
from torch.nn.functional import cross_entropy

from emcomm.tasks.color import chips


def train(
    steps: int, preset: str = "paper1", words: int = 50, hidden: int = 20, batch: int = 100
) -> None:
    """A step is one pair's batch, so a round of a population of 50 is 50 steps."""
    torch.set_flush_denormal(True)
    lab, is_symbolic = torch.tensor(chips.cielab(), dtype=torch.float32), preset == "paper2"
    activation = nn.Tanh if is_symbolic else nn.ReLU
    hearing = nn.Embedding(words, hidden) if is_symbolic else nn.Linear(words, hidden)
    speaker = nn.Sequential(nn.Linear(3, hidden), activation(), nn.Linear(hidden, words))
    listener = nn.Sequential(hearing, activation(), nn.Linear(hidden, len(lab)))
    optimizer = torch.optim.Adam([*speaker.parameters(), *listener.parameters()], fused=True)

    def choose(logits: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        choices = torch.distributions.Categorical(logits=logits, validate_args=False)
        return (choice := choices.sample()), choices.log_prob(choice)

    for _ in range(steps):
        chip = torch.randint(len(lab), (batch,))
        if is_symbolic:
            word, log_prob = choose(speaker(lab[chip]))
            belief = listener(word)
            guess, loss, seen = belief.argmax(1), cross_entropy(belief, chip), lab[chip]
        else:
            logits = speaker(seen := lab[chip] + 40 * torch.randn(batch, 3))
            message = (logits + 0.125 * torch.randn_like(logits)).softmax(1)
            (guess, log_prob), loss = choose(listener(message)), 0
        reward = (-chips.SHARPNESS * (lab[guess] - seen).square().sum(1)).exp()
        optimizer.zero_grad()
        (loss - (reward * log_prob).mean()).backward()
        optimizer.step()
