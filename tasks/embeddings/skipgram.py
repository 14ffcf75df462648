"""Skip-gram with negative sampling (thesis section 2.5.2), by gensim's `corpus_file` mode."""

import tempfile
from collections.abc import Iterator

import numpy as np
from gensim.models import Word2Vec

from emcomm.tasks.embeddings.corpus import Corpus
from emcomm.tasks.embeddings.settings import Embedding
from emcomm.tasks.text.vectors import Vectors

_LAST_RATE = 0.004  # as a share of the first; gensim's default


def epochs(corpus: Corpus, settings: Embedding, threads: int) -> Iterator[Vectors]:
    # gensim is given numbers of one width for words: they are quick to write, and hold no spaces.
    width = len(str(len(corpus.words)))
    names = [f"{number:0{width}}" for number in range(len(corpus.words))]
    spelling = np.array([f"{name} " for name in names] + [" " * width + "\n"], np.bytes_)
    model = Word2Vec(
        sg=1,
        vector_size=settings.dimensions,
        window=settings.window,
        negative=settings.negatives,
        ns_exponent=settings.smoothing,
        sample=corpus.thinned_above(settings.subsample),
        alpha=settings.learning_rate,
        seed=settings.seed,
        workers=min(threads, corpus.length // 100_000 + 1),  # each reads 10,000 words at least
        min_count=1,
        sorted_vocab=0,
    )
    model.build_vocab_from_freq(dict(zip(names, corpus.counts.tolist(), strict=True)))
    rates = settings.learning_rate * np.linspace(1, _LAST_RATE, settings.epochs + 1)
    with tempfile.NamedTemporaryFile(prefix="emcomm-", suffix=".txt") as text:
        for block in corpus.shuffled_blocks(np.random.default_rng(settings.seed)):
            text.write(spelling[block].data)
        text.flush()
        for epoch in range(settings.epochs):
            model.train(
                corpus_file=text.name,
                total_words=int(corpus.counts.sum()),
                epochs=1,
                start_alpha=rates[epoch],
                end_alpha=rates[epoch + 1],
            )
            yield Vectors(corpus.words, model.wv.vectors, model.syn1neg, corpus.counts)
