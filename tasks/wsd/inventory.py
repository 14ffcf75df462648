"""The lemmas that a model knows, each with the senses and forms seen in training."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import numpy.typing as npt
from pydantic import BaseModel, Field, PositiveInt

from emcomm.experiment.arrays import Flags, Ints
from emcomm.experiment.errors import EmcommError
from emcomm.tasks.text.instances import Instance, word_of
from emcomm.tasks.text.targets import regular_forms

MOST_SENSES = 500


def _require_one_spelling(names: Iterable[str], kind: str) -> None:
    spelt: dict[str, str] = {}
    for name in names:
        if (other := spelt.setdefault(name.casefold(), name)) != name:
            raise EmcommError(f"the {kind} {other!r} and {name!r} differ only in case; rename one")


class Entry(BaseModel):
    lemma: str
    senses: Annotated[dict[str, PositiveInt], Field(min_length=1)]
    """How many instances have each. The commonest is first, so that it wins a tie."""
    forms: list[str]


class Inventory(BaseModel):
    """A lemma's number is its place here, and a sense's number its place within the lemma."""

    entries: Annotated[list[Entry], Field(min_length=1)]

    @classmethod
    def of(cls, instances: Iterable[Instance]) -> "Inventory":
        labels: defaultdict[str, Counter[str]] = defaultdict(Counter)
        forms = defaultdict(set)
        for instance in instances:
            labels[instance.lemma].update(instance.labels)
            forms[instance.lemma].add(instance.target.casefold())
        entries = []
        _require_one_spelling(labels, "lemmas")
        for lemma, counts in labels.items():
            _require_one_spelling(counts, "senses")
            if len(counts) > MOST_SENSES:
                raise EmcommError(f"{lemma} has {len(counts)} senses; the limit is {MOST_SENSES}")
            senses = dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))
            entries.append(Entry(lemma=lemma, senses=senses, forms=sorted(forms[lemma])))
        return cls(entries=entries)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {entry.lemma: number for number, entry in enumerate(self.entries)}

    @cached_property
    def counts(self) -> Ints:
        """`[lemmas, most senses]`, 0 past a lemma's last sense."""
        counts = np.zeros((len(self.entries), max(len(e.senses) for e in self.entries)), np.int64)
        for row, entry in zip(counts, self.entries, strict=True):
            row[: len(entry.senses)] = list(entry.senses.values())
        return counts

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        lemmas = defaultdict(list)
        for lemma in self.numbers:
            for spelling in {lemma.casefold(), word_of(lemma).casefold()}:
                lemmas[spelling].append(lemma)
        return dict(lemmas)

    def named(self, name: str) -> list[str]:
        """The lemmas that a name can mean: `Bank` is `bank.n`, and `bank.v` too."""
        return [name] if name in self.numbers else self._spellings.get(name.casefold(), [])

    def with_form(self, target: str, language: str | None) -> list[str]:
        """The lemmas that a target can be a form of: by training, a dictionary, or its ending."""
        form = target.casefold()
        seen = (entry.lemma for entry in self.entries if form in entry.forms)
        if found := sorted({*seen, *self.named("_".join(target.split()))}):
            return found
        from emcomm.tasks.text.inflections import dictionary_forms

        words = form.split()
        for place, base in enumerate(dictionary_forms(words, language)):
            if found := self.named("_".join([*words[:place], base, *words[place + 1 :]])):
                return found
        if language != "en":
            return []
        alike = (lemma for lemma in self.numbers if lemma[:2].casefold() == form[:2])
        return [lemma for lemma in alike if regular_forms(word_of(lemma)).fullmatch(form)]

    def unseen(self, name: str) -> EmcommError:
        nearest = difflib.get_close_matches(name, self.numbers, 3) or list(self.numbers)[:3]
        known = f"its {len(self.entries):,} lemmas include {', '.join(nearest)}"
        return EmcommError(f"the model has not seen {name[:60]!r}; {known}")

    def lemmas_of(self, instances: Sequence[Instance]) -> Ints:
        return np.array([self.numbers[instance.lemma] for instance in instances], np.int64)

    def gold(self, instances: Sequence[Instance]) -> Flags:
        """`[instances, most senses]`: which senses are right."""
        places = {e.lemma: {sense: n for n, sense in enumerate(e.senses)} for e in self.entries}
        gold = np.zeros((len(instances), self.counts.shape[1]), np.bool_)
        for row, instance in enumerate(instances):
            for label in instance.labels:
                gold[row, places[instance.lemma][label]] = True
        return gold


def rows_by_lemma(lemmas: Ints) -> dict[int, Ints]:
    order = lemmas.argsort(kind="stable")
    numbers, starts = np.unique(lemmas[order], return_index=True)
    return dict(zip(numbers.tolist(), np.split(order, starts[1:]), strict=True))


def accuracy(scores: npt.NDArray[Any], gold: Flags) -> float:
    """The share of instances whose best-scoring sense is right."""
    return float(gold[np.arange(len(gold)), scores.argmax(1)].mean())
