"""What `--vectors` takes. Slow sources are converted once, and memory-mapped afterwards."""

import hashlib
import logging
import os
import re
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from pathlib import Path

from filelock import FileLock

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Folder
from emcomm.experiment.machine import cache_path
from emcomm.experiment.runs import CONFIG
from emcomm.tasks.text.spacy_models import find_spacy, read_spacy_vectors
from emcomm.tasks.text.vector_files import read_vector_file
from emcomm.tasks.text.vectors import Vectors, open_vectors, save_vectors
from emcomm.tasks.text.zipped_vectors import find_zipped, read_zipped_vectors

_GENSIM_DATA = re.compile(r"(glove|word2vec|fasttext|conceptnet)(-[a-z\d]+)+-\d+")
_WORTH_CONVERTING = 1 << 20


def _identity(path: Path) -> str:
    status = path.stat()
    return f"{path.resolve()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _converted(identity: str, read: Callable[[], Vectors]) -> Vectors:
    name = hashlib.sha256(os.fsencode(identity)).hexdigest()[:24]
    cache = Folder(cache_path("vectors"))
    with suppress(EmcommError):
        return open_vectors(cache.path(name))
    vectors = read()
    # A cache that cannot be written only costs time.
    with suppress(OSError), FileLock(cache.path(f".{name}.lock")):
        with suppress(EmcommError):
            return open_vectors(cache.path(name))
        cache.remove(name)
        save_vectors(Folder(cache.path(name)), vectors, {"source": identity})
        return open_vectors(cache.path(name))
    return vectors


def _from_file(path: Path, read: Callable[[], Vectors], member: str = "") -> Vectors:
    if path.stat().st_size < _WORTH_CONVERTING:
        return read()
    return _converted(_identity(path) + member, read)


def source_files(source: str | os.PathLike[str] | Vectors) -> list[Path]:
    """The local files that a source is read from, which no output may replace."""
    if isinstance(source, Vectors):
        return []
    path = Path(source).expanduser()
    return [zipped[0]] if (zipped := find_zipped(path)) else [path, *path.rglob("*")]


def _download(name: str) -> Vectors:
    from gensim import downloader

    logging.getLogger(downloader.__name__).disabled = True  # it logs a traceback when offline
    try:
        with redirect_stdout(sys.stderr):
            path = downloader.load(name, return_path=True)  # else it runs a downloaded script
    except Exception as error:  # gensim raises the bare class
        raise EmcommError(f"cannot get {name} from gensim-data: {error}") from None
    return read_vector_file(Path(path))


def load_vectors(source: str | os.PathLike[str] | Vectors) -> Vectors:
    """A word2vec, GloVe or fastText file, a model of ours or spaCy's, or a gensim-data name."""
    if isinstance(source, Vectors):
        return source
    name, path = os.fspath(source), Path(source).expanduser()
    if zipped := find_zipped(path):
        return _from_file(zipped[0], lambda: read_zipped_vectors(*zipped), zipped[1])
    if path.is_file():
        return _from_file(path, lambda: read_vector_file(path))
    if "://" in name or (path / CONFIG).exists():
        return open_vectors(name)
    if model := find_spacy(name):
        return _converted(_identity(model / "config.cfg"), lambda: read_spacy_vectors(name))
    if _GENSIM_DATA.fullmatch(name):
        return _converted(name, lambda: _download(name))
    raise EmcommError(
        f"{name} is not a vector file, a model of `emcomm embed` or spaCy, or a gensim-data name"
    )
