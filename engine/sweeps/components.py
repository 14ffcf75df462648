"""A searcher, scheduler or callback of Tune's, as a sweep's settings give it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator
from pydantic_core import to_jsonable_python

from emcomm.engine.watching.settings import SENDING
from emcomm.experiment.settings import Tree


@dataclass(frozen=True)
class Component:
    """A short name or `module:Class`, with its arguments; or an object passed in Python."""

    name: str
    arguments: Tree = field(default_factory=dict)
    instance: object = None

    @property
    def names_code(self) -> bool:
        """Or a logger that may send data. A folder may choose neither."""
        return ":" in self.name or self.name in SENDING

    def stored(self) -> Any:
        if not self.arguments:
            return self.name
        return {"name": self.name, **to_jsonable_python(self.arguments, serialize_unknown=True)}


def read_component(given: Any) -> Component:
    """From `"asha"`, `{name = "asha", brackets = 2}` or an object."""
    if given is None or isinstance(given, str):
        given = {"name": given}
    if isinstance(given, list | tuple | int | float | type):
        raise ValueError(f"expected the name of a Tune class, or an object of one; got {given!r}")
    if not isinstance(given, Mapping):
        return Component(f"{type(given).__module__}:{type(given).__qualname__}", instance=given)
    arguments = dict(given)
    if "name" not in arguments:
        raise ValueError(f"{', '.join(arguments)} needs a `name` beside it, of the class to make")
    name = str(arguments.pop("name"))
    return Component(name if ":" in name else name.lower(), arguments)


Named = Annotated[Component, PlainValidator(read_component), PlainSerializer(Component.stored)]
