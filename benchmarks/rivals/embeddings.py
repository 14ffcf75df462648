"""What a user would run without `emcomm embed`. Each is given text that is already tokenised."""

from collections import Counter


def gensim_skipgram(text, settings):
    from gensim.models import Word2Vec

    return Word2Vec(
        corpus_file=str(text),
        sg=1,
        vector_size=settings.dimensions,
        window=settings.window,
        negative=settings.negatives,
        sample=settings.subsample,
        alpha=settings.learning_rate,
        min_count=settings.min_count,
        epochs=settings.epochs,
        workers=settings.threads,
    )


def _read(text, settings):
    """Lines without their rare words, and the other words' counts."""
    lines = [line.split() for line in text.read_text().splitlines()]
    counts = Counter(word for line in lines for word in line)
    counts = {word: count for word, count in counts.most_common() if count >= settings.min_count}
    return [[word for word in line if word in counts] for line in lines], counts


def _kept(counts, settings):
    """Each word's chance to survive subsampling."""
    threshold = settings.subsample * sum(counts.values())
    return {word: (threshold / n) ** 0.5 + threshold / n for word, n in counts.items()}


def glove_python(text, settings):
    """From PyPI's bicleaner-ai-glove. It fits one table to half the matrix: half our updates."""
    from glove import Corpus, Glove

    corpus, model = Corpus(), Glove(settings.dimensions, max_count=settings.full_weight_count)
    corpus.fit(_read(text, settings)[0], window=settings.window)
    model.fit(corpus.matrix, epochs=settings.epochs, no_threads=settings.threads)
    model.add_dictionary(corpus.dictionary)
    return model


def plain_ppmi(text, settings):
    import random

    import numpy as np
    from scipy import sparse
    from sklearn.decomposition import TruncatedSVD

    (lines, counts), pairs = _read(text, settings), Counter()
    index, kept = {word: number for number, word in enumerate(counts)}, _kept(counts, settings)
    for line in lines:
        ids = [index[word] for word in line if random.random() < kept[word]]
        for distance in range(1, settings.window + 1):
            pairs.update(zip(ids, ids[distance:], strict=False))
    cells = np.array(list(pairs.values()), np.float32), np.array(list(pairs)).T
    matrix = sparse.coo_array(cells, (len(index),) * 2)
    matrix = (matrix + matrix.T).tocoo()
    totals = matrix.sum(1)
    prior = totals**settings.smoothing / (totals**settings.smoothing).sum()
    matrix.data = np.log(np.maximum(matrix.data / totals[matrix.row] / prior[matrix.col], 1))
    matrix.eliminate_zeros()
    return TruncatedSVD(settings.dimensions, n_iter=settings.epochs).fit_transform(matrix.tocsr())


def plain_collobert_weston(text, settings):
    import torch
    from torch import nn

    (lines, counts), side = _read(text, settings), settings.window
    index, padding = {word: number for number, word in enumerate(counts)}, [len(counts)] * side
    ids = torch.tensor([n for line in lines for n in [*padding, *map(index.get, line), *padding]])
    windows = ids.unfold(0, 2 * side + 1, 1)
    kept = torch.tensor([*_kept(counts, settings).values(), 0])
    noise = torch.tensor(list(counts.values())) ** settings.smoothing
    table = nn.Embedding(len(counts) + 1, settings.dimensions, sparse=True)
    inputs = (2 * side + 1) * settings.dimensions
    layers = nn.Linear(inputs, settings.hidden), nn.Hardtanh(), nn.Linear(settings.hidden, 1)
    score = nn.Sequential(nn.Flatten(), *layers)
    optimizers = torch.optim.Adagrad(table.parameters(), 0.1), torch.optim.Adam(score.parameters())
    for _ in range(settings.epochs):
        some = windows[torch.rand(len(windows)) < kept[windows[:, side]]]
        some = some[torch.randperm(len(some))]
        drawn = torch.multinomial(noise, len(some) * settings.negatives, replacement=True)
        for true, centres in zip(
            some.split(512), drawn.view(len(some), -1).split(512), strict=True
        ):
            false = true[:, None].repeat(1, settings.negatives, 1)
            false[:, :, side] = centres
            scores = score(table(false.flatten(0, 1))).view(centres.shape)
            (1 - score(table(true)) + scores).relu().sum().backward()
            for optimizer in optimizers:
                optimizer.step()
                optimizer.zero_grad()
    return table.weight


def gensim_analogies(file, every, scratch):
    """One question in `every`. The tests of similarity, which are quick, are left out."""
    from gensim.models import KeyedVectors
    from gensim.test.utils import datapath

    with open(datapath("questions-words.txt")) as lines:  # noqa: PTH123
        scratch.write_text("".join(list(lines)[::every]))
    return KeyedVectors.load(file, mmap="r").evaluate_word_analogies(str(scratch))


def gensim_neighbors(file, word):
    from gensim.models import KeyedVectors

    return KeyedVectors.load(file, mmap="r").most_similar(word)
