"""Reads a folder of a user's images."""

import struct
import warnings
import zipfile
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from emcomm.experiment.errors import EmcommError

SIDE = 32
MAX_IMAGES = 250_000
MAX_PIXELS = 64_000_000
_FORMATS = {"JPEG": "jpg jpeg", "PNG": "png", "WEBP": "webp", "BMP": "bmp", "GIF": "gif"}
_FORMATS |= {"TIFF": "tif tiff", "PPM": "ppm pgm pbm", "AVIF": "avif"}
_SUFFIXES = {f".{suffix}" for suffixes in _FORMATS.values() for suffix in suffixes.split()}
_UNSUPPORTED = {".heic", ".heif", ".svg", ".psd", ".jxl"}
DAMAGE = (OSError, ValueError, EOFError, SyntaxError, struct.error, zipfile.BadZipFile, zlib.error)
Prepared = TypeVar("Prepared")


def in_color(image: Image.Image) -> Image.Image:
    """RGB, on white where it is transparent."""
    if image.mode.startswith("I"):  # converting 16-bit grey would clip it to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def shrink(image: Image.Image) -> Any:
    """`[32, 32, 3]` bytes: the central square."""
    return np.asarray(ImageOps.fit(in_color(image), (SIDE, SIDE), Image.Resampling.LANCZOS))


def require_count(source: Path, count: int) -> None:
    if not 0 < count <= MAX_IMAGES:
        raise EmcommError(f"{source} holds {count:,} images; it may hold 1 to {MAX_IMAGES:,}")


def list_images(folder: Path) -> list[str]:
    """In order of name, subfolders included."""
    names = sorted(
        path.relative_to(folder).as_posix()
        for path in folder.rglob("*")
        if path.suffix.lower() in _SUFFIXES | _UNSUPPORTED
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    )
    require_count(folder, len(names))
    return names


def _read_image(path: Path, prepare: Callable[[Image.Image], Prepared], side: int) -> Prepared:
    too_large = EmcommError(f"{path}: larger than the limit of {MAX_PIXELS // 10**6} megapixels")
    try:
        with Image.open(path, formats=[name for name in _FORMATS if name in Image.OPEN]) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            image.draft("RGB", (side, side))  # JPEG can decode at a fraction of its size
            return prepare(ImageOps.exif_transpose(image))
    except Image.DecompressionBombError:
        raise too_large from None
    except DAMAGE as error:
        cause = (
            "not an image that can be read" if isinstance(error, UnidentifiedImageError) else error
        )
        raise EmcommError(f"{path}: {cause}") from None


def read_images(
    paths: Sequence[Path], prepare: Callable[[Image.Image], Prepared], side: int
) -> list[Prepared]:
    """Each image upright, and then prepared. A large one may be decoded at no more than `side`."""
    Image.init()
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(4) as threads:
        return list(threads.map(lambda path: _read_image(path, prepare, side), paths))
