"""How a speaker's logits become a message, and how the speaker learns from it."""

from typing import Literal, NamedTuple

import torch
from pydantic import Field
from torch import Tensor

from emcomm.experiment.settings import Settings
from emcomm.populations import ops
from emcomm.populations.draws import Draws


class ChannelSettings(Settings):
    channel: Literal["noisy", "symbolic", "gumbel"] = "symbolic"
    """`noisy` sends the softmax whole; `symbolic` samples one word from it; `gumbel` samples one
    word and passes the gradient of its Gumbel-softmax relaxation."""
    channel_noise: float = Field(0.0, ge=0)
    """Standard deviation of the Gaussian noise on the speaker's logits."""
    temperature: float = Field(1.0, gt=0)
    """Of the Gumbel-softmax."""
    signal: Literal["sampled", "exact"] = "exact"
    """`sampled` learns from the one message sent. `exact` has the listener hear every word,
    and sums over words by their probabilities under the channel's softmax."""
    baseline: bool = False
    """Subtract the batch's mean reward in REINFORCE."""


class Utterance(NamedTuple):
    message: Tensor
    """`[pairs, words, games]`: one-hot, or probabilities that sum to 1."""
    log_prob: Tensor | None = None
    """`[pairs, games]`, where no gradient crosses the channel and the speaker needs REINFORCE."""


def one_hot(word: Tensor, words: int) -> Tensor:
    pairs, games = word.shape
    return torch.zeros(pairs, words, games, device=word.device).scatter_(1, word[:, None], 1.0)


def utter(logits: Tensor, draws: Draws, settings: ChannelSettings, name: str = "word") -> Utterance:
    """A training message. A game with several messages gives each its own `name`."""
    _, words, games = logits.shape
    deviation = settings.channel_noise
    if settings.channel == "gumbel":
        gumbel = -(-draws.uniform(name, words, games).log()).log()
        logits, deviation = (
            (logits + gumbel) / settings.temperature,
            deviation / settings.temperature,
        )
    probabilities = ops.softmax(logits, draws.noise(f"{name} noise", deviation))
    if settings.channel == "noisy" or settings.signal == "exact":
        return Utterance(probabilities)
    if settings.channel == "gumbel":
        return Utterance(
            one_hot(ops.argmax(probabilities), words) + (probabilities - probabilities.detach())
        )
    word = ops.sample(probabilities, draws.uniform(name, games))
    return Utterance(one_hot(word, words), probabilities.gather(1, word[:, None])[:, 0].log())


def reinforce(log_prob: Tensor, reward: Tensor, baseline: bool) -> Tensor:
    """The loss -r log p, averaged over games and summed over pairs."""
    advantage = reward - reward.mean(1, keepdim=True) if baseline else reward
    return (log_prob * (advantage * (-1 / reward.shape[1]))).sum()


def information(logits: Tensor) -> Tensor:
    """I(stimulus; word) in nats, estimated on each pair's batch and summed over pairs."""
    log_probabilities = ops.softmax(logits, logarithm=True)
    probabilities = log_probabilities.exp()
    usage = probabilities.mean(2)
    return (probabilities * log_probabilities).sum() / logits.shape[2] - (
        usage * (usage + 1e-12).log()
    ).sum()
