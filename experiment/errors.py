"""Failures that a user can act on."""

import difflib
import re
from collections.abc import Iterable


class EmcommError(Exception):
    """Bad input or a stopped job. The message is one line that names the cause."""

    def __init__(self, message: str) -> None:
        # Messages quote the user's text, which may be of any length and hold control codes.
        shortened = re.sub(r"(\S{250})\S+", r"\1...", message)
        super().__init__(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", shortened))


class DivergedError(EmcommError):
    """The loss or the weights are no longer finite."""


class Interrupted(KeyboardInterrupt):
    """A stop signal, after saving. The message says how to go on."""


def suggestion(name: str, valid: Iterable[str]) -> str:
    """The end of a message about a misspelt name."""
    choices = sorted(valid)
    nearest = difflib.get_close_matches(name.lower(), choices, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(choices)}"


def missing_extra(feature: str, extra: str) -> EmcommError:
    return EmcommError(
        f"{feature} needs an extra; in emcomm's source folder, run: pip install '.[{extra}]'"
    )
