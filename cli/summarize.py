"""`emcomm summarize`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from emcomm.cli.options import Assignments, Config, Device, Encoder, Parser, Vectors, given
from emcomm.cli.output import AsJson, print_json


def summarize(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="Plain text files, or folders of them.")
    ],
    sentences: Annotated[int | None, Option(metavar="N", help="So many; by default 3.")] = None,
    words: Annotated[int | None, Option(metavar="N", help="At most so many words.")] = None,
    size: Annotated[int | None, Option("--bytes", metavar="N", help="At most so many.")] = None,
    method: Annotated[
        str | None,
        Option(metavar="NAME", help="default, vectors, rae, encoder, lin-bilmes or multsum."),
    ] = None,
    similarity: Annotated[
        str | None,
        Option(metavar="A,B,...", help="Measures to multiply, such as tfidf,positive,mean-euclid."),
    ] = None,
    vectors: Vectors = None,
    encoder: Encoder = None,
    parser: Parser = None,
    config: Config = None,
    assignments: Assignments = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Pick the sentences that best cover some texts, and print one on each line.

    Flags win over --set, which wins over --config. The default method downloads nothing.
    """
    from emcomm.tasks.summarization import summarize_files

    options = given(sentences=sentences, words=words, bytes=size, method=method, device=device)
    options |= given(similarity=similarity, vectors=vectors, encoder=encoder, parser=parser)
    summary = summarize_files(files, config=config, set=assignments or (), progress=True, **options)
    if as_json:
        print_json(
            {"summary": str(summary), "sentences": [each._asdict() for each in summary.sentences]}
            | {"input_sentences": summary.input_sentences}
            | {"settings": summary.settings.model_dump(mode="json")}
        )
    else:
        print(summary)
