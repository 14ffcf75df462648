"""`emcomm wsd`."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from emcomm.cli.options import (
    Answers,
    Assignments,
    Config,
    Device,
    Encoder,
    Force,
    Out,
    Seed,
    Vectors,
    given,
)
from emcomm.cli.output import AsJson, console, print_json, print_table
from emcomm.cli.reading import Encoding, GoldEncoding
from emcomm.experiment.errors import EmcommError

if TYPE_CHECKING:
    from emcomm.tasks.wsd import Model, Prediction

app = Typer(help="Tell a word's known senses apart.", rich_markup_mode=None)
_FORMATS = "Senseval or all-words XML, CSV or JSON Lines, or a folder of them."
_NAMES_LISTED = 5
Threads = Annotated[int | None, Option(metavar="N", help="For the LSTM or an encoder.")]


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_NAMES_LISTED]) + ", ..." * (len(names) > _NAMES_LISTED)


def _describe(model: "Model") -> list[str]:
    summary: dict[str, Any] = model.summary
    counts = "{method}: {instances:,} instances of {lemmas:,} lemmas, with {senses:,} senses"
    lines = [counts.format(**summary)]
    if summary["unlabelled"]:
        lines.append(f"Instances left out for having no sense: {summary['unlabelled']:,}")
    if summary["one_sense"]:
        lines.append(
            f"Seen in one sense, which is always the answer: {_listed(summary['one_sense'])}"
        )
    if (coverage := summary.get("vector_coverage")) is not None:
        lines.append(f"The vectors cover {coverage:.1%} of the context tokens")
    if (accuracy := summary["validation_accuracy"]) is not None:
        how = "leave-one-out"
        if summary["method"] == "lstm":
            how = "{validated_on:,} held out, at epoch {best_epoch}".format(**summary)
        lines.append(f"Validation accuracy ({how}): {accuracy:.1%}")
    lines.append(f"The commonest sense is right in {summary['commonest_share']:.1%} of training")
    return [*lines, f"Model: {model.folder}"]


@app.command()
def train(
    file: Annotated[Path, Argument(metavar="FILE", help=f"Labelled instances: {_FORMATS}")],
    out: Out = None,
    vectors: Vectors = None,
    encoder: Encoder = None,
    method: Annotated[
        str | None, Option(metavar="lstm|encoder|collocations|mfs", help="By default, see above.")
    ] = None,
    preset: Annotated[str | None, Option(metavar="paper", help="The paper's own LSTM.")] = None,
    encoding: Encoding = None,
    config: Config = None,
    assignments: Assignments = None,
    seed: Seed = None,
    threads: Threads = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Learn senses from labelled instances. With the same --out, it resumes.

    With --vectors it trains the thesis's bidirectional LSTM, with --encoder a classifier on that
    frozen encoder, and with neither a classifier on the surrounding words.
    """
    from emcomm.tasks import wsd

    options = given(vectors=vectors, encoder=encoder, method=method, preset=preset, seed=seed)
    options |= given(threads=threads, device=device)
    instances = wsd.read_instances(file, encoding)
    model = wsd.train(instances, out, config=config, set=assignments or (), **options)
    if as_json:
        print_json({"out": str(model.folder)} | model.summary)
    else:
        console().print("\n".join(_describe(model)), soft_wrap=True)
    if not (model.resolved.vectors or model.resolved.encoder or method == "mfs"):
        print(
            "Nothing pretrained was used; --vectors or --encoder usually gives a better model.",
            file=sys.stderr,
        )


def _show_sentence(prediction: "Prediction", as_json: bool) -> None:
    if as_json:
        print_json(prediction.as_dict())
        return
    rows = ((sense, f"{share:.3f}") for sense, share in prediction.probabilities.items())
    print_table([f"sense of {prediction.instance.lemma}", "probability"], rows)


