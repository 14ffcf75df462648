"""The ways to point at a word in plain text."""

import difflib
import re

from emcomm.tasks.text.tokens import WORD

_SURE_MARK = re.compile(r"<head>([^<>]+)</head>|\[\[([^\[\]]+)\]\]")
_PLAIN_MARK = re.compile(r"\[([^\[\]]{1,40})\]|\*\*([^*\[]{1,40})\*\*|\*([^*\[]{1,40})\*")
_ASIDE = re.compile(
    r"sic\W*|(my |our )?(emphasis|italics)( added| mine| in (the )?original)?|\w+ needed"
    r"|laugh(s|ter)|applause|inaudible|crosstalk|illegible|unclear|redacted|deleted|edit",
    re.IGNORECASE,
)
"""What editors and transcribers put in brackets."""
_ENDINGS = r"(?:[ey]|\w?(?:s|es|ed|ing|er|est))?"
_LEAST_LIKENESS = 0.6
_HOW_TO_MARK = "mark it as [word], [[word]], *word* or <head>word</head>"
Found = list[re.Match[str]]


def _inside(mark: re.Match[str]) -> str:
    return mark[mark.lastindex or 0].strip()


def regular_forms(word: str) -> re.Pattern[str]:
    stem = re.escape(re.sub("(?<=..)[ey]$", "", word))
    return re.compile(rf"(?<!\w){stem}{_ENDINGS}(?!\w)", re.IGNORECASE)


def _forms_in(text: str, word: str) -> Found:
    """The word's regular forms, or failing those its irregular English ones."""
    if regular := list(regular_forms(word).finditer(text)):
        return regular
    from emcomm.tasks.text.inflections import dictionary_forms

    tokens = list(WORD.finditer(text))
    lemmas = dictionary_forms((token[0] for token in tokens), "en")
    return [token for token, lemma in zip(tokens, lemmas, strict=True) if lemma == word.lower()]


def _looks_like(marked: str, word: str) -> bool:
    if _ASIDE.fullmatch(marked):
        return bool(regular_forms(word).fullmatch(marked))
    marked, word = marked.lower(), word.lower()
    if marked.startswith(word):
        return True
    likeness = difflib.SequenceMatcher(None, marked, word).ratio()
    return (marked[0] == word[0] and likeness >= _LEAST_LIKENESS) or bool(_forms_in(marked, word))


def _unsure_targets(text: str, word: str) -> Found:
    """Brackets and stars have other uses, such as `[1]` and `[sic]`, so doubt is an error."""
    marks = [m for m in _PLAIN_MARK.finditer(text) if any(map(str.isalpha, _inside(m)))]
    if not marks and word:
        bare = list(re.finditer(rf"(?<!\w){re.escape(word)}(?!\w)", text, re.IGNORECASE))
        if len(bare) > 1:
            raise ValueError(f"{word!r} occurs {len(bare)} times; {_HOW_TO_MARK}")
        return bare
    meant = [mark for mark in marks if not _ASIDE.fullmatch(_inside(mark))]
    if not word:
        return meant or [mark for mark in marks if not _inside(mark).lower().startswith("sic")]
    if alike := [mark for mark in marks if _looks_like(_inside(mark), word)]:
        return meant if set(alike) <= set(meant) else alike
    # No mark looks like the word, so a form of it elsewhere raises doubt.
    forms = _forms_in(text, word)
    return [*marks[:1], *forms] if forms else meant


def split_at_target(text: str, word: str = "") -> tuple[str, str, str]:
    """Left, target and right. The target is marked, or else is the one occurrence of `word`.

    Raises ValueError with the cause.
    """
    found = [mark for mark in _SURE_MARK.finditer(text) if _inside(mark)]
    if not (found := found or _unsure_targets(text, word)):
        raise ValueError(f"the text has no target; {_HOW_TO_MARK}")
    if len(found) > 1:
        first, second = (_inside(each)[:40] for each in found[:2])
        raise ValueError(f"the target could be {first!r} or {second!r}; mark one, as [[word]]")
    (match,) = found
    return text[: match.start()], _inside(match), text[match.end() :]
