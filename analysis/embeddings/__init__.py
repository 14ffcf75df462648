"""Reports on word vectors."""

from emcomm.analysis.embeddings.disentangled_vectors import disentangle_vectors

__all__ = ["disentangle_vectors"]
