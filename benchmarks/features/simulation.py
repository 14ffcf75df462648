"""Training, in shapes other than the one that the engine was tuned on."""

from functools import partial
from pathlib import Path

from features.job import Bench, Job

_RIVAL_STEPS = 1500


def simulate(settings: list[str], out: Path) -> object:
    from emcomm import engine

    return engine.simulate(set=settings, out=out, progress=False)


def _job(size: str, settings: str) -> Job:
    assignments = f"workers=0 device=cpu {settings}".split()
    options = [part for each in assignments for part in ("--set", each)]
    return Job(size, ["simulate", *options, "--out", "{out}"], partial(simulate, assignments))


def color(bench: Bench, preset: str = "paper1", society: str = "", **game: int) -> Job:
    def plainly(_: Path) -> None:
        from rivals import plain_color

        plain_color.train(
            _RIVAL_STEPS, preset, **{"words": 11 if preset == "paper2" else 50} | game
        )

    agents, rounds = (500, 200) if bench.large else (20, 200)
    shape = " ".join(f"game.{name}={value}" for name, value in game.items())
    settings = f"preset={preset} population={agents} rounds={rounds} {shape} {society}"
    job = _job(f"{agents} agents, {rounds} rounds", settings)
    share = _RIVAL_STEPS / (agents * rounds)
    return job._replace(rival="PyTorch, pair by pair", rival_call=plainly, rival_share=share)


def single_pair(bench: Bench) -> Job:
    rounds = 20_000 if bench.large else 2000
    job, rival = _job(f"{rounds:,} rounds", f"preset=paper1 rounds={rounds}"), color(bench)
    share = _RIVAL_STEPS / rounds
    return job._replace(rival="PyTorch", rival_call=rival.rival_call, rival_share=share)


def guess_who(bench: Bench) -> Job:
    agents = 500 if bench.large else 20
    settings = f"game=guess-who population={agents} rounds=100 game.candidates=3 game.questions=2"
    return _job(f"{agents} agents, 100 rounds", settings)


def paper3(bench: Bench) -> Job:
    def plainly(_: Path) -> None:
        from rivals.plain_dial import seconds_to

        seconds_to(None, 0, most_updates=100)

    agents = 10 if bench.large else 1
    settings = f"game=guess-who preset=paper3 game.words=2 population={agents} rounds=100"
    job = _job(f"{agents} agents, 100 rounds", settings)
    return job._replace(rival="PyTorch, pair by pair", rival_call=plainly, rival_share=1 / agents)


FEATURES = {
    "simulate: paper1": color,
    "simulate: batch 37": partial(color, batch=37),
    "simulate: batch 256, 130 words": partial(color, batch=256, words=130),
    "simulate: 48 hidden, 9 words": partial(color, hidden=48, words=9),
    "simulate: paper2": partial(color, preset="paper2"),
    "simulate: scale-free, mortal": partial(
        color, society="society.topology=scale-free society.lifespan=70"
    ),
    "simulate: a single pair": single_pair,
    "simulate: Guess Who": guess_who,
    "simulate: Guess Who, paper3": paper3,
}
