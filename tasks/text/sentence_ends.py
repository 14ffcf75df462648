"""Where the sentences of a passage end, by Wikimedia's sentencex.

The library never cuts between two quotation marks or brackets, even if one is an apostrophe, an
inch mark or a smiley. So it sees none of them, and only true pairs hold a sentence together.
"""

# ruff: noqa: RUF001
import re

from sentencex import get_sentence_boundaries

FOOTNOTE = r"\[(?:\d[\d, –-]{0,15}|[a-z]|(?:note|nb) \d{1,3}|[a-z]+ needed)\]|[⁰¹²³⁴⁵⁶⁷⁸⁹]"
_FOOTNOTES = re.compile(FOOTNOTE)
_BARE_FOOTNOTE = re.compile(r"\.(?<=[a-z]{4}\.)\d\d?(?= [A-Z])")
_CLOSERS = "\"'”“’‘«»‹›)]」』）_*"
_MARKS = re.compile(r"[\"'“”„‘’‚«»‹›`()\[\]「」『』（）⁰¹²³⁴⁵⁶⁷⁸⁹](?<!\w['’](?=\w))")
_OPENING, _INSIDE = r"(?<![^\s(\[—-].)(?=[^\s\d])", "{1,400}"
_PAIRS = re.compile(
    "|".join(
        [
            rf"\"(?<![^\s(\[—-].)(?=\S)[^\"]{_INSIDE}(?<=\S)\"(?!\w)",
            rf"['‘]{_OPENING}(?!(?:em|n|tis|twas|til|cause)\b)"
            rf"(?:[^'‘’]|(?<=\w)['’](?=\w)){_INSIDE}(?<=[.,!?])['’]",
            rf"\((?<![:;=]\()(?<![:;=]-\()[^()]{_INSIDE}(?<![:;=])(?<![:;=]-)\)",
            *(
                rf"{first}[^{first}{last}]{_INSIDE}{last}"
                for first, last in ("“”", "„“", "«»", "「」", "『』", "（）", (r"\[", r"\]"))
            ),
            rf"»(?=\w)[^»«]{_INSIDE}«",
        ]
    )
)
_MISSED_END = re.compile(
    r" (?:me|art|ill|ore|miss|no|ok|OK|[mM]ay|etc)\. +(?=[A-Z])| (?<!\. )[.!?] (?![.!?\"'”)])"
)
"""After words that the library takes for abbreviations, and at the stops of tokenised text."""
_CAPITALISED = r"(?:[^\W\d_a-z][^\W\d_A-Z]+|[AI])[ ,'’]|(?:Mrs?|Dr)\."
_GLUED = re.compile(rf"[.!?](?<=[^\W_A-Z]{{2}}.)(?={_CAPITALISED})")
_COMMON_OPENER = re.compile(
    r"(?:The|This|That|There|They|These|It|I|We|You|He|She|My|Our|But|And|In|A|If|So)\b"
)
_ABBREVIATION = re.compile(r"(?:\w{1,2}\.){2,}|[^\W\d]\.")
_DOTTED_ORDINALS = {"cs", "da", "de", "et", "fi", "hr", "hu", "nb", "pl", "sk", "sr", "tr"}
_SAMPLE = 100_000


def lacks_blanks(text: str) -> bool:
    """Whether the writer often leaves out the blank after a stop. `torch.Tensor` is rarer."""
    glued = len(_GLUED.findall(text, 0, _SAMPLE))
    return glued * 5 > text.count(".", 0, _SAMPLE)


def _is_false_end(word: str, following: str, language: str) -> bool:
    """Whether a sentence goes on after `word`, though it ends in a stop."""
    if following.islower() and (word[-1:] in _CLOSERS or _ABBREVIATION.fullmatch(word)):
        return True
    if language == "en":
        return False
    stem = word.removesuffix(".")
    if stem.isdigit():
        return language in _DOTTED_ORDINALS and len(stem) <= 2
    is_initial = len(stem) == 1 and stem.isupper()
    is_short = len(stem) <= 3 and stem.islower()
    return is_initial or (is_short and (following.isdigit() or following.islower()))


def _start(passage: str, bare: str, at: int, language: str, is_glued: bool) -> int | None:
    """Where a sentence starts, given where the library would start one in the bare text."""
    if language == "en" and passage[at - 1] == " " and passage[at : at + 1].isupper():
        return at  # the usual case
    while at < len(bare) and bare[at] == " ":
        at += 1
    if at == len(bare):
        return None
    end = at
    while end and bare[end - 1] == " ":
        end -= 1
    if (blank := passage.rfind(" ", end, at)) >= 0:
        if passage.endswith(" «", end, blank):
            blank -= 2  # French sets a blank inside its quotation marks
        last_word = passage[max(blank - 20, 0) : blank].rpartition(" ")[2]
        return None if _is_false_end(last_word, bare[at], language) else blank + 1
    if end and not bare[end - 1].isascii():  # scripts that set no blank after a stop
        return at - 1 if passage[at - 1] in "“‘「『（" else at
    is_meant = is_glued or bare[end - 1] in "!?" or _COMMON_OPENER.match(bare, at)
    return at if is_meant and end and _GLUED.match(bare, end - 1) else None


def _without_marks(passage: str) -> str:
    """With blanks in place of quotation marks, brackets and footnote marks."""
    if "[" in passage:
        passage = _FOOTNOTES.sub(lambda mark: " " * len(mark[0]), passage)
    passage = _BARE_FOOTNOTE.sub(lambda mark: ".".ljust(len(mark[0])), passage)
    return _MARKS.sub(" ", passage)


def sentence_starts(passage: str, language: str, is_glued: bool) -> list[int]:
    """Of all sentences but the first. `is_glued` is what `lacks_blanks` says of the whole text."""
    bare = _without_marks(passage)
    found = [each["start_index"] for each in get_sentence_boundaries(language, bare)[1:]]
    found += [end.end() for end in _MISSED_END.finditer(passage)]
    if not found:
        return []
    starts = {_start(passage, bare, at, language, is_glued) or 0 for at in found} - {0}
    if starts and bare != passage:
        for pair in _PAIRS.finditer(passage):
            starts.difference_update(range(pair.start() + 1, pair.end()))
    return sorted(starts)
