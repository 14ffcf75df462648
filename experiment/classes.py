"""Finds a class that a setting names."""

import pkgutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from emcomm.experiment.errors import EmcommError, suggestion


def find_class(kind: str, name: str, built_in: Mapping[str, str], base: type) -> Any:
    """A built-in class, or `module:Class` from an installed package or the working folder."""
    if ":" not in name and name not in built_in:
        valid = [*built_in, "module:Class"]
        raise EmcommError(f"unknown {kind} {name!r}; {suggestion(name, valid)}")
    if name not in built_in and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = pkgutil.resolve_name(built_in.get(name, name))
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise EmcommError(f"cannot load the {kind} {name!r}: {error}") from None
    if not (isinstance(found, type) and issubclass(found, base)):
        raise EmcommError(f"{name!r} is not a subclass of {base.__module__}.{base.__name__}")
    if missing := sorted(getattr(found, "__abstractmethods__", ())):
        raise EmcommError(f"the {kind} {name!r} lacks {', '.join(missing)}")
    return found
