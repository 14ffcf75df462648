"""Takes a user's classes to workers whose nodes may lack the files."""

import copyreg
import importlib
import site
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from pickle import PicklingError
from typing import Any, Generic, TypeVar

import torch
from ray import cloudpickle

from emcomm.experiment import classes
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.settings import Tree

Content = TypeVar("Content")


def _is_library(kind: Any) -> bool:
    """Such as `torch.nn:Linear`, which every node has."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return file is not None and any(Path(file).is_relative_to(folder) for folder in folders)


def send_along(kind: Any) -> None:
    """Have a user's class pickled with its module's code, and not just by name."""
    if not kind.__module__.startswith("emcomm."):
        cloudpickle.register_pickle_by_value(sys.modules[kind.__module__])
        # Code that names both `torch` and `ops` is taken to need `torch.ops`, which cannot pickle.
        by_name: Any = importlib.import_module, ("torch.ops",)
        copyreg.pickle(type(torch.ops), lambda _: by_name)


class WithCode(Generic[Content]):
    """A job or a trial, packed with the code of `kinds` and of what its settings name."""

    def __init__(self, content: Content, kinds: Iterable[type], settings: Tree) -> None:
        found = classes.named_in(settings)
        named = {name: kind for name, kind in found.items() if not _is_library(kind)}
        for kind in (*kinds, *named.values()):
            send_along(kind)
        try:
            self._named, self._content = cloudpickle.dumps(named), cloudpickle.dumps(content)
        except (TypeError, PicklingError) as error:
            raise EmcommError(f"cannot send the task to Ray ({error}); try --workers 0") from None

    def unpack(self) -> Content:
        """From now on `find_class` finds the named classes in this process too."""
        try:
            classes.received.update(cloudpickle.loads(self._named))
            content: Content = cloudpickle.loads(self._content)
        except ImportError as error:
            raise EmcommError(f"a node lacks what your code imports: {error}") from None
        return content
