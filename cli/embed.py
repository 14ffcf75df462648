"""`emcomm embed`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from emcomm.cli.options import Assignments, Config, Device, Force, Out, Vectors, given
from emcomm.cli.output import AsJson, as_records, console, print_frame, print_json, print_table
from emcomm.cli.reading import DOCUMENTS, Encoding, Field, Format
from emcomm.experiment.errors import EmcommError

app = Typer(help="Train and examine word vectors.", rich_markup_mode=None)

Source = Annotated[str | None, Argument(metavar="VECTORS", help="The same as --vectors.")]


def _source(argument: str | None, option: str | None) -> str:
    if bool(argument) == bool(option):
        raise EmcommError("name the vectors once, as the first argument or with --vectors")
    return str(argument or option)


@app.command()
def train(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help=DOCUMENTS)],
    method: Annotated[
        str | None, Option(metavar="skipgram|glove|cw|ppmi", help="By default skipgram.")
    ] = None,
    dimensions: Annotated[int | None, Option(metavar="D", help="Of a vector.")] = None,
    window: Annotated[int | None, Option(metavar="N", help="Context words on each side.")] = None,
    min_count: Annotated[int | None, Option(metavar="N", help="Leave rarer words out.")] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="Passes over the text.")] = None,
    threads: Annotated[int | None, Option(metavar="N", help="By default, every core.")] = None,
    seed: Annotated[int | None, Option(metavar="S", help="Repeatable on one thread.")] = None,
    field: Field = None,
    encoding: Encoding = None,
    kind: Format = None,
    config: Config = None,
    assignments: Assignments = None,
    device: Device = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Learn word vectors from text of any size.

    Flags win over --set, which wins over --config.
    """
    from emcomm.tasks.embeddings import train_model

    options = given(method=method, dimensions=dimensions, window=window, min_count=min_count)
    options |= given(epochs=epochs, threads=threads, seed=seed, device=device)
    options |= given(field=field, encoding=encoding, format=kind)
    model = train_model(paths, out=out, config=config, set=assignments or (), **options)
    summary = model.summary
    if as_json:
        print_json(summary)
        return
    line = "{words:,} vectors of {dimensions} dimensions, from {tokens:,} tokens by {method}: {out}"
    console().print(line.format(**summary), soft_wrap=True)


@app.command()
def evaluate(
    source: Source = None,
    vectors: Vectors = None,
    pairs: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Your own test: word1, word2, rating.")
    ] = None,
    analogies: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Your own test: four words on a line.")
    ] = None,
    part: Annotated[
        str, Option(metavar="all|validation|test", help="Sweeps rank on the validation half.")
    ] = "all",
    as_json: AsJson = False,
) -> None:
    """Score vectors on WordSim-353, SimLex-999 and analogies, or on your own tests.

    Items with an unknown word are skipped, so compare scores only at a like coverage.
    """
    from emcomm.tasks import embeddings

    tests: dict[str, Any] = {"pairs": pairs or (), "analogies": analogies or (), "part": part}
    scores = embeddings.evaluate(_source(source, vectors), **tests)
    rows = [score._asdict() | {"coverage": score.coverage} for score in scores]
    if as_json:
        print_json({"part": part, "tests": rows})
    else:
        print_table(list(rows[0]), (list(row.values()) for row in rows))


@app.command()
def neighbors(
    words: Annotated[
        list[str], Argument(metavar="[VECTORS] WORD...", help="Several words are added up.")
    ],
    vectors: Vectors = None,
    minus: Annotated[list[str] | None, Option(metavar="WORD", help="To subtract.")] = None,
    count: Annotated[int, Option("--count", "-n", metavar="N", help="Words to list.")] = 10,
    as_json: AsJson = False,
) -> None:
    """List the nearest words by cosine.

    For an analogy: emcomm embed neighbors VECTORS king woman --minus man
    """
    from emcomm.tasks import embeddings

    source, *plus = [vectors, *words] if vectors else words
    if not plus:
        raise EmcommError("give the vectors and a word: emcomm embed neighbors VECTORS WORD")
    found = embeddings.neighbors(source, plus, minus or (), count)
    if as_json:
        print_json({"words": plus, "minus": minus or [], "neighbors": [n._asdict() for n in found]})
    else:
        print_table(["word", "cosine"], found)


@app.command()
def export(
    out: Annotated[
        Path, Option(metavar="FILE", help="Binary if it ends in .bin, else text. Add .gz to pack.")
    ],
    source: Source = None,
    vectors: Vectors = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write vectors in word2vec's format, for gensim and other tools."""
    from emcomm.tasks import embeddings

    done = embeddings.export(_source(source, vectors), out, force)
    if as_json:
        print_json({"out": str(out)} | done._asdict())
        return
    lines = [f"{done.words:,} vectors of {done.dimensions} dimensions: {out}"]
    if done.renamed:
        lines.append(f"Words whose blanks became _: {done.renamed:,}")
    if done.left_out:
        lines.append(f"Repeated words left out: {done.left_out:,}")
    console().print(*lines, sep="\n", soft_wrap=True)


@app.command()
def disentangle(
    source: Source = None,
    vectors: Vectors = None,
    units: Annotated[int | None, Option(metavar="N", help="In the code; by default 50.")] = None,
    weight: Annotated[float | None, Option(metavar="LAMBDA", help="Of the penalty.")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="Of the optimiser, in all.")] = None,
    words: Annotated[int | None, Option(metavar="N", help="Fit the first N; 20,000.")] = None,
    top: Annotated[int | None, Option(metavar="N", help="Words at a unit's ends; 5.")] = None,
    config: Config = None,
    assignments: Assignments = None,
    device: Device = None,
    out: Out = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Recode vectors with uncorrelated dimensions, and show what each one means.

    It takes the settings of `emcomm disentangle`. With the same --out, it resumes.
    """
    name = _source(source, vectors)
    from emcomm.analysis.embeddings.disentangled_vectors import disentangle_vectors

    options = given(units=units, penalty_weight=weight, steps=steps, words=words, top=top)
    options |= given(device=device, out=out, config=config, set=assignments)
    result = disentangle_vectors(name, force=force, **options)
    shown = {name: result.tables[name] for name in ("dimensions", "comparison")}
    files = result.files | {"vectors": f"{result.folder}/vectors"}
    if as_json:
        print_json(files | {name: as_records(table) for name, table in shown.items()})
        return
    for table in shown.values():
        print_frame(table)
        console().print()
    console().print("Vectors: {vectors}\nReport: {report}".format(**files), soft_wrap=True)
