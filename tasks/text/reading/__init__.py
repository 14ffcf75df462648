"""The one reader of documents and records, for `summarize`, `embed` and `wsi`."""

from emcomm.tasks.text.reading.reader import Text, read_texts, rereadable
from emcomm.tasks.text.reading.settings import Reading

__all__ = ["Reading", "Text", "read_texts", "rereadable"]
