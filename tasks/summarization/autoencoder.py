"""The unfolding recursive auto-encoder (Socher et al. 2011), trained on the text at hand."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from emcomm.experiment.devices import compute_mode
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.progress import progress_bar
from emcomm.tasks.principal_axes import principal_axes
from emcomm.tasks.summarization.collection import Matrix
from emcomm.tasks.summarization.settings import DEFAULT_PARSER, AutoencoderSettings, Models
from emcomm.tasks.summarization.trees import Tree, parse
from emcomm.tasks.text.vector_sources import load_vectors

_TREES_AT_ONCE = 256


class Forest:
    """Trees numbered together, leaves first and then by height, to be computed level by level."""

    def __init__(self, trees: Sequence[Tree]) -> None:
        heights: list[int] = []
        children: list[tuple[int, int]] = []
        roots = []
        for leaves, merges in trees:
            first = len(heights)
            heights += [0] * len(leaves)
            children += [(first, first)] * len(leaves)
            for left, right in merges:
                heights.append(1 + max(heights[first + left], heights[first + right]))
                children.append((first + left, first + right))
            roots.append(len(heights) - 1)
        order = torch.tensor(heights).argsort(stable=True)
        numbers = order.argsort()
        self.leaves = torch.tensor([row for tree in trees for row in tree.leaves])
        self.children, self.roots = numbers[torch.tensor(children)[order]], numbers[roots]
        self.levels = self.children.split(np.bincount(heights).tolist())[1:]


class Autoencoder(nn.Module):
    def __init__(self, words: Tensor) -> None:
        super().__init__()
        self.words, size = words, words.shape[1]
        self.merge, self.unfold = nn.Linear(2 * size, size), nn.Linear(size, 2 * size)

    def encode(self, forest: Forest) -> Tensor:
        """Every node's vector, at unit length: p = tanh(W_e [c1; c2] + b_e)."""
        nodes = self.words[forest.leaves]
        for pairs in forest.levels:
            children = nodes.index_select(0, pairs.flatten()).view(len(pairs), -1)
            nodes = torch.cat([nodes, normalize(self.merge(children).tanh())])
        return nodes

    def loss(self, forest: Forest) -> Tensor:
        """Every inner node is unfolded down to its leaves. The mean of their squared errors."""
        nodes, leaves = self.encode(forest), len(forest.leaves)
        words, vectors, places = nodes[:leaves].detach(), nodes[leaves:], torch.arange(len(nodes))
        places, errors = places[leaves:], []
        while len(places):
            vectors = self.unfold(vectors).tanh().view(-1, words.shape[1])
            places = forest.children[places].flatten()
            ends, inner = (places < leaves).nonzero()[:, 0], (places >= leaves).nonzero()[:, 0]
            errors.append((vectors.index_select(0, ends) - words[places[ends]]).square().sum(1))
            vectors, places = vectors.index_select(0, inner), places[inner]
        return torch.cat(errors).mean()


def train(
    model: Autoencoder, trees: Sequence[Tree], settings: AutoencoderSettings
) -> Iterator[float]:
    """Yields each step's loss."""
    trees = [tree for tree in trees if tree.merges]
    adam = torch.optim.Adam(
        model.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    for _ in range(settings.steps if trees else 0):
        batch = torch.randperm(len(trees))[: settings.batch].tolist()
        loss = model.loss(Forest([trees[number] for number in batch]))
        adam.zero_grad()
        loss.backward()
        adam.step()
        yield loss.item()


def _narrowed(words: Tensor, dimensions: int) -> Tensor:
    """At unit length, so that tanh can reach them."""
    if words.shape[1] > dimensions:
        words = words @ principal_axes(words, dimensions).axes.flip(1)
    return normalize(words)


def autoencode(sentences: Sequence[str], models: Models, progress: bool) -> Matrix:
    """Each sentence's root vector; zeros where no word is known."""
    vectors, trees, used = load_vectors(str(models.vectors)), [], dict[int, int]()

    def row(word: str) -> int:
        return -1 if (found := vectors.row(word)) < 0 else used.setdefault(found, len(used))

    with progress_bar("parsed", len(sentences), shown=progress) as report:
        for tree in parse(sentences, models.parser or DEFAULT_PARSER, row):
            trees.append(tree)
            report(len(trees), "sentences")
    if not used:
        raise EmcommError(f"{models.vectors} has no vector for any word of the text")
    with compute_mode(1), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(models.seed)
        words = _narrowed(torch.from_numpy(vectors.matrix[list(used)]), models.rae.dimensions)
        model = Autoencoder(words)
        with progress_bar("step", models.rae.steps, shown=progress) as report:
            for step, loss in enumerate(train(model, trees, models.rae), 1):
                report(step, f"error {loss:.3f}")
        model.requires_grad_(False)
        roots = np.zeros((len(trees), words.shape[1]), np.float32)
        known = [number for number, tree in enumerate(trees) if tree.leaves]
        for start in range(0, len(known), _TREES_AT_ONCE):
            numbers = known[start : start + _TREES_AT_ONCE]
            forest = Forest([trees[number] for number in numbers])
            roots[numbers] = model.encode(forest)[forest.roots].numpy()
    return roots
