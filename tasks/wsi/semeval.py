"""Instances with gold senses to score against: SemEval-2013 task 13, or the user's own."""

import itertools
import re
from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from emcomm.experiment.archives import ARCHIVES, read_data_set
from emcomm.experiment.errors import EmcommError
from emcomm.tasks.text.keys import KeyLine, parse_key
from emcomm.tasks.text.senses import SUFFIXES, Instance, read_instances
from emcomm.tasks.text.senseval_xml import parse_xml
from emcomm.tasks.wsi.scoring import Score, score

TUNING_LEMMAS = frozenset(
    {"appear.v", "book.n", "control.n", "family.n", "help.v", "lose.v", "number.n", "poor.j"}
    | {"severe.j", "strike.v", "trace.n", "warm.j", "window.n"}
)
"""The defaults were chosen on these alone."""
_OTHER_SYSTEMS = {
    "three random clusters": "baselines/random.3-senses.induced.key",
    "AI-KU base": "AI-KU/base/y-22-cluster-test.key",
    "Unimelb 50k": "Unimelb/50k/hdp-wsi-sample-50k.key",
    "Amrami and Goldberg 2018": "amrami-goldberg-2018/sp_lem.key",
}
_GOLD = "keys/gold/all.key"
_CONTEXTS = re.compile(r"(?:.*/)?contexts/xml-format/[^./][^/]*\.xml")


class Benchmark(NamedTuple):
    instances: list[Instance]
    gold: list[KeyLine]
    others: dict[str, list[KeyLine]]
    """The keys of other systems that came with the data."""
    tuned: frozenset[str] = frozenset()
    """Its lemmas on which the defaults were chosen."""

    @property
    def lemmas(self) -> list[str]:
        return sorted({line.lemma for line in self.gold})

    def only(self, lemmas: Container[str]) -> "Benchmark":
        instances = [each for each in self.instances if each.key_lemma in lemmas]
        return self._replace(instances=instances, gold=[g for g in self.gold if g.lemma in lemmas])

    def score(self, key: Iterable[KeyLine], single: bool = False) -> Score:
        """With `single`, on the instances that have one gold label, as in `all.singlesense.key`."""
        gold = [line for line in self.gold if len(line.labels) == 1 or not single]
        return score(gold, key)


def heaviest_only(key: Iterable[KeyLine]) -> list[KeyLine]:
    """Of a key whose labels are in order of weight."""
    return [KeyLine(line.lemma, line.instance, line.labels[:1]) for line in key]


def _contexts(texts: Mapping[str, str]) -> list[Instance]:
    names = filter(_CONTEXTS.fullmatch, texts)
    return [instance for name in names for instance in parse_xml(texts[name], name)]


def locate_instances(path: Path) -> Path:
    """The task's own folder has every instance twice, or else holds the archive."""
    archives = (file for file in sorted(path.glob("semeval*")) if file.name.endswith(ARCHIVES))
    return next(itertools.chain(path.glob("contexts/xml-format"), archives), path)


def read_any_instances(path: Path, encoding: str | None = None) -> list[Instance]:
    """As `read_instances`, or from the task's archive."""
    if not path.name.lower().endswith(ARCHIVES):
        return read_instances(path, encoding)
    if not (instances := _contexts(read_data_set(path, _CONTEXTS.fullmatch))):
        raise EmcommError(f"{path} is not SemEval-2013 task 13's archive; unpack it first")
    return instances


def read_benchmark(path: Path) -> Benchmark:
    """The task's archive, packed or not, or one file of instances with their senses."""
    if path.suffix.lower() in SUFFIXES:
        instances = read_instances(path)
        if not (gold := [KeyLine(e.key_lemma, e.id, e.labels) for e in instances if e.labels]):
            raise EmcommError(f"{path} gives no instance a sense, so there is nothing to score")
        return Benchmark(instances, gold, {})
    endings = (_GOLD, *_OTHER_SYSTEMS.values())
    texts = read_data_set(path, lambda name: _CONTEXTS.fullmatch(name) or name.endswith(endings))
    keys = {e: parse_key(texts[name], name) for e in endings for name in texts if name.endswith(e)}
    instances = _contexts(texts)
    if not instances or _GOLD not in keys:
        raise EmcommError(
            f"{path}: expected SemEval-2013 task 13 (contexts/xml-format and {_GOLD}), or one "
            "file of instances with their senses"
        )
    if len({each.id for each in instances}) < len(instances):
        raise EmcommError(f"{path} holds the data more than once; name one copy")
    others = {name: keys[ending] for name, ending in _OTHER_SYSTEMS.items() if ending in keys}
    return Benchmark(instances, keys[_GOLD], others, TUNING_LEMMAS & {e.lemma for e in instances})
