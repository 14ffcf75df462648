"""Vector files in a zip archive, as GloVe's are published: `glove.6B.zip/glove.6B.50d.txt`."""

import lzma
import re
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from emcomm.experiment.errors import EmcommError
from emcomm.tasks.text.vector_files import read_vector_file
from emcomm.tasks.text.vectors import Vectors

MOST_UNPACKED_BYTES = 32 << 30
MOST_COMPRESSION = 100
"""Numbers shrink to about a third."""
_NOT_VECTORS = re.compile(r"(.*/)?(\.|__MACOSX|readme|licen[cs]e|meta\.json)|.*/$", re.IGNORECASE)
_NAMES_LISTED = 6


def find_zipped(path: Path) -> tuple[Path, str] | None:
    """The archive that a path names or leads into, and the name inside it, which may be empty."""
    for archive in (path, *path.parents):
        if archive.is_file():
            with archive.open("rb") as file:
                is_zip = file.read(4) == b"PK\x03\x04"
            return (archive, "/".join(path.relative_to(archive).parts)) if is_zip else None
    return None


def _member(archive: Path, zipped: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    files = [each for each in zipped.namelist() if not _NOT_VECTORS.match(each)]
    named = [each for each in files if name in ("", each, PurePosixPath(each).name)]
    if not files:
        raise EmcommError(f"{archive} holds no vector file")
    if len(named) != 1:
        choices = ", ".join(files[:_NAMES_LISTED])
        raise EmcommError(f"{archive} holds {choices}; name one, as {archive}/{files[0]}")
    member = zipped.getinfo(named[0])
    most = min(MOST_UNPACKED_BYTES, (1 << 20) + MOST_COMPRESSION * archive.stat().st_size)
    if member.file_size > most:
        raise EmcommError(
            f"{archive} unpacks past the limit of {MOST_UNPACKED_BYTES >> 30} GB, or of "
            f"{MOST_COMPRESSION} times its size"
        )
    return member


def read_zipped_vectors(archive: Path, name: str) -> Vectors:
    """By way of a temporary file, which every format's reader can take."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            with zipfile.ZipFile(archive) as zipped:
                member = _member(archive, zipped, name)
                copy = Path(folder, "vectors" + PurePosixPath(member.filename).suffix)
                with zipped.open(member) as source, copy.open("wb") as target:
                    shutil.copyfileobj(source, target)
        except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError):
            raise EmcommError(f"{archive}: the archive is cut short or damaged") from None
        except (OSError, RuntimeError) as error:  # the second is for a password
            raise EmcommError(f"cannot unpack {archive}: {error}") from None
        try:
            return read_vector_file(copy)
        except EmcommError as error:
            shown = str(error).replace(str(copy), f"{archive}/{member.filename}")
            raise EmcommError(shown) from None
