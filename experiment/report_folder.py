"""Replaces a folder's report, with its figures and tables, and leaves all else there alone."""

import base64
import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from emcomm.experiment.folder import Folder, Location, remove_stale_drafts
from emcomm.experiment.outputs import not_own_output, require_outside_tables

REPORT = "report.html"
_MANIFEST = ".report.json"
_PARTS = ("figures", "tables")


class _Manifest(BaseModel):
    command: str
    files: dict[str, list[str]]
    """Each file's hash. While a report is being replaced, the old one and the new one."""


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _present(folder: Folder) -> list[str]:
    inside = [f"{part}/{name}" for part in _PARTS for name in folder.files(part)]
    return [REPORT, *inside] if REPORT in folder.files() else inside


def _written_without_manifest(folder: Folder) -> list[str]:
    """Up to 0.2.0: the page, the figures that it embeds, and tables with emcomm's mark."""
    names = _present(folder)
    page = folder.read(REPORT) if REPORT in names else b""
    if " · emcomm</title>".encode() not in page:
        return []
    own = [REPORT]
    for name in names:
        stem, _, suffix = name.rpartition(".")
        if suffix == "png" and base64.b64encode(folder.read(name)) in page:
            own += [name, f"{stem}.pdf"]
        elif suffix == "parquet" and b"emcomm.format_version" in folder.read(name):
            own += [name, f"{stem}.csv"]
    return [name for name in own if name in names]


class ReportFolder:
    """Where a command's report goes. Make it before the work, so that it refuses early."""

    def __init__(self, location: Location, command: str, force: bool = False) -> None:
        self.folder, self._command, self._force = Folder(location), command, force
        if self.folder.is_local:
            require_outside_tables(Path(self.folder.root), self.folder)
        self._require_own([REPORT], self._earlier_files())

    def _earlier_files(self) -> dict[str, str]:
        """The hash of each file that is as the earlier report left it."""
        folder = self.folder
        if not folder.has(_MANIFEST):
            return {name: _hash(folder.read(name)) for name in _written_without_manifest(folder)}
        with suppress(ValidationError):
            manifest = _Manifest.model_validate_json(folder.read(_MANIFEST))
            if manifest.command == self._command or self._force:
                listed = (name for name in _present(folder) if name in manifest.files)
                hashes = {name: _hash(folder.read(name)) for name in listed}
                return {name: now for name, now in hashes.items() if now in manifest.files[name]}
        return {}

    def _require_own(self, names: list[str], earlier: dict[str, str]) -> None:
        for name in names:
            if not self._force and name not in earlier and self.folder.has(name):
                raise not_own_output(f"{self.folder}/{name}", self._command)

    def _note(self, *versions: dict[str, str]) -> None:
        files: dict[str, list[str]] = {}
        for hashes in versions:
            for name, value in hashes.items():
                files.setdefault(name, []).append(value)
        manifest = _Manifest(command=self._command, files=files)
        self.folder.write_json(_MANIFEST, manifest.model_dump())

    @contextmanager
    def replacing(self) -> Iterator[Folder]:
        """Yields a scratch folder to write the report in. Once it is whole, it takes the old one's
        place, and the old one's other figures and tables go."""
        folder = self.folder
        with tempfile.TemporaryDirectory(prefix="emcomm-report") as scratch:
            yield (draft := Folder(scratch))
            earlier = self._earlier_files()
            new = {name: _hash(draft.read(name)) for name in reversed(_present(draft))}
            self._require_own(list(new), earlier)
            self._note(earlier, new)
            for name in new:
                folder.write(name, draft.read(name))
        for name in earlier.keys() - new.keys():
            folder.remove(name)
        self._note(new)
        for part in ("", *_PARTS) if folder.is_local else ():
            remove_stale_drafts(Path(folder.path(part)))
