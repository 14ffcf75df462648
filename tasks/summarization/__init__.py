"""Extractive summaries by submodular search (thesis section 4.1; Papers IV and V), and ROUGE."""

from emcomm.tasks.summarization.rouge import Rouge
from emcomm.tasks.summarization.summaries import Summary, summarize, summarize_each, summarize_files

__all__ = ["Rouge", "Summary", "summarize", "summarize_each", "summarize_files"]
