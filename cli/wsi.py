"""`emcomm wsi`."""

from typer import Typer

app = Typer(help="Find a word's senses in unlabelled text.", rich_markup_mode=None)
