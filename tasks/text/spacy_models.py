"""spaCy's models, by name or folder: their parsers and their vectors."""

import importlib.util
import re
from pathlib import Path
from typing import Any

import numpy as np

from emcomm.experiment.errors import EmcommError
from emcomm.tasks.text.vectors import Vectors

SPACY_NAME = re.compile(r"[a-z]{2,3}_[a-z]+_[a-z]+_(sm|md|lg|trf)")


def find_spacy(name: str) -> Path | None:
    """The folder with the model's data, which its package holds one level down."""
    folder = Path(name).expanduser()
    if not folder.is_dir() and SPACY_NAME.fullmatch(name):
        if not ((package := importlib.util.find_spec(name)) and package.origin):
            raise EmcommError(f"{name} is not installed; run: python -m spacy download {name}")
        folder = Path(package.origin).parent
    configs = [*folder.glob("config.cfg"), *sorted(folder.glob("*/config.cfg"))]
    return next((path.parent for path in configs if path.with_name("vocab").is_dir()), None)


def load_spacy(name: str, exclude: tuple[str, ...] = ()) -> Any:
    """The pipeline, less the components in `exclude`."""
    if (folder := find_spacy(name)) is None:
        raise EmcommError(f"{name} is not a spaCy model")
    import spacy

    try:
        return spacy.load(folder, exclude=exclude)
    except (OSError, ValueError, EOFError) as error:
        raise EmcommError(f"cannot load {name}: {' '.join(str(error).split())[:200]}") from None


def read_spacy_vectors(name: str) -> Vectors:
    vocabulary = load_spacy(name, ("tok2vec", "tagger", "parser", "senter", "ner")).vocab
    table = vocabulary.vectors
    if not table.key2row:
        raise EmcommError(f"{name} has no table of word vectors; the lg models do")
    names: dict[int, str] = {}
    aliases = {}
    for key, row in table.key2row.items():
        if names.setdefault(row, word := vocabulary.strings[key]) != word:
            aliases[word] = row
    rows = list(names)  # the keys are in order of frequency, though the rows are not
    renumbered = {row: number for number, row in enumerate(rows)}
    aliases = {word: renumbered[row] for word, row in aliases.items()}
    matrix = np.asarray(table.data, np.float32)[rows]
    return Vectors([names[row] for row in rows], matrix, aliases=aliases)
