"""EGG's files of discrimination games. Its file for reconstruction is a table with no header."""

import re
import zipfile
from pathlib import Path

import numpy as np

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.matrices.numpy_files import read_array
from emcomm.experiment.user_files import Row
from emcomm.tasks.signal.listings import Listing
from emcomm.tasks.signal.objects import HELD_OUT, TEST, TRAINED

_GAME = re.compile(r"^[ \t]*\d+[ \t\d]*[ \t]\.[ \t]+\d", re.MULTILINE)
_SETS = {"train": TRAINED, "valid": HELD_OUT, "test": TEST}


def lists_games(text: str) -> bool:
    return bool(_GAME.search(text, 0, 100_000))


def read_game_lines(path: Path, text: str) -> Listing:
    """`0 3 1 . 2 2 0 . 1`: the candidates, and then the target's place."""
    values, targets, shape = [], [], None
    lines: list[int] = []
    for number, line in enumerate(text.split("\n"), 1):
        is_title = not lines and not line.strip()[:1].isdecimal()
        if is_title or not line.strip() or line.startswith("#"):
            continue
        fault = Row(path, number, {}).fault
        *candidates, target = (part.split() for part in line.split("."))
        cells = [cell for candidate in candidates for cell in candidate]
        if wrong := [cell for cell in cells + target if not (cell.isdecimal() and len(cell) < 10)]:
            raise fault(f"{wrong[0][:40]!r} is not a whole number from 0")
        if len(candidates) < 2 or len(target) != 1:
            raise fault("expected two or more candidates and then the target, with periods between")
        shape = shape or (len(candidates), len(candidates[0]))
        if len(candidates) != shape[0] or any(len(each) != shape[1] for each in candidates):
            raise fault(f"expected {shape[0]} candidates of {shape[1]} values each")
        if int(target[0]) >= len(candidates):
            raise fault(f"the target is {target[0]}, but the candidates are 0 to {shape[0] - 1}")
        values.append(np.array(cells, np.int64).reshape(shape))
        targets.append(int(target[0]))
        lines.append(number)
    attributes = np.concatenate(values)
    each_line = np.repeat(lines, len(values[0]))
    return Listing(path, attributes, targets=np.array(targets), lines=each_line)


def _array_names(path: Path) -> set[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            return {name.removesuffix(".npy") for name in archive.namelist()}
    except zipfile.BadZipFile:
        raise EmcommError(f"{path} is not an .npz, or it is damaged") from None


def is_game_archive(path: Path) -> bool:
    return "train_labels" in _array_names(path)


def read_game_archive(path: Path) -> Listing:
    """`train`, `valid` and `test`, each `[games, candidates, features]`, with their `_labels`."""
    wanted = {*_SETS, *(f"{name}_labels" for name in _SETS)}
    arrays = {name: read_array(path, name) for name in wanted & _array_names(path)}
    if "train" not in arrays or not arrays["train"].size:
        raise EmcommError(f"{path} has no games in `train`")
    given = [name for name in _SETS if name in arrays and arrays[name].size]
    for name in given:
        games, labels = arrays[name], arrays.get(f"{name}_labels", np.empty(0))
        fits = games.ndim == 3 and games.shape[1:] == arrays["train"].shape[1:]
        if not (fits and games.shape[1] > 1 and games.dtype.kind in "biuf"):
            raise EmcommError(
                f"{path}: `{name}` has the shape {games.shape}; expected numbers as [games, "
                "candidates, features], with two or more candidates, alike in all sets"
            )
        if not np.isfinite(games).all():
            raise EmcommError(f"{path}: `{name}` has a missing or infinite value")
        if labels.shape != games.shape[:1] or not np.isin(labels, range(games.shape[1])).all():
            raise EmcommError(
                f"{path}: `{name}_labels` should give each of {len(games)} games a target from 0 "
                f"to {games.shape[1] - 1}"
            )
    features = np.concatenate([arrays[name] for name in given])
    return Listing(
        path,
        features=features.reshape(-1, features.shape[2]).astype(np.float32),
        targets=np.concatenate([arrays[f"{name}_labels"] for name in given]).astype(np.int64),
        parts=np.concatenate([np.full(len(arrays[name]), _SETS[name], np.int8) for name in given]),
    )
