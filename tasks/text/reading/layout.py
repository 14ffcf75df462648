"""What surrounds prose in many formats, and is not part of it."""

import re

_SHORTEST_PROSE_CELL = 60
_LICENCE_REACH = 25_000
"""Characters. The licence has 19,000."""
_START = re.compile(
    r"\*\*\* ?START OF TH(?:E|IS) PROJECT GUTENBERG[^*]{0,300}\*+"
    r"(?:\s*(?:Produced by|E-?text prepared by)(?:.+\n){1,6})?"
    r"|\*END\*? ?THE SMALL PRINT.*"
)
_END = re.compile(
    r"^(?:\*\*\* ?END OF TH(?:E|IS) PROJECT GUTENBERG|End of (?:[tT]h(?:e|is) )?Project Gutenberg)",
    re.MULTILINE,
)
_ILLUSTRATION = re.compile(r"\[Illustration[^\[\]]{0,1000}\]")


def is_prose_cell(text: str) -> bool:
    """Tables mostly hold data, but some only lay out a page."""
    return len(text.strip()) >= _SHORTEST_PROSE_CELL


def blanked(text: str) -> str:
    """Blanks in the same lines, so that what follows keeps its place."""
    return re.sub(".", " ", text)


def _gutenberg_spans(text: str) -> list[tuple[int, int]]:
    """Each header and licence, since a corpus may be many books in one file."""
    spans = [found.span() for found in _ILLUSTRATION.finditer(text)]
    done = 0
    for start in _START.finditer(text):
        reach, done = max(start.start() - _LICENCE_REACH, done), start.end()
        if earlier := _END.search(text, reach, start.start()):
            reach = earlier.start()
        named = text.find("Project Gutenberg", reach, start.start())
        spans.append((text.rfind("\n", 0, named) + 1 if named >= 0 else start.start(), start.end()))
    for end in _END.finditer(text):
        reach = end.start() + _LICENCE_REACH
        if next_book := _START.search(text, end.end(), reach):
            reach = next_book.start()
        last_named = max(text.rfind("Gutenberg", end.end(), reach), end.end())
        paragraph_end = text.find("\n\n", last_named, reach)
        spans.append((end.start(), reach if paragraph_end < 0 else paragraph_end))
    return sorted(spans)


def without_gutenberg(text: str) -> str:
    """Blanks out what Project Gutenberg adds to a book."""
    if "Gutenberg" not in text and "GUTENBERG" not in text:
        return text
    parts, done = [], 0
    for start, end in _gutenberg_spans(text):
        if end > done:
            parts += [text[done:start], blanked(text[max(start, done) : end])]
            done = end
    return "".join(parts) + text[done:]
