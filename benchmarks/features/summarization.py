"""Summaries, beside sumy's LexRank and its quickest method, Luhn's."""

import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from features.job import Bench, Job, UnavailableError

_LEXRANK_SENTENCES = 1000
"""Its time grows with their square, so a share of the work flatters it."""


def _topics(bench: Bench) -> list[list[str]]:
    from emcomm.tasks.summarization.topics import read_topics

    if not (bench.data and (bench.data / "opinosis").exists()):
        raise UnavailableError("needs Opinosis")
    texts = (text for t in read_topics(bench.data / "opinosis") for text in t.documents.values())
    return [text.splitlines() for text in texts]


def _reviews(bench: Bench, count: int) -> Path:
    """Distinct sentences, each spliced from two of Opinosis."""
    if not (path := bench.inputs / f"reviews-{count}.txt").exists():
        lines, draw = [line.split() for t in _topics(bench) for line in t], random.Random(0)
        pairs = (draw.sample(lines, 2) for _ in range(count))
        spliced = (" ".join(a[: len(a) // 2] + b[len(b) // 2 :]) for a, b in pairs)
        path.write_text("\n".join(spliced), "utf-8")
    return path


def by_sumy(method: str, lines: Sequence[str], sentences: int) -> list[str]:
    """It is spared sentence splitting, for which it would need a download."""
    from nltk.tokenize import NLTKWordTokenizer
    from sumy.models.dom import ObjectDocumentModel, Paragraph, Sentence
    from sumy.nlp.stemmers import Stemmer
    from sumy.summarizers.lex_rank import LexRankSummarizer
    from sumy.summarizers.luhn import LuhnSummarizer
    from sumy.utils import get_stop_words

    split = NLTKWordTokenizer().tokenize
    words = SimpleNamespace(to_words=lambda text: [w for w in split(text) if w[0].isalpha()])
    document = ObjectDocumentModel([Paragraph([Sentence(line, words) for line in lines])])
    summarizer = {"LexRank": LexRankSummarizer, "Luhn": LuhnSummarizer}[method](Stemmer("english"))
    summarizer.stop_words = get_stop_words("english")
    return [str(sentence) for sentence in summarizer(document, sentences)]


def one_text(rival: str, bench: Bench) -> Job:
    from emcomm.tasks.summarization import summarize_files

    count = 20_000 if bench.large else 200
    path, read = (
        _reviews(bench, count),
        min(count, _LEXRANK_SENTENCES) if rival == "LexRank" else count,
    )
    return Job(
        f"{count:,} sentences",
        ["summarize", path, "--sentences", 10],
        lambda _: summarize_files(path, sentences=10),
        f"sumy's {rival}",
        lambda _: by_sumy(rival, path.read_text("utf-8").splitlines()[:read], 10),
        read / count,
    )


FEATURES = {
    "summarize": partial(one_text, "LexRank"),
    "summarize-against-luhn": partial(one_text, "Luhn"),
}
