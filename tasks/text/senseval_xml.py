"""The XML of Senseval-2, Senseval-3 and SemEval-2013.

An XML parser refuses two of the three as distributed (undefined entities, bare ampersands, no
root), so the tags are scanned instead. No DTD is read and no entity expands to more than a letter.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from html.entities import html5

from emcomm.experiment.errors import EmcommError
from emcomm.tasks.text.instances import Instance, as_name, word_of

_TAG = re.compile(
    r"<(?:!--.*?(?:-->|\Z)|!\[CDATA\[(?P<literal>.*?)(?:\]\]>|\Z)"
    r"|(?P<name>/?[A-Za-z][\w:-]*+)(?P<attributes>[^<>]*+)>)",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""(?<!\w)(\w++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")
_ENTITY = re.compile(r"&(#?\w{1,12}) ?;")  # Senseval-3's tokeniser put a blank before the `;`
_BNC_ENTITIES = {"bquo": '"', "equo": '"', "rehy": "-", "ins": '"', "ft": "'"}
_BNC_MARKUP = re.compile(
    r"\[/?(?:p|hi|head|pb|div\d|caption|ptr|item|gap|l|label|quote|corr|u|list|sic|note|unclear"
    r"|pause|sp|spkr|poem|bibl|trunc|shift|salute|vocal|event|stage)\]"
)
_SENSEVAL2_ID = re.compile(r"([^\W\d_]+)\.\d+")


def _entity(match: re.Match[str]) -> str:
    if match[1].startswith("#"):
        return html.unescape(f"&{match[1]};")
    return _BNC_ENTITIES.get(match[1]) or html5.get(match[1] + ";") or match[1]


def _unescape(text: str) -> str:
    return _ENTITY.sub(_entity, text)


def _attributes(tag: re.Match[str]) -> dict[str, str]:
    return {name: _unescape(a or b) for name, a, b in _ATTRIBUTE.findall(tag["attributes"])}


def _tidy(text: str, is_senseval2: bool) -> str:
    return re.sub("  +", " ", _BNC_MARKUP.sub("", text) if is_senseval2 else text)


def _alias(lemma: str, instance_id: str) -> str:
    """Senseval-2's keys name a lemma as its ids do: `colorless` for `colourless.a`."""
    named = _SENSEVAL2_ID.fullmatch(instance_id)
    return named[1] if named and named[1][:4] == word_of(lemma)[:4] and named[1] != lemma else ""


@dataclass
class _Draft:
    """An `<instance>` that is being read."""

    position: int
    attributes: dict[str, str]
    item: str
    labels: list[str] = field(default_factory=list)
    parts: list[list[str]] = field(default_factory=lambda: [[]])
    """The text before, in and after the first `<head>`. Senseval-3 sometimes marks several."""

    def take(self, name: str | None, tag: re.Match[str]) -> None:
        if name == "answer" and (label := as_name(_attributes(tag).get("senseid", ""))):
            self.labels.append(label)
        elif (name, len(self.parts)) in (("head", 1), ("/head", 2)):
            self.parts.append([])
        elif tag["literal"]:
            self.parts[-1].append(tag["literal"])

    def _split_by_offsets(self) -> tuple[str, str, str]:
        text, given = "".join(self.parts[0]), self.attributes
        start, end = (given.get(name, "") for name in ("tokenStart", "tokenEnd"))
        if not (start.isdecimal() and end.isdecimal()):
            raise ValueError("has no target; expected <head>word</head>")
        target = text[int(start) : int(end)]
        if target != given.get("token", target):
            raise ValueError(f"has {target[:40]!r} at its offsets, not {given['token'][:40]!r}")
        return text[: int(start)], target, text[int(end) :]

    def finish(self) -> Instance:
        given = self.attributes
        own_lemma = ".".join(given[name] for name in ("lemma", "partOfSpeech") if name in given)
        lemma, instance_id = as_name(self.item or own_lemma), as_name(given.get("id", ""))
        if not (lemma and instance_id):
            raise ValueError("has no id" if lemma else 'is in no <lexelt item="LEMMA">')
        labels, alias = tuple(dict.fromkeys(self.labels)), _alias(lemma, instance_id)
        if len(self.parts) == 3:
            left, target, right = (_tidy("".join(part), bool(alias)) for part in self.parts)
            # Senseval-2 drops the blank after `</head>`.
            left, right = left.lstrip(), " " * right[:1].isalnum() + right.rstrip()
        else:
            left, target, right = self._split_by_offsets()
        if not target.strip():
            raise ValueError("has an empty target")
        return Instance(instance_id, lemma, left, target.strip(), right, labels, alias)


def parse_xml(text: str, source: object) -> Iterator[Instance]:
    draft: _Draft | None = None
    item, read_to = "", 0
    try:
        for tag in _TAG.finditer(text):
            name = tag["name"]
            if draft:
                draft.parts[-1].append(_unescape(text[read_to : tag.start()]))
                if name == "instance":
                    break
                if name == "/instance":
                    yield draft.finish()
                    draft = None
                else:
                    draft.take(name, tag)
            elif name == "instance":
                draft = _Draft(tag.start(), _attributes(tag), item)
            elif name in ("lexelt", "/lexelt"):
                item = _attributes(tag).get("item", "")
            read_to = tag.end()
        if draft:
            raise ValueError("has no </instance>")
    except ValueError as error:
        line = text.count("\n", 0, draft.position if draft else read_to) + 1
        raise EmcommError(f"{source}, line {line}: the instance {error}") from None
    if item:
        raise EmcommError(f"{source}: the last <lexelt> is not closed; is the file cut short?")
