"""Builds the English corpus of docs/embeddings.md: a file per source, a passage per line.

python benchmarks/embedding_corpus.py NLTK_DATA OUT

It needs Debian's dict-gcide and wordnet-base, and conda-forge's nltk_data.
"""

import gzip
import re
import sys
from collections.abc import Iterator
from pathlib import Path

GCIDE = Path("/usr/share/dictd/gcide.dict.dz")
WORDNET = Path("/usr/share/wordnet")
NLTK_FILES = {
    "gutenberg": "gutenberg/*.txt",
    "reuters": "reuters/t*/*",
    "movie_reviews": "movie_reviews/*/*.txt",
    "brown": "brown/c[a-r][0-9][0-9]",
    "abc": "abc/*.txt",
    "europarl": "europarl_raw/english/*.en",
    "state_union": "state_union/*.txt",
    "webtext": "webtext/*.txt",
    "inaugural": "inaugural/*.txt",
}
BRACKETED = re.compile(r"\[[^\[\]]*\]")  # source tags, etymologies and inflections
GCIDE_MARKUP = re.compile(
    r"\\[^\\]*\\(?: ?\([^)]*\))?"  # a headword's pronunciation
    r"|--[A-Z](?:[\w.&']| (?=[A-Z&]))*"  # a quotation's author
    r"|\([A-Z][a-z]+\.(?: ?& [A-Z][a-z]+\.)?\)"  # a field, such as (Bot.)
    r"|\b(?:[nvatip]|adv|adj|pl|prop|Syn|Note|Usage)[.:]|\b\d+\.(?= )|\([a-z]\)|[{}]|\bSee\b"
)


def gcide() -> Iterator[str]:
    text = gzip.decompress(GCIDE.read_bytes()).decode("latin-1")
    for entry in re.split(r"\n(?=\S[^\n]*\\)", text)[1:]:
        entry = re.sub(r'\[["\'`^=~]?([a-z]{1,2})[\^]?\]', r"\1", " ".join(entry.split()))
        yield GCIDE_MARKUP.sub("", BRACKETED.sub("", BRACKETED.sub("", entry)))


def wordnet() -> Iterator[str]:
    for part in ("noun", "verb", "adj", "adv"):
        for line in (WORDNET / f"data.{part}").read_text("latin-1").splitlines():
            if not line.startswith(" "):
                fields, gloss = line.split(" | ", 1)
                _, _, _, count, *rest = fields.split()
                lemmas = ", ".join(rest[: 2 * int(count, 16) : 2]).replace("_", " ")
                yield re.sub(r"\([a-z]+\)", "", lemmas) + ": " + gloss


def nltk(folder: Path, name: str) -> Iterator[str]:
    for path in sorted((folder / "corpora").glob(NLTK_FILES[name])):
        text = path.read_text("latin-1")
        if name == "brown":
            text = re.sub(r"/[^/\s]+(?!\S)", "", text)
        if name == "europarl":
            text = path.read_text("utf-8").replace(" ' s ", "'s ")
        text = text.replace("&lt;", "<")
        is_wrapped = name in ("gutenberg", "reuters", "brown")
        yield from re.split(r"\n\s*\n" if is_wrapped else r"\n", text)


def main(nltk_data: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    sources = {"gcide": gcide(), "wordnet": wordnet()}
    for name, passages in (sources | {name: nltk(nltk_data, name) for name in NLTK_FILES}).items():
        lines = filter(None, (" ".join(passage.split()) for passage in passages))
        with (out / f"{name}.txt").open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
