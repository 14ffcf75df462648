"""Words that were broken at the end of a line."""

import re
from collections.abc import Callable
from functools import cache

_BROKEN = re.compile(r"\b([^\W_]{1,40})-[ \t]*\r?\n\s*(?!(?:and|or|und|oder) )([^\W_]+)")
_LONGEST_PREFIX = 3
_LONG_PREFIXES = {"under", "over", "inter", "trans", "fore", "with", "some", "every", "there"}
"""Between two longer words a hyphen stays, since the dictionary lists `wellknown` too."""


def _is_word(word: str, language: str) -> bool:
    import simplemma

    try:
        return simplemma.is_known(word, language)
    except ValueError:
        return False


def hyphen_mender(text: str, language: str | None = "en") -> Callable[[str], str]:
    """Mends parts of `text`: `coun-cil` loses its hyphen, and `well-known` keeps it.

    The text's own spelling elsewhere decides, or else the language's dictionary.
    """

    @cache
    def spellings() -> set[str]:
        return set(re.findall(r"[^\W_]+(?:-[^\W_]+)*", text.lower()))

    def has_hyphen(first: str, second: str) -> bool:
        if not (first.isalpha() and second.isalpha()) or second.istitle():
            return True
        first, second, known = first.lower(), second.lower(), language or "en"
        if f"{first}-{second}" in spellings():
            return True
        if first + second in spellings() or not (
            _is_word(first, known) and _is_word(second, known)
        ):
            return False
        is_prefix = len(first) <= _LONGEST_PREFIX or first in _LONG_PREFIXES
        return not (is_prefix and _is_word(first + second, known))

    def mended(broken: re.Match[str]) -> str:
        return ("-" if has_hyphen(*broken.groups()) else "").join(broken.groups())

    return lambda part: _BROKEN.sub(mended, part)
