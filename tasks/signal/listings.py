"""What a file of objects holds, row for row, before repeated objects are merged."""

from pathlib import Path
from typing import NamedTuple

from emcomm.experiment.arrays import Floats, Ints
from emcomm.experiment.errors import EmcommError
from emcomm.tasks.signal.objects import Array


class Listing(NamedTuple):
    """It has attributes or features, or both."""

    path: Path
    attributes: Array | None = None
    """`[rows, attributes]`: integers, or text."""
    attribute_names: list[str] | None = None
    """None if the file has no header. Then its values are numbers from 0."""
    features: Array | None = None
    names: Array | None = None
    frequencies: Floats | None = None
    targets: Ints | None = None
    """`[games]`, if the rows are the candidates of games, equally many for each."""
    parts: Array | None = None
    """The exam of each game, if the file says."""
    lines: Ints | None = None
    """Of each row, in a text file."""

    @property
    def rows(self) -> Array:
        """What agents see."""
        rows = self.attributes if self.features is None else self.features
        assert rows is not None
        return rows

    @property
    def lists_attributes(self) -> bool:
        return self.features is None and self.targets is None

    def fault(self, row: int, cause: str) -> EmcommError:
        place = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        return EmcommError(f"{self.path}, {place}: {cause}")
