"""A report's table as LaTeX, for the package booktabs."""

from collections.abc import Sequence

from emcomm.analysis.report.cells import Cell, Column

_COMMANDS = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[*"},  # after a row's end, these would be its options
    **{sign: f"${sign}$" for sign in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "−": "$-$",
    "ε": r"$\varepsilon$",
    "λ": r"$\lambda$",
    "σ": r"$\sigma$",
    "Σ": r"$\Sigma$",
}
_ESCAPES = str.maketrans(_COMMANDS)


def _line(cells: Sequence[Cell]) -> str:
    texts = (f"{value} ({interval})" if interval else value for value, interval in cells)
    return " & ".join(text.translate(_ESCAPES) for text in texts) + r" \\"


def tabular(columns: Sequence[Column]) -> str:
    alignment = "".join("r" if column.is_number else "l" for column in columns)
    lines = [
        r"% Needs \usepackage{booktabs}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        _line([Cell(column.measure.title) for column in columns]),
        r"\midrule",
        *map(_line, zip(*(column.cells for column in columns), strict=True)),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
