"""Times `emcomm wcs` and `emcomm analyze` as a user runs them, with their peak memory.

    python benchmarks/analysis.py --wcs data/wcs [--prior FILE] [--work DIR] [--only NAME]...

The runs that it analyzes are trained first, and kept in `--work` for the next time.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import EMCOMM, measure

# Training is short, but each has the 9 snapshots of a default run of 2,000 rounds.
SNAPSHOTS = ["--rounds", "16", "--set", "snapshot_every=2", "--set", "log_every=1"]
RUNS = {
    "1000-runs": ["--population", "1", "--seeds", "1000"],
    "1000-populations": ["--population", "50", "--seeds", "1000"],
    "10000-agents": ["--population", "10000", "--set", "society.topology=small-world"],
    "1000-folders": ["--population", "1"],
}


def timed(arguments: list[str], cache: Path) -> dict[str, float]:
    os.environ["XDG_CACHE_HOME"] = str(cache)
    ran = measure(EMCOMM, *arguments)
    return {"seconds": round(ran.seconds, 2), "peak_mb": round(ran.megabytes)}


def prepare(name: str, work: Path) -> Path:
    folder = work / name
    if not folder.exists():
        first = folder / "0" if name == "1000-folders" else folder
        train = ["simulate", "--workers", "0", *RUNS[name], *SNAPSHOTS, "--out", str(first)]
        subprocess.run([EMCOMM, *train], check=True, capture_output=True)
        for copy in range(1, 1000 if name == "1000-folders" else 0):
            shutil.copytree(first, folder / str(copy))
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--wcs", required=True, help="the World Color Survey's folder")
    parser.add_argument("--prior", help="a CSV of cell,p")
    parser.add_argument("--work", type=Path, default=Path("runs/benchmark-analysis"))
    parser.add_argument("--only", action="append", choices=["wcs", *RUNS])
    options = parser.parse_args()
    prior = ["--prior", options.prior] if options.prior else []
    with tempfile.TemporaryDirectory() as scratch:
        survey = ["wcs", options.wcs, *prior, "--out", f"{scratch}/wcs.parquet"]
        for name in options.only or ["wcs", *RUNS]:
            if name == "wcs":
                cases = {"no bound": [*survey, "--no-bound"], "first": survey, "cached": survey}
            else:
                run = str(prepare(name, options.work))
                analyze = ["analyze", run, "--wcs", options.wcs, *prior, "--out", f"{scratch}/out"]
                cases = {"first": analyze, "cached": analyze}
            for case, arguments in cases.items():
                figures = timed(arguments, cache=Path(scratch, name))
                print(json.dumps({"name": name, "bound": case, **figures}), flush=True)


if __name__ == "__main__":
    main()
