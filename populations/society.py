"""Who talks to whom, how often, and for how long."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import special

from emcomm.experiment.arrays import Arrays, Flags, Ints
from emcomm.experiment.settings import Need, Settings
from emcomm.populations import keys, topologies
from emcomm.populations.keys import Keys
from emcomm.populations.phases import Phase
from emcomm.populations.turnover import NEVER, Lifetimes, Lives

if TYPE_CHECKING:
    from emcomm.populations.networks.reading import UserNetwork

Rate = Annotated[float, Field(ge=0, le=1)]
_GOLDEN_RATIO = (5**0.5 - 1) / 2
_LEAST_SELF_PLAY = 0.05
_HAVE_A_DEGREE = ("small-world", "scale-free")
_TOPOLOGY_OF = {
    "edges": "edges",
    "directed": "edges",
    "weights": "edges",
    "communities": "communities",
    "mixing": "communities",
    "contact": "communities",
    "mixing_schedule": "communities",
    "rewiring": "small-world",
}


class SocietySettings(Settings):
    topology: Literal[
        "complete", "ring", "lattice", "small-world", "scale-free", "communities", "edges"
    ] = "complete"
    """Who can talk to whom. Left out, it follows from the settings below that are given."""
    degree: int = Field(4, ge=2, le=1000, multiple_of=2)
    """Mean number of neighbours in a `small-world` or `scale-free` network."""
    rewiring: Rate = 0.1
    """Share of a `small-world` network's edges that lead anywhere."""
    communities: int = Field(2, ge=1)
    """How many equal groups the topology `communities` has."""
    mixing: Rate = 0.05
    """Chance that a speaker addresses another community; 0 isolates them."""
    contact: int = Field(0, ge=0)
    """The round in which mixing begins. Until then the communities are isolated."""
    mixing_schedule: dict[Annotated[int, Field(ge=0)], Rate] = Field(default_factory=dict)
    """The mixing rate from given rounds on, such as `{500: 0.2}`."""
    edges: Path | None = None
    """A network of your own: an edge list (`source,target,weight`), GraphML, GML, GEXF and
    others. It gives the population, unless you do."""
    directed: bool = False
    """Each edge's source speaks to its target and not the reverse, whatever the file says."""
    weights: str | None = None
    """The column that holds the edges' weights, by name or number, or `equal`. By default one
    called `weight`, `value`, `count` or the like."""
    self_play: Rate = 0.2
    """The share of an agent's speaking that is addressed to its own listener. Nothing else ties
    what an agent says to what it understands. Left out, an agent addresses itself as often as any
    one neighbour, and in at least a twentieth of the rounds."""
    partitioning: Rate = 0.0
    """The chance that a listener does not learn from a game with another agent's speaker. At 1 it
    learns only from its own, in self-play, whose default is then at least half of this."""
    participation: float = Field(1.0, gt=0, le=1)
    """Mean chance that an agent speaks in a round."""
    talkativeness_spread: float = Field(0.0, ge=0, lt=1)
    """How unequal that chance is: its variance over agents, as a share of the largest possible."""
    learning_rate_spread: float = Field(0.0, ge=0, le=10)
    """Standard deviation over agents of the learning rate's logarithm."""
    lifespan: int | None = Field(None, ge=1, le=10**9)
    """Mean lifetime in rounds. Left out, nobody dies."""
    lifetimes: Lifetimes = "random"
    """`random`: geometric. `fixed`: equal, with staggered ages. `generations`: everyone is
    replaced at once, by children who first study their elders' speech."""
    bottleneck: int = Field(100, ge=1, le=100_000)
    """Utterances that a child of a new generation hears."""
    lessons: int = Field(50, ge=0)
    """Optimiser steps that a child takes on them, and then again listening to itself."""
    phases: list[Phase] = Field(default_factory=list, max_length=100)
    """In place of those lessons, a list such as `[{activity: imitate, steps: 100, batch: 12},
    {activity: play, steps: 100, learners: listener, fresh_optimizer: true}]`."""
    transmission: Literal["greedy", "sampled"] = "greedy"
    """Whether children hear their elders' likeliest messages, or sampled ones."""
    founders_play: bool = True
    """If false, the founders die before round 1, so the first children study untrained speech."""

    @model_validator(mode="before")
    @classmethod
    def _imply_topology(cls, given: Any) -> Any:
        if isinstance(given, dict) and "topology" not in given:
            implied = [kind for name, kind in _TOPOLOGY_OF.items() if given.get(name) is not None]
            return {**given, "topology": implied[0]} if implied else given
        return given

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.topology == "edges" and self.edges is None:
            raise ValueError("society.topology=edges needs a file in society.edges")
        if self.partitioning == 1 and not self.self_play:
            raise ValueError("with society.partitioning=1, listeners need self_play to learn")
        return self

    def needs(self) -> Iterator[Need]:
        for name, kind in _TOPOLOGY_OF.items():
            yield Need(name, f"topology={kind}", self.topology == kind)
        has_degree = self.topology in _HAVE_A_DEGREE
        yield Need("degree", "topology=small-world or scale-free", has_degree)
        yield Need("mixing contact mixing_schedule", "communities=2 or more", self.communities > 1)
        is_overruled = self.contact in self.mixing_schedule
        yield Need("mixing", "mixing_schedule to omit the round of contact", not is_overruled)
        yield Need("contact", "mixing above 0", self.mixing > 0 or bool(self.mixing_schedule))
        yield Need("talkativeness_spread", "participation below 1", self.participation < 1)
        yield Need("partitioning", "self_play below 1", self.self_play < 1)
        yield Need("lifetimes", "lifespan", self.lifespan is not None)
        of_generations = "bottleneck lessons phases transmission founders_play"
        yield Need(of_generations, "lifetimes=generations", self.has_generations)
        yield Need("lessons", "phases=[]", not self.phases)
        imitates = any(phase.activity == "imitate" for phase in self.childhood)
        yield Need("bottleneck transmission", "lessons above 0, or a phase that imitates", imitates)

    @property
    def has_generations(self) -> bool:
        return self.lifetimes == "generations" and self.lifespan is not None

    @property
    def childhood(self) -> list[Phase]:
        if self.phases or not self.lessons:
            return self.phases
        return [
            Phase(activity="imitate", steps=self.lessons),
            Phase(activity="play", steps=self.lessons, learners=["listener"]),
        ]

    def for_population(self, size: int) -> Self:
        """With `self_play` chosen, if it was left out. A pair needs much of it to share a language,
        while among many partners it only keeps synonyms alive."""
        if "self_play" in self.model_fields_set:
            return self
        if self.topology in ("complete", "communities"):
            neighbours = size // self.groups - 1
        else:  # a lattice, and a user's network, count as the default degree
            neighbours = min(size - 1, 2 if self.topology == "ring" else self.degree)
        share = max(_LEAST_SELF_PLAY, round(1 / (1 + max(1, neighbours)), 2))
        share = max(share, self.partitioning / 2)  # such listeners learn from little else
        return self.model_copy(update={"self_play": share})

    def read_network(self) -> "UserNetwork | None":
        if self.edges is None:
            return None
        from emcomm.populations.networks.reading import read_network  # slow to import

        return read_network(self.edges, self.directed, self.weights)

    @property
    def groups(self) -> int:
        return self.communities if self.topology == "communities" else 1

    @property
    def fewest_agents(self) -> int:
        fewest = {"complete": 1, "communities": 2 * self.communities}
        return fewest.get(self.topology, self.degree + 1 if self.topology in _HAVE_A_DEGREE else 2)


