"""`emcomm embed`."""

from typer import Typer

app = Typer(help="Train and examine word vectors.", rich_markup_mode=None)
