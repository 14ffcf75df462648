"""Reports on induced word senses."""

from emcomm.analysis.senses.inventory import word_senses

__all__ = ["word_senses"]
