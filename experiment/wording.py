"""How values are written, in a terminal and in a report alike."""

import math

_CONTROLS = {code: repr(chr(code))[1:-1] for code in (*range(32), *range(127, 160))}


def shown(value: object) -> str:
    """Three decimals, or three digits of a small number. A missing value is blank."""
    if not isinstance(value, float):
        return "" if value is None else str(value).translate(_CONTROLS)
    if math.isnan(value):
        return ""
    if 0 < abs(value) < 0.01:
        return f"{value:.3g}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:z.3f}"
