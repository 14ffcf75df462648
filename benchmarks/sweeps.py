"""Sweeps: their speed beside the engine's, the cost of a tiny trial, and a `kill -9`.

python benchmarks/sweeps.py [color] [overhead] [kill] [--rounds R] [--one-core]
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import pandas as pd
from harness import EMCOMM, measure, simulate


def sweep(*arguments: str, one_core: bool = False) -> tuple[dict[str, Any], pd.DataFrame, float]:
    """Its JSON, its trials, and the seconds that the whole command took."""
    with tempfile.TemporaryDirectory() as out:
        ran = measure(EMCOMM, "sweep", "--json", "--out", out, *arguments, one_core=one_core)
        result = json.loads(ran.output)
        return result, pd.read_parquet(Path(result["out"], "trials")), ran.seconds


def color(rounds: int, one_core: bool) -> None:
    """8 noise levels by 25 seeds, against the engine's steady rate with 200 runs on its stacks."""
    workers = 1 if one_core else len(os.sched_getaffinity(0))
    settings = f"preset=paper1 game.perception_noise=32 seeds=200 workers={workers}"
    engine = simulate(f"{settings} rounds={rounds // 10}", one_core).rate
    _, trials, seconds = sweep("color-noise", "--set", f"rounds={rounds}", one_core=one_core)
    games = (trials.games * trials.seeds).sum()
    rates = {
        "engine, training alone": engine,
        "sweep, inside its trials": games * workers / trials.seconds.sum(),
        "sweep, the whole command": games / seconds,
    }
    print(f"{games:,.0f} games on {workers} cores, in {seconds:.1f} s")
    for name, rate in rates.items():
        print(f"{rate:12,.0f} games/s {rate / engine:5.0%}  {name}")
    print(trials[["game.perception_noise", "reward", "terms", "seconds"]].to_string(index=False))


def overhead(one_core: bool) -> None:
    """Trials that train for no steps. The difference of two sizes leaves the start-up out."""
    idle = ["lsigma", "--set", "steps=0", "--set", "space.penalty_weight={uniform: [0, 1]}"]
    for where, workers in {"on Tune": [], "in process": ["--workers", "0"]}.items():
        few, many = (
            sweep(*idle, *workers, "--trials", str(count), one_core=one_core)[2]
            for count in (10, 310)
        )
        print(f"{where}: 10 trials in {few:.1f} s, then {(many - few) / 0.3:.0f} ms a trial")


def kill() -> None:
    with tempfile.TemporaryDirectory() as out:
        table = Path(out, "trials")
        command = [EMCOMM, "sweep", "lsigma", "--set", "steps=2000", "--out", out, "--json"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as first:
            while not any(table.glob("*.parquet")) or len(pd.read_parquet(table)) < 4:
                time.sleep(0.02)
            first.kill()
        before = pd.read_parquet(table)
        result = json.loads(measure(*command).output)
        after = pd.read_parquet(table)
    # A trial that ran again would have another number of seconds.
    kept = len(before.merge(after, on=["trial", "tdv", "seconds"]))
    print(f"killed after {len(before)} of {len(after)} trials; {kept} are kept as they were")
    print(f"the second command ran {result['trials_run']}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["color", "overhead", "kill"])
    parser.add_argument("--rounds", type=int, default=20_000)
    parser.add_argument("--one-core", action="store_true")
    options = parser.parse_args()
    if "color" in options.parts:
        color(options.rounds, options.one_core)
    if "overhead" in options.parts:
        overhead(options.one_core)
    if "kill" in options.parts:
        kill()
