"""Finds Senseval's English lexical samples by their distributed names, in a folder or archive."""

from pathlib import Path, PurePosixPath
from typing import NamedTuple

from emcomm.experiment.archives import ARCHIVES, read_data_set
from emcomm.experiment.user_files import read_text
from emcomm.tasks.text.instances import Instance
from emcomm.tasks.text.keys import KeyLine, parse_key
from emcomm.tasks.text.senseval_xml import parse_xml
from emcomm.tasks.wsd.scoring import parse_sense_map

FILES = {
    "senseval2": (
        *("eng-lex-sample.training.xml", "eng-lex-samp.evaluation.xml"),
        *("key.sorted", "sensemap"),
    ),
    "senseval3": ("EnglishLS.train", "EnglishLS.test", "EnglishLS.test.key", "EnglishLS.sensemap"),
}
"""Training set, test set, gold key and sense map."""
_NAMES = {name for names in FILES.values() for name in names}


class Sample(NamedTuple):
    training: list[Instance]
    test: list[Instance]
    gold: list[KeyLine]
    groups: dict[str, str]

    def first(self, lemmas: int) -> "Sample":
        kept = list(dict.fromkeys(each.key_lemma for each in self.training))[:lemmas]
        training, test = ([i for i in part if i.key_lemma in kept] for part in self[:2])
        return Sample(training, test, [k for k in self.gold if k.lemma in kept], self.groups)


def _unpacked(path: Path) -> dict[str, str]:
    texts = read_data_set(path, lambda name: PurePosixPath(name).name in _NAMES)
    return {PurePosixPath(name).name: text for name, text in texts.items()}


def find_samples(path: Path) -> dict[str, Sample]:
    """Each task that has all four of its files there. Perhaps neither."""
    path, texts = path.expanduser(), dict[str, str]()
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    for file in files:
        if file.name in _NAMES and file.is_file():
            texts[file.name] = read_text(file)
        elif file.name.endswith(ARCHIVES) and (file == path or "senseval" in file.name.lower()):
            texts |= _unpacked(file)
    samples = {}
    for task, (training, test, gold, groups) in FILES.items():
        if texts.keys() >= {*FILES[task]}:
            samples[task] = Sample(
                list(parse_xml(texts[training], training)),
                list(parse_xml(texts[test], test)),
                parse_key(texts[gold], gold),
                parse_sense_map(texts[groups], groups),
            )
    return samples
