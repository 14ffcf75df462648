"""`emcomm wsi`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from emcomm.cli.options import (
    Answers,
    Assignments,
    Config,
    Device,
    Encoder,
    Force,
    Out,
    Vectors,
    given,
)
from emcomm.cli.output import AsJson, console, print_json, print_table
from emcomm.cli.reading import DOCUMENTS, Encoding, Field, Format, GoldEncoding, Language

app = Typer(help="Find a word's senses in unlabelled text.", rich_markup_mode=None)

Method = Annotated[
    str | None, Option(metavar="ice|mean|substitutes", help="By default ice, unless --encoder.")
]
Count = Annotated[int | None, Option("--senses", metavar="K", help="By default it is chosen.")]
Seed = Annotated[int | None, Option(metavar="S", help="Of sampling and k-means.")]


@app.command()
def induce(
    path: Annotated[
        Path, Argument(metavar="PATH", help="Instances as XML, CSV or JSON Lines, or a folder.")
    ],
    out: Answers,
    vectors: Vectors = None,
    encoder: Encoder = None,
    method: Method = None,
    senses: Count = None,
    single: Annotated[bool, Option("--single", help="One label an instance, not grades.")] = False,
    corpus: Annotated[
        Path | None, Option(metavar="PATH", help="Text with more occurrences to cluster.")
    ] = None,
    field: Field = None,
    language: Language = None,
    encoding: Encoding = None,
    kind: Format = None,
    seed: Seed = None,
    config: Config = None,
    assignments: Assignments = None,
    device: Device = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Cluster each lemma's instances into senses.

    Without --vectors or --encoder, it trains skip-gram on the given text.
    """
    from emcomm.tasks import wsi

    options = given(vectors=vectors, encoder=encoder, method=method, senses=senses, corpus=corpus)
    options |= given(field=field, language=language, encoding=encoding, format=kind)
    options |= given(seed=seed, device=device, config=config, set=assignments)
    options |= {"softness": 0} if single else {}
    written = list(map(str, out or ()))
    induced = wsi.induce(path, out=written, progress=True, force=force, **options)
    shapes = {lemma: each.weights.shape for lemma, each in induced.lemmas.items()}
    instances, found = map(sum, zip(*shapes.values(), strict=True))
    if as_json:
        print_json(
            {"out": written, "method": induced.settings.method}
            | {"lemmas": len(shapes), "instances": instances, "notes": induced.notes}
            | {"senses": {lemma: shape[1] for lemma, shape in shapes.items()}}
        )
        return
    header = ["method", "lemmas", "instances", "senses"]
    print_table(header, [(induced.settings.method, len(shapes), instances, found)])
    saved = f"Saved in {' and '.join(written)}"
    console().print("", *induced.notes, saved, sep="\n", soft_wrap=True)


@app.command()
def score(
    gold: Annotated[Path, Argument(metavar="GOLD", help="The gold key.")],
    key: Annotated[Path, Argument(metavar="KEY", help="A key of induced senses.")],
    scorer: Annotated[
        int, Option(metavar="2014|2013", help="2013 also counts instances with no gold label.")
    ] = 2014,
    by_lemma: Annotated[bool, Option("--by-lemma", help="List each lemma's scores.")] = False,
    encoding: GoldEncoding = None,
    as_json: AsJson = False,
) -> None:
    """Fuzzy B-cubed and fuzzy NMI, as in SemEval-2013, beside one cluster per lemma."""
    from emcomm.tasks.wsi import scoring

    truth = scoring.read_labelling(gold, scorer=scorer, encoding=encoding)
    found = scoring.compare(truth, scoring.read_labelling(key, scorer=scorer), scorer)
    baseline = scoring.one_cluster_score(truth).overall
    lemmas = found.lemmas if by_lemma else {}
    if as_json:
        rows = {lemma: each._asdict() for lemma, each in lemmas.items()}
        print_json(
            found.overall._asdict()
            | {"scorer": scorer, "lemmas": len(found.lemmas), "instances": found.instances}
            | {"unanswered": found.unanswered, "extra": found.extra, "notes": found.notes}
            | {"one_cluster": baseline._asdict()}
            | ({"by_lemma": rows} if by_lemma else {})
        )
        return
    named = [*lemmas.items(), ("the key", found.overall), ("one cluster per lemma", baseline)]
    header = ["", "FBC", "FNMI", "geometric mean", "harmonic mean"]
    print_table(header, ((name, *(round(x, 3) for x in each[:4])) for name, each in named))
    counts = f"Lemmas: {len(found.lemmas):,}. Instances: {found.instances:,}. Scorer: {scorer}"
    console().print("", counts, *found.notes, sep="\n", soft_wrap=True)


@app.command()
def senses(
    word: Annotated[str, Argument(metavar="WORD", help="Its inflections are found too.")],
    corpus: Annotated[
        list[Path], Argument(metavar="CORPUS...", help=f"{DOCUMENTS} Or instance files.")
    ],
    vectors: Vectors = None,
    encoder: Encoder = None,
    method: Method = None,
    count: Count = None,
    examples: Annotated[int, Option(metavar="N", help="Sentences for each sense.")] = 3,
    field: Field = None,
    language: Language = None,
    encoding: Encoding = None,
    kind: Format = None,
    seed: Seed = None,
    config: Config = None,
    assignments: Assignments = None,
    device: Device = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """List a word's senses in a corpus, with their shares, context words and examples.

    Without --vectors or --encoder, it trains skip-gram on the corpus.
    """
    from emcomm.analysis.senses.inventory import marked, word_senses

    options = given(vectors=vectors, encoder=encoder, method=method, senses=count, seed=seed)
    options |= given(field=field, language=language, encoding=encoding, format=kind)
    options |= given(device=device, config=config, set=assignments)
    result = word_senses(word, corpus, out=out, examples=examples, **options)
    inventory, sampled = result.inventory, len(result.inventory.senses.instances)
    chance = inventory.chance
    if as_json:
        entries = [
            e._asdict() | {"examples": [*map(marked, e.examples)]} for e in inventory.entries
        ]
        counts = {"occurrences": inventory.occurrences, "sampled": sampled}
        found = {"word": inventory.word, "senses": entries, "notes": inventory.notes}
        tested = chance._asdict() if chance else {"p_value": None, "better_than_chance": None}
        print_json(result.files | counts | found | tested)
        return
    heading = "Cluster" if chance and not chance.better_than_chance else "Sense"
    for entry in inventory.entries:
        lists = {"context": entry.words, "substitutes": entry.substitutes}
        rows = [(name, ", ".join(words)) for name, words in lists.items() if words]
        rows += [("example", marked(each)) for each in entry.examples]
        size = f"{entry.share:.0%} ({entry.instances:,} of {sampled:,})"
        print_table([f"{heading} {entry.sense}", size], rows)
        print()
    total = f"Occurrences in the corpus: {inventory.occurrences:,}"
    report = f"Report: {result.files['report']}"
    console().print(total, *inventory.notes, report, sep="\n", soft_wrap=True)
