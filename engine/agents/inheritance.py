"""`init.run`: trained weights become inputs of a run, so that it needs their folder only once."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from emcomm.engine.agents.fitting import require_fit
from emcomm.engine.agents.weights import SavedWeights
from emcomm.engine.settings import Simulation
from emcomm.engine.training import memory
from emcomm.engine.training.job import Job
from emcomm.engine.training.shard import Shard
from emcomm.experiment import identity, machine
from emcomm.experiment.arrays import Arrays, Ints
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.runs import Run
from emcomm.experiment.settings import dotted
from emcomm.populations import keys, topologies
from emcomm.populations.game import Game

_PREFIX = "run."  # inputs are called after their setting
_ORIGIN, _SOURCE, _PLACE = (f"{_PREFIX}{name}" for name in ("origin", "source", "place"))
_NEWCOMER = -1


def is_inherited(input_name: str) -> bool:
    return input_name.startswith(_PREFIX)


def _members(size: int, groups: int) -> list[Ints]:
    community = topologies.communities(size, groups)
    return np.split(np.arange(size), np.searchsorted(community, np.arange(1, groups)))


def _ancestors(settings: Simulation, source: Run, community: int | None) -> Ints:
    """For each seat, the source's seat that it takes after. Only those of `community`, if given."""
    init, society = settings.init, source.settings["society"]
    heirs = _members(settings.population, settings.society.groups)
    groups = society["communities"] if society["topology"] == "communities" else 1
    if community is not None:
        heirs, groups = [heirs[community]], 1
    elif groups != len(heirs):
        heirs, groups = [np.concatenate(heirs)], 1
    ancestors = np.full(settings.population, _NEWCOMER)
    for seats, trained in zip(heirs, _members(source.settings["population"], groups), strict=True):
        taken = (
            np.resize(trained[: init.agents], len(seats)) if init.copies else trained[: init.agents]
        )
        ancestors[seats[: len(taken)]] = taken[: len(seats)]
    return ancestors


def _advice(settings: Simulation, source: Run) -> str:
    theirs, ours = dotted(source.settings["game"]), dotted(settings.game.model_dump(mode="json"))
    if theirs.get("name") != ours["name"]:
        return f"it played game={theirs.get('name')}"
    changed = [f"game.{name}={was}" for name, was in theirs.items() if ours.get(name, was) != was]
    return f"it had {', '.join(changed[:8])}" if changed else "its game had other inputs or code"


def _chosen_runs(source: Run, seed: int | None) -> range:
    first, count = source.settings["seed"], source.settings["seeds"]
    if seed is None:
        return range(count)
    if not first <= seed < first + count:
        raise EmcommError(f"{source.folder} has seeds {first} to {first + count - 1}, not {seed}")
    return range(seed - first, seed - first + 1)


def _read_source(settings: Simulation, game: Game[Any], source: Run, seats: Ints) -> Arrays:
    """The weights of `[runs, agents]` seats, in that shape."""
    needed = 12 * seats.size * memory.parameters_per_agent(game)
    machine.require_memory(needed, "take fewer agents, with init.seed or init.agents")
    saved = SavedWeights(source, settings.init.round)
    arrays = {}
    for role, weights in saved.read(seats.ravel(), game.upgrade, settings.init.roles).items():
        require_fit(game.architectures[role], weights, source.folder, _advice(settings, source))
        for name, rows in weights.items():
            arrays[f"{role}.{name}"] = rows.reshape(*seats.shape, *rows.shape[1:])
    return arrays


def _lineages(settings: Simulation) -> Iterator[tuple[int, Run, int | None, Ints]]:
    """Weights are read for each folder, or for each architecture that starts from a single one.
    Yields the first community of each, the folder, its chosen seed and the seats' ancestors."""
    sources = settings.init.sources
    community = topologies.communities(settings.population, settings.society.groups)
    architecture = np.array(settings.first_alike())[community]
    for number, (location, seed) in enumerate(sources):
        source = Run(location, "simulation")
        if len(sources) > 1:
            yield number, source, seed, _ancestors(settings, source, number)
            continue
        ancestors = _ancestors(settings, source, None)
        for first in np.unique(architecture[ancestors != _NEWCOMER]).tolist():
            yield first, source, seed, np.where(architecture == first, ancestors, _NEWCOMER)


def read_inheritance(job: Job) -> Arrays:
    """All of a source's runs are kept, so that the inputs do not depend on this job's seeds."""
    settings = job.simulation()
    init = settings.init
    inputs: Arrays = {}
    source_of, place = np.full((2, settings.population), _NEWCOMER)
    for number, source, seed, ancestors in _lineages(settings):
        size, runs = source.settings["population"], np.array(_chosen_runs(source, seed))
        is_heir = ancestors != _NEWCOMER
        taken, place[is_heir] = np.unique(ancestors[is_heir], return_inverse=True)
        source_of[is_heir] = number
        seats = runs[:, None] * size + taken
        if init.separately:
            count = min(init.agents or size, size)
            seats = (runs[:, None] * size + np.arange(count) * size // count).reshape(-1, 1)
        heirs = job.of_community(number)
        own = _read_source(heirs.simulation(), heirs.build_game(), source, seats)
        own["seeds"] = source.settings["seed"] + np.arange(len(seats))
        inputs |= {f"{_PREFIX}{number}.{name}": array for name, array in own.items()}
    origin = np.array(int(identity.fingerprint(inputs), 16), np.uint64)
    return inputs | {_ORIGIN: origin, _SOURCE: source_of, _PLACE: place}


def inherit(shard: Shard, inputs: Arrays) -> None:
    """Give a shard's first agents their trained weights, with a new optimiser."""
    society, seats = shard.society, shard.seats
    # A language grows to suit its first listeners, so new networks must not repeat their weights.
    for stack in shard.stacks.values():
        stack.renew(shard.row[seats], keys.fold(society.lives.keys(seats), inputs[_ORIGIN]))
        stack.refresh_lagged(shard.row[seats])
    for number in set(inputs[_SOURCE].tolist()) - {_NEWCOMER}:
        heirs = seats[inputs[_SOURCE][seats % society.size] == number]
        seed = shard.settings.seed + (heirs + shard.first_seat) // society.size
        offered = inputs[f"{_PREFIX}{number}.seeds"]
        chosen = (seed - offered[0]) % len(offered), inputs[_PLACE][heirs % society.size]
        for role in shard.settings.init.roles:
            prefix = f"{_PREFIX}{number}.{role}."
            names = (name for name in inputs if name.startswith(prefix))
            weights = {name.removeprefix(prefix): inputs[name][chosen] for name in names}
            shard.stacks[role].put(shard.row[heirs], weights)
