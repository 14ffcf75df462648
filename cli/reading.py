"""The options that every text tool reads its documents by."""

from typing import Annotated

from typer import Option

DOCUMENTS = "Text, Markdown, HTML, PDF, .docx, JSON Lines, CSV or Parquet; folders; - for stdin."
Field = Annotated[
    str | None, Option(metavar="NAME", help="The records' field with the text; by default text.")
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="Such as cp1251; by default it is detected.")
]
GoldEncoding = Annotated[
    str | None, Option(metavar="NAME", help="Of GOLD, such as cp1251; by default it is detected.")
]
Format = Annotated[
    str | None,
    Option("--format", metavar="NAME", help="Such as text, html or csv, whatever the file's name."),
]
Language = Annotated[str | None, Option(metavar="CODE", help="Such as de or ru; by default en.")]
