"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Workers = Annotated[int | None, Option(metavar="W", help="Ray actors; 0 runs without Ray.")]
Address = Annotated[str | None, Option(metavar="HOST:PORT", help="A Ray cluster to run on.")]
Device = Annotated[str | None, Option(metavar="auto|cpu|cuda", help="Where to compute.")]
Config = Annotated[Path | None, Option(metavar="FILE", help="Settings in TOML or YAML.")]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Any setting; `emcomm settings COMMAND` lists them."),
]
Out = Annotated[str | None, Option(metavar="DIR", help="A folder or URI; by default under runs/.")]
Seed = Annotated[int | None, Option(metavar="S", help="The first run's seed.")]
Seeds = Annotated[int | None, Option(metavar="K", help="Independent runs.")]
Vectors = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="A word2vec or GloVe file, a model of `emcomm embed`, a spaCy model or a "
        "gensim-data name.",
    ),
]
_ANSWERS = Option(
    metavar="KEY", help="A key file, or a table if it ends in .parquet. May be repeated."
)
Answers = Annotated[list[Path] | None, _ANSWERS]
Encoder = Annotated[
    str | None, Option(metavar="NAME", help="A Hugging Face model's name or folder.")
]
Parser = Annotated[
    str | None, Option(metavar="NAME", help="A spaCy model's name or folder, for parse trees.")
]
_NAMING = "The World Color Survey's folder or zip, or a CSV of language,speaker,chip,term."
Naming = Annotated[Path, Argument(metavar="DIR", help=_NAMING)]
NamingOption = Annotated[Path | None, Option(metavar="DIR", help=_NAMING)]
Prior = Annotated[Path | None, Option(metavar="FILE", help="A need prior: a CSV of cell,p.")]
Languages = Annotated[
    str, Option(metavar="LIST", help="all, odd, even, or numbers and names with commas between.")
]
Game = Annotated[
    str | None,
    Option(metavar="NAME", help="color (the default), guess-who, signal or MODULE:CLASS."),
]
Preset = Annotated[str | None, Option(metavar="NAME", help="Named settings, such as paper1.")]
Rounds = Annotated[int | None, Option(metavar="R", help="Rounds to train for, in all.")]
AllowImport = Annotated[
    list[str] | None,
    Option(metavar="MODULE", help="Trust this module, though it lies inside the run folder."),
]
SimulationFolder = Annotated[str, Argument(metavar="DIR", help="A simulation's folder.")]
KeptRound = Annotated[
    int | None, Option(metavar="R", help="One of keep_rounds; by default the checkpoint.")
]
ExamGames = Annotated[int, Option(min=1, metavar="N", help="For each pair, if they are sampled.")]
ExamSeed = Annotated[int, Option(min=0, max=2**62, metavar="S", help="Chooses those games.")]
Force = Annotated[
    bool, Option("--force", help="Replace files that are not this command's earlier output.")
]


def given(**options: Any) -> dict[str, Any]:
    """The options that the user passed."""
    return {name: value for name, value in options.items() if value is not None}
