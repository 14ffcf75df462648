"""Reads a user's file of objects, and the file of those that are held out."""

import functools
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from emcomm.experiment.arrays import Ints
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import read_text
from emcomm.tasks.signal import egg_files, tables
from emcomm.tasks.signal.listings import Listing
from emcomm.tasks.signal.objects import HELD_OUT, MAX_VALUES, TRAINED, Array, Names, Objects

_log = logging.getLogger("emcomm")


@functools.lru_cache(maxsize=1)
def _read(path: Path, size: int, modified: int) -> Listing:
    """The size and time are arguments so that an edited file is read again."""
    suffix = path.suffix.lower()
    if suffix == ".npz" and egg_files.is_game_archive(path):
        return egg_files.read_game_archive(path)
    if suffix in (".npy", ".npz"):
        return tables.read_numbers(path)
    if suffix == ".parquet":
        return tables.read_parquet(path)
    text = read_text(path)
    read = egg_files.read_game_lines if egg_files.lists_games(text) else tables.read_delimited
    return read(path, text)


def read_listing(path: Path) -> Listing:
    if not path.is_file():
        raise EmcommError(f"{path}: no such file")
    return _read(path, path.stat().st_size, path.stat().st_mtime_ns)


def _require_fit(listing: Listing, attributes: int | None, values: int | None) -> None:
    given = listing.attributes
    if given is None:
        return
    if attributes not in (None, given.shape[1]):
        raise listing.fault(0, f"expected {attributes} attributes, found {given.shape[1]}")
    limit = values or MAX_VALUES
    for column in given.T:
        if listing.attribute_names is None:
            if len(wrong := np.flatnonzero((column < 0) | (column >= limit))):
                cause = f"the value {column[wrong[0]]} is out of the range 0 to {limit - 1}"
                raise listing.fault(wrong[0], cause)
        elif len(firsts := np.sort(np.unique(column, return_index=True)[1])) > limit:
            value = str(column[firsts[limit]])
            raise listing.fault(firsts[limit], f"{value!r} is one more than the {limit} values")


def _form(listing: Listing) -> tuple[object, ...]:
    candidates = None if listing.targets is None else len(listing.rows) // len(listing.targets)
    widths = (
        None if rows is None else rows.shape[1] for rows in (listing.attributes, listing.features)
    )
    return (
        candidates,
        listing.attribute_names,
        listing.names is None,
        listing.parts is None,
        *widths,
    )


def _joined(listings: list[Listing], field: str) -> Array | None:
    arrays = [getattr(listing, field) for listing in listings]
    return None if arrays[0] is None else np.concatenate(arrays)


def _first_of_equals(rows: Array) -> tuple[Ints, Ints]:
    """Where each different row first stands, in that order, and each row's place among those."""
    whole = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}")[:, 0]
    _, firsts, which = np.unique(whole, return_index=True, return_inverse=True)
    return np.sort(firsts), firsts.argsort().argsort()[which]


def _numbered(attributes: Array) -> tuple[Array, Array]:
    """Each value's number, and the names of the values."""
    names, numbers = zip(
        *(np.unique(each, return_inverse=True) for each in attributes.T), strict=True
    )
    padded = np.full((len(names), max(map(len, names))), "", attributes.dtype)
    for row, own in zip(padded, names, strict=True):
        row[: len(own)] = own
    return np.column_stack(numbers), padded


def _merged(listings: list[Listing]) -> tuple[Objects, Ints]:
    """The different objects, and which of them each row is."""
    attributes, features, names = (
        _joined(listings, f) for f in ("attributes", "features", "names")
    )
    objects, header = Objects(), listings[0].attribute_names
    if attributes is not None and header is not None:
        attributes, value_names = _numbered(attributes)
        objects = Objects(attribute_names=np.array(header), value_names=value_names)
    seen = attributes if features is None else features
    assert seen is not None
    firsts, which = _first_of_equals(seen)
    if attributes is not None:
        narrow = np.min_scalar_type(-int(attributes.max()) - 1)
        objects = replace(objects, attributes=attributes[firsts].astype(narrow))
    if features is not None:
        objects = replace(objects, features=features[firsts])
    if names is not None and len(np.unique(names[firsts])) == len(firsts):
        objects = replace(objects, names=names[firsts])
    elif header is not None and len(set(Names(objects))) < len(objects):
        # Joined by hyphens, the values `a-b` and `c` read the same as `a` and `b-c`.
        objects = replace(objects, names=np.arange(len(objects)).astype(str))
    return objects, which


def read_objects(
    path: Path, held_out: Path | None = None, *, attributes: int | None, values: int | None
) -> Objects:
    """An object that is listed several times comes up as much more often."""
    listings = [read_listing(each) for each in (path, held_out) if each]
    for listing in listings:
        _require_fit(listing, attributes, values)
    if held_out and listings[0].parts is not None:
        raise EmcommError(f"{path} has held-out games of its own; leave game.held_out_objects out")
    if _form(listings[0]) != _form(listings[-1]):
        raise EmcommError(f"{held_out} should have the same columns and candidates as {path}")
    objects, which = _merged(listings)
    if (targets := _joined(listings, "targets")) is not None:
        parts = listings[0].parts
        if held_out:
            trained = len(listings[0].targets)  # type: ignore[arg-type]
            parts = np.where(np.arange(len(targets)) < trained, TRAINED, HELD_OUT).astype(np.int8)
        return replace(
            objects, lineups=which.reshape(len(targets), -1), targets=targets, parts=parts
        )

    counts = [
        np.bincount(rows, listing.frequencies, len(objects)).astype(np.float64)
        for listing, rows in zip(listings, np.split(which, [len(listings[0].rows)]), strict=False)
    ]
    is_trained = counts[0] > 0
    objects = replace(objects, frequencies=counts[0])
    if not held_out:
        return objects
    if shared := int((is_trained & (counts[1] > 0)).sum()):
        _log.warning(
            "%s shares %d of its objects with training; they are not held out", held_out, shared
        )
    return replace(objects, parts=np.where(is_trained, TRAINED, HELD_OUT).astype(np.int8))
