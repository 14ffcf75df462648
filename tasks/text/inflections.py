"""Words' dictionary forms and inflections, from simplemma."""

from collections.abc import Iterable

import simplemma
from simplemma.strategies import DEFAULT_DICTIONARY_FACTORY

from emcomm.experiment.errors import EmcommError

_SHORTEST_FORM = 2
_UNINFLECTED = ("zh", "ja", "th", "vi")
"""Or else, as Japanese, inflected by endings that are found as words of their own."""


def _dictionary(language: str) -> Iterable[tuple[str, str]]:
    try:
        return DEFAULT_DICTIONARY_FACTORY.get_dictionary(language).items()
    except ValueError:
        raise EmcommError(
            f"no inflections are known for the language {language!r}; give a code such as `de`, "
            "or language=none"
        ) from None


def dictionary_forms(words: Iterable[str], language: str | None) -> list[str]:
    """In lower case."""
    lowered = [word.lower() for word in words]
    if language is None or language in _UNINFLECTED:
        return lowered
    _dictionary(language)
    return [word and simplemma.lemmatize(word, language).lower() for word in lowered]


def inflections(words: Iterable[str], language: str | None) -> dict[str, set[str]]:
    """Each word's forms in lower case, itself among them."""
    asked = list(words)
    forms = {word.lower(): {word.lower()} for word in asked}
    for form, lemma in _dictionary(language) if language and language not in _UNINFLECTED else ():
        if lemma.lower() in forms and len(form) >= _SHORTEST_FORM:
            forms[lemma.lower()].add(form.lower())
    return {word: forms[word.lower()] for word in asked}
