"""Guess Who's accuracy and speed. Run it on a quiet machine.

python benchmarks/guess_who.py [SECTION ...] [--photographs NPZ]
"""

import argparse
from functools import partial
from statistics import median

from harness import compare, simulate


def game(candidates: int, questions: int, words: int) -> str:
    rules = f"game.candidates={candidates} game.questions={questions} game.words={words}"
    return f"game=guess-who {rules}"


def show(label: str, settings: str, figure: str = "accuracy") -> None:
    run = simulate(settings)
    scores = [each[figure] for each in run.summary["runs"]]
    spread = f"median {median(scores):.4f} ({min(scores):.4f} to {max(scores):.4f})"
    print(f"{label:28} {spread}, bound {run.summary['bound']:.4f}, {run.seconds:.0f} s", flush=True)


def accuracy(photographs: str | None) -> None:
    for shape in [(2, 1, 2), (2, 1, 8), (4, 2, 2), (4, 2, 8)]:
        show(str(shape), f"{game(*shape)} seeds=5")
    show("(4, 2, 2) without state", f"{game(4, 2, 2)} seeds=5 game.stateful=false")
    show("(4, 2, 8), 50 agents", f"{game(4, 2, 8)} population=50")
    for name, source in {"cartoons": "pool", "photographs": photographs}.items():
        if source:
            settings = f"{game(2, 1, 8)} seeds=5 game.portraits={source}"
            show(f"(2, 1, 8), unseen {name}", settings, "held_out_accuracy")


def learning() -> None:
    from rivals.plain_dial import seconds_to

    def ours(seed: int) -> float:
        settings = f"{game(2, 1, 2)} seed={seed} rounds=200 log_every=10 workers=0"
        return float(
            simulate(settings, one_core=True).metrics.query("reward >= 0.83").seconds.min()
        )

    times = [(seconds_to(0.83, seed), ours(seed)) for seed in range(5)]
    plain, planners = map(median, zip(*times, strict=True))
    print(
        f"to 0.83: plain {plain:.2f} s, emcomm {planners:.3f} s, {plain / planners:.0f}x; {times}"
    )


def stacking() -> None:
    def rate(settings: str) -> float:
        return simulate(f"{settings} workers=0 panel=0 exam_games=1", one_core=True).rate

    for shape in [(2, 1, 8), (4, 2, 8)]:
        cases = {"one pair at a time": "rounds=1500", "50 agents": "population=50 rounds=150"}
        compare({f"{shape}, {k}": partial(rate, f"{game(*shape)} {v}") for k, v in cases.items()})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*")
    parser.add_argument("--photographs", help="an .npz of faces; its last fifth is held out")
    arguments = parser.parse_args()
    sections = {
        "accuracy": partial(accuracy, arguments.photographs),
        "learning": learning,
        "stacking": stacking,
    }
    for name in arguments.sections or sections:
        print(f"\n## {name}", flush=True)
        sections[name]()
