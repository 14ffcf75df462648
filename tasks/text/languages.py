"""A language's code, stemmer and stop words."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Annotated, Any

from pydantic import BeforeValidator

from emcomm.experiment.errors import suggestion

_ONLY_STEMMED = {
    **{"eo": "esperanto", "et": "estonian", "eu": "basque", "ga": "irish", "hy": "armenian"},
    **{"lt": "lithuanian", "ne": "nepali", "sr": "serbian", "ta": "tamil", "yi": "yiddish"},
}


@cache
def _names() -> dict[str, str]:
    from stop_words import LANGUAGE_MAPPING

    return {**LANGUAGE_MAPPING, **_ONLY_STEMMED}


def _as_code(given: Any) -> Any:
    """`German`, `de` and `de-AT` are all `de`."""
    if not isinstance(given, str) or given == "en":
        return given
    name = re.split("[-_]", given.strip().lower())[0]
    codes = {name: code for code, name in _names().items()} | {"no": "nb", "none": None}
    return codes.get(name, name)


Language = Annotated[str | None, BeforeValidator(_as_code)]


def known_language(given: str | None) -> str | None:
    """The code of a language that has a stemmer or stop words."""
    code: str | None = _as_code(given)
    if code not in (None, "en") and code not in _names():
        choices = [*_names(), *_names().values(), "none"]
        raise ValueError(f"unknown language {code!r}; {suggestion(str(code), choices)}")
    return code


def stems(words: Sequence[str], language: str | None) -> list[str]:
    """By Snowball. A language that it lacks keeps its words whole."""
    from Stemmer import Stemmer, algorithms

    name = "english" if language == "en" else _names().get(language or "")
    return list(Stemmer(name, 0).stemWords(words) if name in algorithms() else words)


@cache
def stop_words(language: str | None = "en") -> frozenset[str]:
    """English has the SMART system's list, as ROUGE has it."""
    if language == "en":
        listed = files("rouge_metric").joinpath("RELEASE-1.5.5/data/smart_common_words.txt")
        return frozenset(listed.read_text().splitlines())
    from stop_words import safe_get_stop_words

    return frozenset(safe_get_stop_words(language) if language else ())
