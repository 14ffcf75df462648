"""Sweeps, analysis and L_Σ."""

from pathlib import Path

from features.job import Bench, Job, UnavailableError
from features.simulation import simulate


def sweep(bench: Bench) -> Job:
    seeds, rounds, trials, steps = 100 if bench.large else 10, 100, 8, 1500

    def ours(out: Path) -> None:
        from emcomm import analysis

        shape = {"seeds": seeds, "set": {"rounds": rounds}}
        analysis.sweep("color-noise", out=out, workers=0, progress=False, **shape)

    def plainly(_: Path) -> None:
        from rivals import plain_color

        plain_color.train(steps)

    options = f"--seeds {seeds} --set rounds={rounds} --workers 0 --out {{out}}".split()
    size, share = f"{trials} trials of {seeds} seeds", steps / (trials * seeds * rounds)
    return Job(size, ["sweep", "color-noise", *options], ours, "PyTorch, no report", plainly, share)


def analyze(bench: Bench) -> Job:
    seeds = 200 if bench.large else 4
    if not (run := bench.inputs / f"run-{seeds}").exists():
        simulate([f"seeds={seeds}", "rounds=16", "snapshot_every=2", "workers=0"], run)

    def ours(_: Path) -> None:
        from emcomm import analysis

        analysis.measure(run)

    def with_pandas(_: Path) -> None:
        """Only three of the measures: terms, agreement and the commonest words."""
        import pandas as pd

        lexicon = pd.read_parquet(run / "lexicon")
        lexicon.groupby(["run", "round", "agent"]).word.nunique().groupby(["run", "round"]).mean()
        counts = lexicon.groupby(["run", "round", "stimulus", "word"]).size()
        (counts * (counts - 1)).groupby(["run", "round"]).sum()
        counts.sort_values().groupby(["run", "round", "stimulus"]).tail(1)

    size = f"{seeds} runs of 50 agents"
    return Job(size, ["analyze", run, "--out", "{out}"], ours, "pandas, 3 measures", with_pandas)


def wcs(bench: Bench) -> Job:
    if bench.data is None:
        raise UnavailableError("needs the World Color Survey")
    survey, languages = bench.data / "wcs", "all" if bench.large else "1,2,3,4,5"

    def ours(_: Path) -> None:
        from emcomm import analysis

        analysis.survey_table(survey, languages=languages)

    size = f"{110 if bench.large else 5} languages"
    return Job(size, ["wcs", survey, "--languages", languages], ours)


def disentangle(bench: Bench) -> Job:
    seeds = 100 if bench.large else 2

    def ours(out: Path) -> None:
        from emcomm import analysis

        analysis.disentangle(out=out, seeds=seeds, progress=False)

    def plainly(_: Path) -> None:
        from rivals.plain_autoencoder import train_plainly

        for weight in (0, 0.1):
            train_plainly(0, weight, "lsigma")

    command = ["disentangle", "--seeds", seeds, "--out", "{out}"]
    return Job(f"{seeds} seeds", command, ours, "PyTorch, no report", plainly, 1 / seeds)


FEATURES = {"sweep": sweep, "analyze": analyze, "wcs": wcs, "disentangle": disentangle}
