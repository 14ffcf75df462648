"""`emcomm wsd`."""

from typer import Typer

app = Typer(help="Tell a word's known senses apart.", rich_markup_mode=None)
