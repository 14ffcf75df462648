"""Clears up after a private Ray, even if the driver is killed: Ray's agents would stay for minutes.

Run as a script with that Ray's scratch folder. It acts when its standard input closes, and ends
only the processes that were started with this folder as their RAY_TMPDIR.
"""

import shutil
import sys
from contextlib import suppress

import psutil


def clear_up(scratch: str) -> None:
    for _ in range(2):  # the raylet may be starting a worker during the first pass
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("RAY_TMPDIR") == scratch:
                    process.kill()
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    sys.stdin.read()
    clear_up(sys.argv[1])
