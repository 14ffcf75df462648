"""Failures that a user can act on."""

import difflib
from collections.abc import Iterable


class EmcommError(Exception):
    """Bad input or a stopped job. The message is one line that names the cause."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM, after saving. The message says how to go on."""


def suggestion(name: str, valid: Iterable[str]) -> str:
    """The end of a message about a misspelt name."""
    choices = sorted(valid)
    nearest = difflib.get_close_matches(name.lower(), choices, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(choices)}"


def missing_extra(feature: str, extra: str) -> EmcommError:
    return EmcommError(
        f"{feature} needs an extra; in emcomm's source folder, run: pip install '.[{extra}]'"
    )
