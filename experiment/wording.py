"""How values are written, in a terminal and in a report alike."""

import math
from collections.abc import Iterable, Sequence

_CONTROLS = {code: repr(chr(code))[1:-1] for code in (*range(32), *range(127, 160))}


def shown(value: object, decimals: int | None = None) -> str:
    """A measured value: by default with three decimals, or three digits of a small number.

    A whole number above 1 has no decimals, and a missing value is blank.
    """
    if not isinstance(value, float):
        return "" if value is None else str(value).translate(_CONTROLS)
    if math.isnan(value):
        return ""
    if decimals is None and 0 < abs(value) < 0.01:
        return f"{value:.3g}"
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    if decimals is None:
        decimals = 0 if value.is_integer() and abs(value) > 1 else 3
    return f"{value:z.{decimals}f}"


def shown_setting(value: object) -> str:
    """A setting's value, in the words of `--set`, with up to six digits."""
    if isinstance(value, list):
        return f"[{', '.join(map(shown_setting, value))}]"
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "none"
    if isinstance(value, bool):
        return "true" if value else "false"
    return f"{value:g}" if isinstance(value, float) else shown(value)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 run`, `2,000 runs`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {plural or noun + 's'}"


def listed(items: Sequence[object], most: int = 5) -> str:
    """`a, b and c`. Past `most` items, the rest are only counted."""
    texts = [str(item) for item in items[:most]]
    if len(items) > most:
        texts.append(f"{len(items) - most:,} more")
    return f"{', '.join(texts[:-1])} and {texts[-1]}" if len(texts) > 1 else "".join(texts)


def spans(numbers: Iterable[int], most: int = 12) -> str:
    """`0 to 4, 7 and 8`."""
    stretches: list[list[int]] = []
    for number in sorted(set(numbers)):
        if stretches and stretches[-1][-1] == number - 1:
            stretches[-1].append(number)
        else:
            stretches.append([number])
    texts: list[str] = []
    for stretch in stretches:
        texts += [f"{stretch[0]} to {stretch[-1]}"] if len(stretch) > 2 else map(str, stretch)
    return listed(texts, most)
