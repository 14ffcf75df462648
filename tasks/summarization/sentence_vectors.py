"""A vector for each sentence: from its words' vectors, or from a Hugging Face encoder."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.progress import progress_bar
from emcomm.tasks.summarization.collection import Matrix, numbered
from emcomm.tasks.summarization.settings import DEFAULT_ENCODER, Models
from emcomm.tasks.text.tokens import tokenise

_LONGEST_INPUT = 256


def _pooled(sentences: Sequence[str], source: str, is_mean: bool) -> Matrix:
    """Unknown words are skipped."""
    from emcomm.tasks.text.vector_sources import load_vectors

    vectors, lengths = load_vectors(source), [len(tokenise(each)) for each in sentences]
    vocabulary, tokens = numbered(token for each in sentences for token in tokenise(each))
    rows = vectors.rows(vocabulary)
    if rows.max() < 0:
        raise EmcommError(f"{source} has no vector for any word of the text")
    counts = sparse.csr_array((np.ones(len(tokens), np.float32), tokens, np.cumsum([0, *lengths])))
    known = counts[:, rows >= 0]
    sums: Matrix = known @ vectors.matrix[rows[rows >= 0]]
    return sums / known.sum(1).clip(1)[:, None] if is_mean else sums


def _encoded(sentences: Sequence[str], models: Models, progress: bool) -> Matrix:
    """The mean of the last layer, at unit length, as sentence-transformers takes it."""
    import torch

    from emcomm.tasks.text.encoders import load_encoder

    encoder = load_encoder(models.encoder or DEFAULT_ENCODER, models.device)
    longest = min(encoder.longest, _LONGEST_INPUT)
    pieces = encoder.tokenizer(list(sentences), truncation=True, max_length=longest)["input_ids"]
    vectors, done = np.empty((len(pieces), encoder.model.config.hidden_size), np.float32), 0
    with torch.inference_mode(), progress_bar("encoded", len(pieces), shown=progress) as report:
        for numbers, arguments in encoder.batches(pieces):
            states = encoder.model(**arguments).last_hidden_state.float()
            sums = (states * arguments["attention_mask"][..., None]).sum(1)
            vectors[numbers] = torch.nn.functional.normalize(sums).cpu().numpy()
            report(done := done + len(numbers), "sentences")
    return vectors


def embed(kind: str, sentences: Sequence[str], models: Models, progress: bool = False) -> Matrix:
    """`kind` is `sum`, `mean`, `rae` or `encoder`."""
    if kind == "encoder":
        return _encoded(sentences, models, progress)
    if kind == "rae":
        from emcomm.tasks.summarization.autoencoder import autoencode

        return autoencode(sentences, models, progress)
    return _pooled(sentences, str(models.vectors), kind == "mean")
