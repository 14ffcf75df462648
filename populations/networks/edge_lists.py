"""Networks as delimited text: from pandas, Gephi, networkx, SNAP and KONECT."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import canonical, read_text, split_cells
from emcomm.populations.networks.listing import NUMBER, Listing

_SEPARATORS = "\t,;| "
_LINES_ABOVE_HEADER = 50
_ENDS = [
    *[("source", "target"), ("from", "to"), ("speaker", "listener"), ("sender", "receiver")],
    *[("fromnodeid", "tonodeid"), ("src", "dst"), ("src", "tgt"), ("source", "destination")],
    *[("source_id", "target_id"), ("ego", "alter")],
    *[
        (f"{stem}{gap}1", f"{stem}{gap}2")
        for stem in ("node", "agent", "id")
        for gap in ("", "_", " ")
    ],
]
_END_OF = {name: end for ends in _ENDS for name, end in zip(ends, _ENDS[0], strict=True)}
_NO_VALUE = re.compile(r"NA|NaN|nan|inf|NULL|null|None|[-?]|#?N/A|n/a|#[A-Z/0]+[!?]")
_KONECT = re.compile(r"%\s*(sym|asym|bip)\b")
_SNAP = re.compile(r"#\s*(un)?directed\b", re.IGNORECASE)
# networkx ends a line with the repr of a dict, such as {'weight': np.float64(4.0)}.
_ATTRIBUTE = re.compile(r"'([^']{1,80})': (?:np\.\w+\()?'?([^,'})]*)")
_FIRST_UNIX_TIME = 10**8
Rows = list[tuple[int, list[str]]]


def _split(lines: Sequence[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    if separator == " ":  # any run of blanks and tabs
        lines = [" ".join(line.split()) for line in lines]
    return split_cells(lines, separator)


def _find_header(top: Sequence[str]) -> tuple[int, str, list[str]] | None:
    """Its line, the separator and the columns. SNAP writes it as a comment."""
    for number, line in enumerate(top, 1):
        for separator in _SEPARATORS:
            for _, cells in _split([line.lstrip("#% ")], separator):
                header = canonical([cell.lower() for cell in cells], _END_OF)
                # A title can hold "from" and "to", but does not begin with both.
                named = header[:2] if separator == " " else header
                if {"source", "target"} <= set(named):
                    return number, separator, header
    return None


def _is_matrix(rows: Rows) -> bool:
    """As pandas and Gephi write one: the same names along the top and down the side."""
    top, side = rows[0][1], [cells[0] for _, cells in rows[1:]]
    return not top[0] and top[1:] == side


def _add_matrix(listing: Listing, rows: Rows) -> None:
    names = rows[0][1][1:]
    listing.directed, listing.labels = True, {name: name for name in names}
    for line, (source, *weights) in rows[1:]:
        if len(weights) != len(names):
            raise EmcommError(f"{listing.path}, line {line}: expected {len(names)} weights")
        for target, weight in zip(names, weights, strict=True):
            if weight.strip("0.,"):
                listing.add(line, {"source": source, "target": target, "weight": weight})


def _are_times(cells: Sequence[str]) -> bool:
    """Whether they look like Unix times or years."""
    if not all(re.fullmatch(r"\d{1,20}(\.\d+)?", cell) for cell in cells):
        return False
    numbers = [float(cell) for cell in cells]
    return min(numbers) >= _FIRST_UNIX_TIME or 1900 <= min(numbers) <= max(numbers) <= 2100


def _unnamed_columns(rows: Rows, is_konect: bool) -> list[str]:
    """A third and last column is a weight, as networkx writes it. Others go by their number."""
    width = len(rows[0][1])
    if is_konect:
        return ["source", "target", "weight", "time"][: max(width, 2)]
    third = [cells[2] for _, cells in rows if len(cells) > 2]
    if width == 3 and any(map(NUMBER.fullmatch, third)) and not _are_times(third):
        return ["source", "target", "weight"]
    return ["source", "target", *map(str, range(3, width + 1))]


def _require_edge_first(path: Path, rows: Rows) -> None:
    """A first row whose names never come again is more likely a header, or a title."""
    line, first = rows[0]
    later = {name for _, cells in rows[1:] for name in cells[:2]}
    has_number = any(map(NUMBER.fullmatch, first))
    if len(first) < 2 or (later and later.isdisjoint(first[:2]) and not has_number):
        raise EmcommError(
            f"{path}, line {line}: is {' '.join(first)[:40]!r} an edge or a header? Begin the "
            "file with a header that names the columns source and target"
        )


def _add_rows(listing: Listing, header: list[str], rows: Rows, extra: dict[int, str]) -> None:
    for line, cells in rows:
        if any(cells[len(header) :]) or any(header[len(cells) :]):
            found = f"expected {len(header)} cells, found {len(cells)}"
            raise EmcommError(f"{listing.path}, line {line}: {found}")
        named = dict(zip(header, cells, strict=False))
        if line in extra:
            named = {key.lower(): value for key, value in _ATTRIBUTE.findall(extra[line])} | named
        listing.add(line, named)


def _is_comment(line: str, separator: str, columns: int) -> bool:
    """Under a header, a whole row that begins with a hashtag is an edge."""
    if separator.strip(" ") and re.match(r"#[^\W\d]", line):
        return line.count(separator) + 1 != columns
    return line.lstrip().startswith(("#", "%"))


def _check_names(listing: Listing) -> None:
    """Any text can be a name, so a slip would silently become another agent."""
    spellings: dict[str, str] = {}
    for end in ("source", "target"):
        names = listing.columns.get(end, [])
        for name in dict.fromkeys(names):
            if not name or _NO_VALUE.fullmatch(name):
                raise listing.fault(names.index(name), "an edge needs an agent at each end")
            if (other := spellings.setdefault(name.casefold(), name)) != name:
                cause = f"are {name!r} and {other!r} one agent? Spell them alike, or rename one"
                raise listing.fault(names.index(name), cause)


def _read(path: Path, lines: list[str]) -> Listing:
    top = lines[:_LINES_ABOVE_HEADER]
    listing, konect = Listing(path), _KONECT.match(lines[0])
    if konect:
        listing.directed = konect[1] == "asym"
    elif snap := next(filter(None, map(_SNAP.match, top)), None):
        listing.directed = not snap[1]
    skipped, separator, header = _find_header(top) or (0, "", [])
    for name in ("source", "target", "weight"):
        if header.count(name) > 1:
            raise EmcommError(f"{path}, line {skipped}: two columns hold {name}")

    dicts: dict[int, str] = {}
    for index, line in enumerate(lines):
        if index < skipped or _is_comment(line, separator, len(header)):
            lines[index] = ""
        elif line.rstrip().endswith("}") and "{" in line:
            ends, _, dicts[index + 1] = line.partition("{")
            lines[index] = ends.rstrip(_SEPARATORS)
    first = next((line.strip(" ") for line in lines if line.strip(_SEPARATORS)), "")
    if separator not in first or not separator:
        separator = _likely_separator(first)
    rows = list(_split(lines, separator))
    if rows and not header and _is_matrix(rows):
        _add_matrix(listing, rows)
    elif rows:
        if not header:
            _require_edge_first(path, rows)
        _add_rows(listing, header or _unnamed_columns(rows, bool(konect)), rows, dicts)
    if konect and konect[1] == "bip" and rows:  # each side is numbered from 1
        for end, side in (("source", "left"), ("target", "right")):
            listing.columns[end] = [f"{side} {name}" for name in listing.columns[end]]
    _check_names(listing)
    return listing


def _likely_separator(line: str) -> str:
    """Commas come late, since they may be decimal ones."""
    if "\t" in line:
        return " " if re.fullmatch(r"[-+.\deE\s]+", line) else "\t"
    if re.fullmatch(r"[^\s,;|]+ +[^\s,;|]+ +\d+,\d+", line):
        return " "
    return next((separator for separator in ";|," if separator in line), " ")


def read_edge_list(path: Path) -> Listing:
    try:
        return _read(path, unicodedata.normalize("NFC", read_text(path)).split("\n"))
    except csv.Error as error:
        raise EmcommError(f"{path}: {error}") from None
