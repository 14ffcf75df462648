"""Word vectors: four ways to train them, and ways to examine them (thesis sections 2.4, 2.5)."""

from emcomm.tasks.embeddings.training import train, train_model, train_on_tokens

__all__ = ["train", "train_model", "train_on_tokens"]