class Pairs(NamedTuple):
    """Seats that meet in a round, and the key of each meeting."""

    speaker: Ints
    listener: Ints
    keys: Keys

    def where(self, chosen: Any) -> "Pairs":
        return Pairs(self.speaker[chosen], self.listener[chosen], self.keys[chosen])


class Society:
    """The seats of some independent runs: seat `s` of the r-th run is number `r * size + s`.

    A seat is a place in the network. When its agent dies, a newborn takes it.
    """

    def __init__(self, settings: SocietySettings, size: int, seeds: Ints, inputs: Arrays) -> None:
        self.settings, self.size = settings, size
        self.seats = np.arange(size * len(seeds))
        self.keys = keys.fold(keys.from_seeds(seeds).repeat(size), self.seats % size)
        self.community = np.tile(topologies.communities(size, settings.groups), len(seeds))
        self.lives = Lives(self.keys, settings.lifespan, settings.lifetimes)
        if settings.has_generations and not settings.founders_play:
            self.lives.dies[:] = 1
        self.running = self.seats
        """The seats of the runs that have not stopped early."""
        self.topology = self._build_topology(seeds, inputs)
        self._names = inputs.get("edges.names")
        self._self_play_phase = keys.unit(keys.fold(keys.from_seeds(seeds), "self-play"))
        self._meeting_keys = keys.fold(self.keys, "meeting")
        self.talkativeness = np.full(len(self.seats), settings.participation)
        self.learning_rates = np.ones(len(self.seats))
        self._draw_traits(self.seats)

    def _build_topology(self, seeds: Ints, inputs: Arrays) -> topologies.Topology:
        settings, size = self.settings, self.size
        if settings.topology == "complete":
            return topologies.Complete(size)
        if settings.topology == "communities":
            schedule = {0: 0.0, settings.contact: settings.mixing, **settings.mixing_schedule}
            return topologies.Communities(size, settings.communities, schedule)
        if settings.topology == "edges":
            given = topologies.Edges(
                *(inputs[f"edges.{name}"] for name in topologies.Edges._fields)
            )
            return topologies.Network(size, [given] * len(seeds))
        shape = (settings.topology, size, settings.degree, settings.rewiring)
        return topologies.Network(size, [topologies.generate(*shape, int(seed)) for seed in seeds])

    def _draw_traits(self, seats: Ints) -> None:
        settings = self.settings
        if spread := settings.talkativeness_spread:
            weight, mean = 1 / spread - 1, settings.participation
            quantile = keys.unit(keys.fold(self.lives.keys(seats), "talkativeness"))
            self.talkativeness[seats] = special.betaincinv(
                weight * mean, weight * (1 - mean), quantile
            )
        if spread := settings.learning_rate_spread:
            quantile = keys.unit(keys.fold(self.lives.keys(seats), "learning rate"))
            self.learning_rates[seats] = np.exp(spread * special.ndtri(quantile))

    def agents(self, seats: Ints) -> Ints:
        """The number of the agent in each seat, unique within its run."""
        return self.lives.generation[seats] * self.size + seats % self.size

    def names(self, seats: Ints) -> list[str]:
        """What the user's network calls each seat, or else its number."""
        places = seats % self.size
        return [str(name) for name in (places if self._names is None else self._names[places])]

    def replace(self, seats: Ints) -> None:
        self.lives.replace(seats)
        self._draw_traits(seats)

    def halt(self, runs: Collection[int]) -> None:
        """Nobody in these runs plays or dies any more."""
        has_stopped = np.isin(self.running // self.size, list(runs))
        self.lives.dies[self.running[has_stopped]] = NEVER
        self.running = self.running[~has_stopped]

    def skip_to(self, round: int) -> None:
        """Seat the agents who are alive in that round."""
        while len(seats := self.lives.dying(round)):
            self.replace(seats)

    def draw_seats(self, count: int, purpose: str, round: int, by_community: bool = False) -> Ints:
        """`[groups, count]`: different seats from each running run, or from each community."""
        seats = self.running
        group = seats // self.size
        if by_community:
            group = group * self.settings.groups + self.community[seats]
        shuffled = seats[np.lexsort((keys.fold(self.keys[seats], purpose, round), group))]
        starts = np.unique(group, return_index=True)[1]
        drawn: Ints = shuffled[starts[:, None] + np.arange(count)]
        return drawn

    def partners(self, round: int) -> Pairs:
        """A listener for every seat, from its neighbours in the network."""
        meetings = keys.fold(self._meeting_keys, round)
        listeners = self.topology.pair(self.seats, keys.fold(meetings, "listener"), round)
        return Pairs(self.seats, listeners, meetings)

    def alone(self, round: int) -> Pairs:
        """Every seat with its own listener."""
        return Pairs(self.seats, self.seats, keys.fold(self._meeting_keys, round))

    def _plays_alone(self, round: int) -> Flags:
        """For each run, whether this is a round of self-play.

        Steps of the golden ratio spread those rounds evenly, and never in step with logging.
        """
        return (self._self_play_phase + round * _GOLDEN_RATIO) % 1 < self.settings.self_play

    def pairs(self, round: int) -> Pairs:
        """Who trains with whom in this round. A run's agents all play alone in the same rounds,
        which then need no traffic between workers."""
        is_alone = self._plays_alone(round)
        pairs = self.alone(round) if is_alone.all() else self.partners(round)
        if is_alone.any():
            listeners = np.where(is_alone.repeat(self.size), self.seats, pairs.listener)
            pairs = pairs._replace(listener=listeners)
        if (only_listens := self.topology.only_listens) is not None:
            pairs = pairs.where(is_alone.repeat(self.size) | ~only_listens)
        if len(self.running) < len(self.seats):
            pairs = pairs.where(np.isin(pairs.speaker, self.running, kind="table"))
        if self.settings.participation == 1:
            return pairs
        chance = self.talkativeness[pairs.speaker]
        return pairs.where(keys.unit(keys.fold(pairs.keys, "speaks")) < chance)

    def draw_pairs(self, draws: Keys, round: int) -> Pairs:
        """An independent pair for each draw, as likely as it is in `pairs`. For a single run."""
        self_play, only_listens = self.settings.self_play, self.topology.only_listens
        speaks = self.talkativeness
        if only_listens is not None:
            speaks = speaks * np.where(only_listens, self_play, 1)
        turn = speaks.cumsum()
        speakers = turn.searchsorted(keys.unit(keys.fold(draws, "speaker")) * turn[-1])
        partners = self.topology.neighbour(speakers, keys.fold(draws, "listener"), round)
        is_alone = keys.unit(keys.fold(draws, "self-play")) < self_play
        if only_listens is not None:
            is_alone |= only_listens[speakers]
        return Pairs(speakers, np.where(is_alone, speakers, partners), draws)
