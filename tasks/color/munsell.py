"""Computes the chips' colors from their Munsell notation, with colour-science.

`python -m emcomm.tasks.color.munsell` writes `chips.csv`, which the game reads: importing the
library takes over a second, and its next release must not change anyone's experiment.
"""

import numpy as np

from emcomm.experiment.arrays import Floats
from emcomm.tasks.color.chips import CELLS, GRID, TABLE

with np.printoptions():  # the import makes NumPy print fewer digits, in the whole process
    import colour

_VALUES = (9.5, 9, 8, 7, 6, 5, 4, 3, 2, 1.5)
_FAMILIES = ("R", "YR", "Y", "GY", "G", "BG", "B", "PB", "P", "RP")
_HUES = [f"{step}{family}" for family in _FAMILIES for step in (2.5, 5, 7.5, 10)]
# Half the chroma of rows B to I, in groups of one hue family.
_HALF_CHROMAS = (
    "1111 1111 2333 3211 1111 1111 1111 1111 1111 1111",
    "3333 3347 8766 6554 4333 3222 2222 3322 2233 3333",
    "4455 5777 6666 6655 5444 4433 3334 4433 3344 5544",
    "6667 8666 5555 5566 5555 4444 4445 5544 4455 5566",
    "7778 7655 4444 4456 6555 5444 4445 6655 5556 6677",
    "7777 5443 3333 3344 5555 4443 3445 5665 5556 6667",
    "5565 4333 2222 2233 4454 3333 3334 5565 5555 5555",
    "4443 2221 1111 1122 2333 2222 2233 3454 4433 4444",
)
_ILLUMINANT_C = np.array([0.31006, 0.31616])


def compute() -> Floats:
    """`[330, 6]`: CIELAB under illuminant C, then sRGB clipped to its gamut."""
    renotation = {notation: xyy[:2] for notation, xyy in colour.MUNSELL_COLOURS["all"]}
    chips = []
    for row, column in GRID:
        chromaticity, value = _ILLUMINANT_C, _VALUES[row]
        if column:
            chroma = 2 * int(_HALF_CHROMAS[row - 1].replace(" ", "")[column - 1])
            chromaticity = renotation[_HUES[column - 1], value, chroma]
        # The survey's table follows the 1943 polynomial, not the library's default.
        chips.append([*chromaticity, colour.colorimetry.luminance_Newhall1943(value) / 100])
    xyz = colour.xyY_to_XYZ(chips)
    srgb = colour.XYZ_to_sRGB(xyz, _ILLUMINANT_C).clip(0, 1)
    return np.hstack([colour.XYZ_to_Lab(xyz, _ILLUMINANT_C), srgb])


if __name__ == "__main__":
    rows = zip(CELLS, compute(), strict=True)
    lines = [",".join([cell, *(f"{value:z.5f}" for value in values)]) for cell, values in rows]
    TABLE.write_text("\n".join(["cell,L,a,b,red,green,blue", *lines, ""]))
