"""Word vectors: four ways to train them, and ways to examine them (thesis sections 2.4, 2.5)."""

from emcomm.tasks.embeddings.evaluation import evaluate
from emcomm.tasks.embeddings.similarity import neighbors
from emcomm.tasks.embeddings.training import train, train_model, train_on_tokens
from emcomm.tasks.embeddings.word2vec_export import export

__all__ = ["evaluate", "export", "neighbors", "train", "train_model", "train_on_tokens"]
