"""Finds a class that a setting names."""

import importlib.util
import pkgutil
import re
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from types import FunctionType
from typing import Any

from emcomm.experiment.errors import EmcommError, suggestion
from emcomm.experiment.folder import Folder

_CLASS_NAME = re.compile(r"(?P<module>\w+(\.\w+)*):[\w.]+")
received: dict[str, Any] = {}
"""In a worker: what the driver has sent, under the names that the settings give."""


def _names(settings: Any) -> Iterator[re.Match[str]]:
    """Each `module:Class` anywhere in some settings."""
    if isinstance(settings, dict | list | tuple):
        for each in settings.values() if isinstance(settings, dict) else settings:
            yield from _names(each)
    elif isinstance(settings, str) and (name := _CLASS_NAME.fullmatch(settings.strip())):
        yield name


def _source_files(module: str) -> Iterator[Path]:
    """The files that importing a module would run, found without running any."""
    places = [*sys.path, str(Path.cwd())]
    for part in module.split("."):
        if not (spec := PathFinder.find_spec(part, places)):
            return
        if spec.origin:
            yield Path(spec.origin)
        places = list(spec.submodule_search_locations or ())


def refuse_code_inside(folder: Folder, settings: Any, allowed: Collection[str] = ()) -> None:
    """A folder may come from anyone, so its settings must not run code that came with it.

    `allowed` are the modules that the user has named, with or without a class.
    """
    trusted = {name.partition(":")[0] for name in allowed} | sys.modules.keys()
    root = Path(folder.root).resolve()
    for module in (name["module"] for name in _names(settings) if name["module"] not in trusted):
        for file in _source_files(module):
            if any(place.resolve().is_relative_to(root) for place in (file, file.parent)):
                raise EmcommError(
                    f"{folder} names the module {module!r}, whose code lies inside that folder; "
                    f"if you trust it, add --allow-import {module}"
                )


def _is_installed(name: str) -> bool:
    package = re.split(r"[.:]", name)[0]
    return not package or package in sys.modules or importlib.util.find_spec(package) is not None


def find_named(kind: str, name: str) -> Any:
    """A `module` or `module:name`, from an installed package or the working folder."""
    if name in received:
        return received[name]
    if not _is_installed(name) and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise EmcommError(f"cannot load the {kind} {name!r}: {error}") from None


def named_in(settings: Any) -> dict[str, Any]:
    """The classes and functions that settings name. Text such as `head:6379` names none."""
    found = {}
    for name in _names(settings):
        module, _, attribute = name[0].partition(":")
        is_there = name[0] in received or module in sys.modules or any(_source_files(module))
        if is_there and not attribute[0].isdigit():
            with suppress(EmcommError):
                found[name[0]] = find_named("class", name[0])
    return {name: each for name, each in found.items() if isinstance(each, type | FunctionType)}


def find_class(kind: str, name: str, built_in: Mapping[str, str], base: type) -> Any:
    """A built-in class, or `module:Class` from an installed package or the working folder."""
    if ":" not in name and name not in built_in:
        valid = [*built_in, "module:Class"]
        raise EmcommError(f"unknown {kind} {name!r}; {suggestion(name, valid)}")
    found = find_named(kind, built_in.get(name, name))
    if not (isinstance(found, type) and issubclass(found, base)):
        raise EmcommError(f"{name!r} is not a subclass of {base.__module__}.{base.__name__}")
    if missing := sorted(getattr(found, "__abstractmethods__", ())):
        raise EmcommError(f"the {kind} {name!r} lacks {', '.join(missing)}")
    return found
