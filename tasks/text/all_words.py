"""The all-words format of Raganato, Camacho-Collados and Navigli (2017): SemCor and its tests.

`NAME.data.xml` holds sentences of `<wf>` and `<instance>` tokens. The senses are beside it, in
`NAME.gold.key.txt`.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from xml.etree import ElementTree

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import read_text
from emcomm.tasks.text.instances import Instance, as_name
from emcomm.tasks.text.keys import parse_key

_PARTS_OF_SPEECH = {"NOUN": "n", "VERB": "v", "ADJ": "a", "ADV": "r"}
_TOKENS = ("wf", "instance")
_MOST_CONTEXT = 100
"""Tokens on each side, so that an endless sentence is not copied for each of its instances."""
_LETTERS_AT_ONCE = 1 << 16
Labels = Mapping[str, tuple[str, ...]]


def is_all_words(text: str) -> bool:
    start = text[:_LETTERS_AT_ONCE]
    return "<sentence" in start and "<lexelt" not in start


def key_beside(path: Path) -> Path:
    name = re.sub(r"(\.data)?\.xml$", "", path.name, flags=re.IGNORECASE)
    return path.with_name(f"{name}.gold.key.txt")


def _labels(key: Path) -> Labels:
    labels: dict[str, tuple[str, ...]] = {}
    for line in parse_key(read_text(key), key, by_id=True) if key.exists() else ():
        if labels.setdefault(line.instance, line.labels) != line.labels:
            raise EmcommError(f"{key} has {line.instance[:60]!r} twice, with different senses")
    return labels


def _sentences(text: str) -> Iterator[ElementTree.Element]:
    """Each is emptied after its turn, so the tree is never whole in memory."""
    parser: ElementTree.XMLPullParser[ElementTree.Element] = ElementTree.XMLPullParser(["end"])
    for start in range(len(text) - len(text.lstrip()), len(text), _LETTERS_AT_ONCE):
        parser.feed(text[start : start + _LETTERS_AT_ONCE])
        if start + _LETTERS_AT_ONCE >= len(text):
            parser.close()
        for *_, element in parser.read_events():
            if isinstance(element, ElementTree.Element) and element.tag == "sentence":
                yield element
                element.clear()


def _lemma(token: ElementTree.Element) -> str:
    word, given = as_name(token.get("lemma", "")).lower(), token.get("pos", "")
    part = _PARTS_OF_SPEECH.get(given.upper(), given.lower())
    return f"{word}.{part}" if word and part in _PARTS_OF_SPEECH.values() else word


def _instances(sentence: ElementTree.Element, labels: Labels) -> Iterator[Instance]:
    tokens = [element for element in sentence.iter() if element.tag in _TOKENS]
    words = [" ".join((token.text or "").replace("_", " ").split()) for token in tokens]
    for place, token in enumerate(tokens):
        if token.tag != "instance":
            continue
        name, lemma = as_name(token.get("id", "")), _lemma(token)
        if not (name and lemma and words[place]):
            where = name or sentence.get("id", "a sentence")
            raise ValueError(f"an <instance> lacks its id, its lemma or its word, at {where[:60]}")
        left = " ".join([*words[max(place - _MOST_CONTEXT, 0) : place], ""])
        right = " ".join(["", *words[place + 1 : place + 1 + _MOST_CONTEXT]])
        senses = tuple(dict.fromkeys(labels.get(name, ())))
        yield Instance(name, lemma, left, words[place], right, senses, keyed_by_id=True)


def parse_all_words(text: str, path: Path) -> list[Instance]:
    """An instance's context is its sentence. Without the key file, none has a sense."""
    labels = _labels(key := key_beside(path.expanduser()))
    try:
        found = [each for sentence in _sentences(text) for each in _instances(sentence, labels)]
    except ElementTree.ParseError as error:
        raise EmcommError(f"{path}: damaged or cut short, as XML: {error}") from None
    except ValueError as error:
        raise EmcommError(f"{path}: {error}") from None
    if labels and found and not any(each.labels for each in found):
        raise EmcommError(f"{key} labels none of the instances of {path.name}")
    return found