@app.command()
def predict(
    folder: Annotated[str, Argument(metavar="MODEL", help="From `wsd train`.")],
    file: Annotated[Path | None, Argument(metavar="FILE", help=_FORMATS)] = None,
    sentence: Annotated[
        str | None, Option(metavar="TEXT", help="In place of FILE: 'the [bank] of the river'.")
    ] = None,
    lemma: Annotated[
        str | None, Option(metavar="NAME", help="The sentence's, if its target does not tell.")
    ] = None,
    language: Annotated[
        str | None, Option(metavar="CODE", help="To lemmatise the sentence in; by default en.")
    ] = None,
    encoding: Encoding = None,
    out: Answers = None,
    weighted: Annotated[
        bool, Option("--probabilities", help="Give every sense in the key, with its probability.")
    ] = False,
    encoder: Annotated[str | None, Option(metavar="NAME", help="If the model's has moved.")] = None,
    threads: Threads = None,
    device: Device = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Choose the sense of each instance. Without --out, print the key.

    Instances of a lemma that the model has not seen are left unanswered, and counted.
    """
    from emcomm.experiment.outputs import output_files
    from emcomm.tasks import wsd
    from emcomm.tasks.text.keys import format_line

    if (file is None) == (sentence is None) or (file and (lemma or language)):
        raise EmcommError("give either a FILE, or --sentence with perhaps --lemma or --language")
    if encoding and not file:
        raise EmcommError("--encoding is for a FILE")
    model = wsd.Model(folder, True, **given(encoder=encoder, threads=threads, device=device))
    written = list(map(str, out or ()))
    with output_files("wsd predict", written, model.inputs_with(file), force):
        if file:
            found = model.predict(wsd.read_instances(file, encoding))
        else:
            found = [model.predict_sentence(sentence or "", lemma, language or "en")]
        wsd.write_predictions(found, *written, weighted=weighted, force=force)
    if unseen := Counter(each.instance.lemma for each in found if not each.sense):
        share = f"{unseen.total():,} of {len(found):,}"
        print(f"{share} unanswered, for unseen lemmas: {_listed([*unseen])}", file=sys.stderr)
    answered = len(found) - unseen.total()
    if not file:
        _show_sentence(found[0], as_json)
    elif as_json:
        counts = {"instances": len(found), "answered": answered, "unseen": dict(unseen)}
        answers = (
            {"out": written} if written else {"predictions": [each.as_dict() for each in found]}
        )
        print_json(counts | answers)
    elif written:
        files = " and ".join(written)
        console().print(f"Answered {answered:,} instances. Saved in {files}", soft_wrap=True)
    else:
        print("\n".join(map(format_line, wsd.key_lines(found, weighted))))


@app.command()
def score(
    gold: Annotated[Path, Argument(metavar="GOLD", help="A key file, or labelled instances.")],
    key: Annotated[Path, Argument(metavar="KEY", help="The answers.")],
    sense_map: Annotated[
        Path | None,
        Option("--sense-map", "--sensemap", metavar="FILE", help="Groups, for coarse scores too."),
    ] = None,
    by_lemma: Annotated[bool, Option("--by-lemma", help="Add each lemma's fine score.")] = False,
    encoding: GoldEncoding = None,
    as_json: AsJson = False,
) -> None:
    """Score answers as Senseval does."""
    from emcomm.tasks import wsd

    scores = wsd.score(gold, key, sense_map, encoding)
    if by_lemma and not scores.by_lemma:
        raise EmcommError(f"{gold} has no lemmas; for --by-lemma, give the .data.xml file as GOLD")
    lemmas = scores.by_lemma if by_lemma else {}
    if as_json:
        extras = {"coarse": scores.coarse and scores.coarse.as_dict(), "ignored": scores.ignored}
        listed = {"by_lemma": {name: each.as_dict() for name, each in lemmas.items()}}
        print_json(scores.fine.as_dict() | extras | (listed if by_lemma else {}))
        return
    rows = [
        (name, *(f"{x:.1%}" for x in (s.precision, s.recall, s.f1)), s.attempted, s.total)
        for name, s in [*lemmas.items(), ("fine", scores.fine), ("coarse", scores.coarse)]
        if s
    ]
    print_table(["", "precision", "recall", "F1", "attempted", "of"], rows)
    if scores.ignored:
        console().print(f"Lines ignored, as repeats or not in the gold key: {scores.ignored:,}")
