"""Times every feature on one core, small and large, beside its best alternative.

    python benchmarks/run.py [NAME ...] [--data DIR] [--size small|large] [--inputs DIR]

A NAME picks the features that start with it. The result is a Markdown table.
"""

import argparse
import importlib
import json
import os
import pkgutil
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

import features
from features.job import Bench, Call, Job, UnavailableError
from harness import EMCOMM, measure

SIZES = ("small", "large")
HEADER = "| feature | size | command, s | peak MB | Python, s | alternative | its s | ratio |"


def all_features() -> dict[str, Callable[[Bench], Job]]:
    names = [module.name for module in pkgutil.iter_modules(features.__path__)]
    modules = [importlib.import_module(f"features.{name}") for name in names]
    return {k: v for module in modules for k, v in getattr(module, "FEATURES", {}).items()}


def seconds_of(call: Call) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        call(Path(scratch, "out"))
        return time.perf_counter() - started


def time_here(name: str, options: argparse.Namespace) -> list[dict[str, object]]:
    """Both sides run the small job first, so that neither pays for imports or compiling."""
    feature = all_features()[name]
    warm_up = feature(Bench(False, options.inputs, options.data))
    for call in filter(None, (warm_up.call, warm_up.rival_call)):
        seconds_of(call)
    rows = []
    for size in options.size or SIZES:
        job = feature(Bench(size == "large", options.inputs, options.data))
        rival = job.rival_call and seconds_of(job.rival_call) / job.rival_share
        described = {"size": job.size, "command": list(map(str, job.command)), "rival": job.rival}
        rows.append(described | {"seconds": seconds_of(job.call), "rival_seconds": rival})
    return rows


def report(name: str, options: argparse.Namespace) -> None:
    passed = ["--inputs", options.inputs, *(["--data", options.data] if options.data else [])]
    passed += [f"--size={size}" for size in options.size or ()]
    inner = [sys.executable, __file__, "--here", name, *map(str, passed)]
    rows = json.loads(measure(*inner, one_core=True).output)
    if isinstance(rows, str):
        print(f"| {name} | skipped: {rows} |" + " |" * 6, flush=True)
        return
    for row in rows:
        with tempfile.TemporaryDirectory() as scratch:
            command = [part.replace("{out}", f"{scratch}/out") for part in row["command"]]
            ran = measure(EMCOMM, *command, one_core=True)
        cells = [name, row["size"], f"{ran.seconds:.1f}", f"{ran.megabytes:,.0f}"]
        cells += [f"{row['seconds']:.3g}", row["rival"], "", ""]
        if rival := row["rival_seconds"]:
            cells[-2:] = f"{rival:.3g}", f"{rival / row['seconds']:.1f}"
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--data", type=Path, default=os.environ.get("EMCOMM_TEST_DATA"))
    parser.add_argument("--size", action="append", choices=SIZES)
    parser.add_argument("--inputs", type=Path, default=Path("runs/benchmark-inputs"))
    parser.add_argument("--here", help=argparse.SUPPRESS)
    options = parser.parse_args()
    options.inputs = options.inputs.absolute()
    options.inputs.mkdir(parents=True, exist_ok=True)
    if options.here:
        try:
            with redirect_stdout(sys.stderr):
                outcome: object = time_here(options.here, options)
        except UnavailableError as missing:
            outcome = str(missing)
        print(json.dumps(outcome))
        return
    os.environ["OMP_NUM_THREADS"] = "1"
    print(HEADER, "| --- " * 8 + "|", sep="\n")
    for name in all_features():
        if name.startswith(tuple(options.names or [""])):
            report(name, options)


if __name__ == "__main__":
    main()
