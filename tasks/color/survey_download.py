"""Downloads the World Color Survey from its archive, and checks it."""

import http.client
import urllib.request
from pathlib import Path

import pooch

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import read_stream
from emcomm.tasks.color.survey_files import MAX_BYTES

ARCHIVES = ("https://linguistics.berkeley.edu/wcs/data", "https://www1.icsi.berkeley.edu/wcs/data")
CREDIT = (
    "World Color Survey data by Paul Kay, Brent Berlin, Luisa Maffi and William Merrifield; "
    "archive by Richard Cook, Paul Kay and Terry Regier. Cite the archive in published work."
)
SHA256 = {
    "20021219/txt/term.txt": "5498b156aed2f82599e81e54af49d546d3e98695fb16ac9b31efb1d810cca971",
    "20021219/txt/lang.txt": "231ac57528606ba0d5694438d566c442beb4c3c94804025c93ff37d683e7c06a",
    "20041016/txt/dict.txt": "1b2d034166e2ea38faa00eab85f773ac3119b2231d9db56fdacc4da156f03203",
    "cnum-maps/cnum-vhcm-lab-new.txt": (
        "82864ac378e051b6daa85e396f8e6f6d187c56d815938914b580e046dd95e3dc"
    ),
}


def _download(url: str, output: str, _: object) -> None:
    """pooch's own downloader has no limit on size."""
    try:
        with urllib.request.urlopen(url, timeout=30) as response:
            data = read_stream(response, url, MAX_BYTES)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise EmcommError(f"cannot download {url}: {error}") from None
    Path(output).write_bytes(data)


def _fetch(archives: list[str], address: str, checksum: str, path: Path) -> None:
    """An archive that fails moves to the end of the list, so that it delays no other file."""
    failures = []
    for _ in range(len(archives)):
        url = f"{archives[0]}/{address}"
        try:
            pooch.retrieve(url, checksum, path.name, path.parent, downloader=_download)
        except EmcommError as error:
            failures.append(str(error))
        except ValueError:
            failures.append(f"{url} is not the expected file: its checksum differs")
        else:
            return
        archives.append(archives.pop(0))
    raise EmcommError("; ".join(failures))


def fetch_survey(folder: Path, archive: str | None = None) -> list[Path]:
    """Download the files that `folder` lacks. A file that is already there is only checked."""
    pooch.get_logger().setLevel("WARNING")
    archives, paths = [archive.rstrip("/")] if archive else list(ARCHIVES), []
    for address, checksum in SHA256.items():
        path = folder.expanduser() / Path(address).name
        if path.exists() and pooch.file_hash(str(path)) != checksum:
            raise EmcommError(f"{path} differs from the survey's file; move it away first")
        _fetch(archives, address, checksum, path)
        paths.append(path)
    return paths
