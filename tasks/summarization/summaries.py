"""Summarises texts and files."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.settings import Assignments, ConfigFile, given_layers
from emcomm.experiment.user_files import decode, read_stream
from emcomm.tasks.summarization.collection import Collection, Extract
from emcomm.tasks.summarization.selection import select
from emcomm.tasks.summarization.sentence_vectors import embed
from emcomm.tasks.summarization.settings import Summarization, refuse_unused_models, resolve
from emcomm.tasks.text.documents import Paths, find_files, unpacked

MAX_BYTES = 64 << 20
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]")
_MARKUP = re.compile(r"\s*(%PDF-|{\\rtf|<!doctype html|<html)", re.IGNORECASE)


@dataclass(frozen=True)
class Summary:
    sentences: list[Extract]
    """In the order of the input."""
    input_sentences: int
    """Repeats aside."""
    settings: Summarization

    def __str__(self) -> str:
        """A sentence per line, with nothing that a terminal would obey."""
        return _CONTROLS.sub("?", "\n".join(sentence.text for sentence in self.sentences))


def read_documents(paths: Paths) -> dict[str, str]:
    """Files without words are skipped, unless all are such."""
    documents, size = {}, 0
    for path in find_files(paths):
        with unpacked(path) as file:
            data = read_stream(file, path, MAX_BYTES)
        if (size := size + len(data)) > MAX_BYTES:
            raise EmcommError(f"{path}: past the limit of {MAX_BYTES >> 20} MB in all")
        text = documents[str(path)] = decode(data, path)
        if (
            _MARKUP.match(text)
            or len(_CONTROLS.findall(text[:10_000])) > 2 + len(text[:10_000]) / 20
        ):
            raise EmcommError(f"{path}: not plain text; save it as a .txt file first")
    return documents


def _settings(config: ConfigFile, set: Assignments, given: dict[str, Any]) -> Summarization:
    settings = resolve(*given_layers(config, set, given))
    refuse_unused_models(settings)
    return settings


def summarize(
    texts: str | Sequence[str] | Mapping[str, str],
    *,
    config: ConfigFile = None,
    set: Assignments = (),
    progress: bool = False,
    **settings: Any,
) -> Summary:
    """One summary of a text, of several, or of texts under their names.

    Keyword arguments are settings, such as `words=100` or `method="encoder"`. They win over `set`,
    which wins over the file `config`.
    """
    resolved = _settings(config, set, settings)
    if not isinstance(texts, Mapping):
        listed = [texts] if isinstance(texts, str) else texts
        texts = {f"text {number}": text for number, text in enumerate(listed, 1)}
    collection = Collection(texts)
    for kind in resolved.embeddings:
        sentences = [each.text for each in collection.sentences]
        collection.embeddings[kind] = embed(kind, sentences, resolved.models, progress)
    chosen = [collection.sentences[number] for number in select(collection, resolved)]
    return Summary(chosen, len(collection), resolved)


def summarize_files(paths: Paths, **options: Any) -> Summary:
    """`summarize`, for files and folders of plain text."""
    return summarize(read_documents(paths), **options)
