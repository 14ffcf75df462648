"""The training loop, for the agents that live on one worker."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from emcomm.engine.settings import Simulation
from emcomm.engine.training import memory, placement
from emcomm.engine.training.job import Assignment, Job
from emcomm.experiment.arrays import Arrays, Flags, Ints
from emcomm.populations import batching, keys
from emcomm.populations.batching import PairBatch
from emcomm.populations.draws import Draws
from emcomm.populations.exchange import Communicator, exchange
from emcomm.populations.game import ROLES, Deal, Game, Interaction, Role, Side
from emcomm.populations.learners import Learners
from emcomm.populations.society import Pairs, Society
from emcomm.populations.stack import Weights

_BATCH_BYTES = {"cpu": 12 << 20, "cuda": 1 << 30}
_LARGE_BATCH_FACTOR = 4


class BatchIndex(NamedTuple):
    """Where one side of a batch is in the stack, and what it needs, with an entry for each pair."""

    rows: Tensor
    targets: Tensor
    """The rows that learn: the same, but the spare row where this side learns nothing."""
    order: Tensor
    """Sorts the pairs by target, then by speaker."""
    keys: Tensor
    community: Tensor
    step_sizes: Tensor
    square_scales: Tensor
    decays: Tensor
    block: slice | None = None
    """The rows again, if they are consecutive."""


class Update(NamedTuple):
    """Agents who will take a step, and the weights that they played with."""

    role: Role
    batch_index: BatchIndex
    weights: Weights
    state: Weights | None = None


class Play(NamedTuple):
    deal: Deal
    """The listeners'."""
    interaction: Interaction
    updates: list[Update]


def plan_batches(settings: Simulation, game: Game[Any]) -> int:
    """How many pairs play at once. It also tells the game's modules whether to vectorise."""
    capacity = max(1, _BATCH_BYTES[game.device.type] // memory.bytes_per_pair(game))
    if game.prefers_large_batches and capacity > 1 and game.device.type == "cpu":
        capacity *= _LARGE_BATCH_FACTOR
    # Neither test may depend on a worker's share: a loop rounds some functions otherwise.
    is_lone_pair = settings.population * settings.seeds == 1 and game.device.type == "cpu"
    for architecture in game.architectures.values():
        architecture.pairwise.vectorises = capacity > 1 and not is_lone_pair
    return capacity


class Shard:
    """The agents that live on one worker, and how a batch of them plays and learns."""

    def __init__(
        self, job: Job, game: Game[Any], assignment: Assignment, communicator: Communicator | None
    ) -> None:
        self.settings = settings = job.simulation()
        self.game, self.assignment, self.communicator = game, assignment, communicator
        self.device = device = game.device
        seeds = settings.seed + np.array(assignment.runs)
        self.society = Society(settings.society, settings.population, seeds, job.inputs)
        owners = assignment.owners
        self.owner = placement.owners(self.society, assignment.size) if owners is None else owners
        self.seats = np.flatnonzero(self.owner == assignment.rank)
        self.first_seat = assignment.runs.start * settings.population
        self.row = np.cumsum(self.owner == assignment.rank) - 1
        self.spare_row = len(self.seats)  # takes the steps that nobody should, and pads GPU batches
        self.learners = Learners(self.society, settings.optimizer, settings.frozen)
        self.stacks = {
            role: architecture.stack(self.spare_row + 1, settings.optimizer.of(role))
            for role, architecture in game.architectures.items()
        }
        self.capacity = plan_batches(settings, game)
        self.clock, self.loss = torch.zeros((), device=device), torch.zeros((), device=device)
        self.round = 0
        self.on_renewal: list[Callable[[Role, Ints], None]] = []
        self.renew(self.seats)

    def begin_round(self, round: int) -> None:
        self.round = round
        self.clock.fill_(round)

    def own(self, seats: Ints) -> Ints:
        """Those of the seats that live here."""
        return np.compress(self.owner[seats] == self.assignment.rank, seats)

    def renew(
        self, seats: Ints, roles: Sequence[Role] = ROLES, occasion: Sequence[str | int] = ()
    ) -> None:
        """Give new networks to those of the seats that live here. Unless it is their agents'
        birth, the `occasion` tells their weights from earlier ones."""
        own = self.own(seats)
        for role in roles:
            stack = self.stacks[role]
            stack.renew(self.row[own], keys.fold(self.society.lives.keys(own), *occasion))
            stack.refresh_lagged(self.row[own])  # a network may play long before it steps
            for notify in self.on_renewal:
                notify(role, seats)

    def renew_optimizers(self, seats: Ints) -> None:
        for role in self.learners.roles:
            self.stacks[role].renew_optimizer(self.row[self.own(seats)])

    def gather(self, own: Tensor, owners: Ints) -> Tensor:
        """A row for each item, given the worker that has it and this worker's rows, on the host."""
        if self.communicator is None:
            return own
        counts = np.bincount(owners, minlength=self.communicator.size).tolist()
        by_worker = own.new_empty(len(owners), *own.shape[1:])
        self.communicator.swap([own.contiguous()] * len(counts), by_worker.split(counts))
        return by_worker[torch.from_numpy(np.argsort(owners, kind="stable").argsort())]

    def in_batches(self, seats: Ints) -> Iterator[Ints]:
        """Those of the seats that live here, a batch's worth at a time."""
        own = self.own(seats)
        return (own[start : start + self.capacity] for start in range(0, len(own), self.capacity))

    def batches(self, pairs: Pairs) -> Iterator[PairBatch]:
        if self.communicator is None:
            return batching.whole_batches(pairs, self.capacity)
        return batching.split_batches(
            pairs, self.capacity, self.owner, self.communicator.size, self.communicator.rank
        )

    def blocks(self) -> Iterator[slice]:
        """The rows of the stack, a batch's worth at a time."""
        for start in range(0, len(self.seats), self.capacity):
            yield slice(start, min(start + self.capacity, len(self.seats)))

    def index(self, role: Role, pairs: Pairs, learns: Flags | bool) -> BatchIndex:
        """Prepare one side of a batch, on the host. Where it learns, its step is counted."""
        seats, stack = getattr(pairs, role), self.stacks[role]
        targets = rows = self.row[seats]
        rates, factors = self.society.learning_rates[seats], np.zeros((3, len(rows)), np.float32)
        if isinstance(learns, np.ndarray):
            targets = np.where(learns, rows, self.spare_row)
            factors[:, learns] = stack.count_step(rows[learns], rates[learns])
        elif learns:
            factors[:] = stack.count_step(rows, rates)
        order = np.lexsort((pairs.speaker, targets))
        community = self.society.community[pairs.speaker]
        arrays = rows, targets, order, pairs.keys.view(np.int64), community, *factors
        is_block = len(rows) and rows[-1] - rows[0] == len(rows) - 1 and (np.diff(rows) == 1).all()
        block = slice(rows[0], rows[-1] + 1) if is_block else None
        return BatchIndex._make((*map(torch.from_numpy, arrays), block))

    def indices(self, batch: PairBatch, learners: Sequence[Role] | None = None) -> list[BatchIndex]:
        """Both sides. Unless `learners` are named, those learn who do so in this round."""
        sides = zip(ROLES, batch[:2], strict=True)
        if learners is not None:
            return [self.index(role, pairs, role in learners) for role, pairs in sides]
        among = self.learners.among
        return [self.index(role, pairs, among(role, pairs, self.round)) for role, pairs in sides]

    def draws(self, index: BatchIndex) -> Draws:
        return Draws(index.keys.to(self.device), index.community.to(self.device), self.clock)

    def weights(self, role: Role, index: BatchIndex, trained: bool = False) -> dict[str, Tensor]:
        return self.stacks[role].take(index.block or index.rows.to(self.device), trained)

    def _senders(self, batch: PairBatch | None) -> Sequence[Callable[[Tensor], Tensor]]:
        if (
            self.communicator is None
            or batch is None
            or batch.sent is None
            or batch.received is None
        ):
            return [lambda tensor: tensor] * 2
        routes = (batch.sent, batch.received), (batch.received, batch.sent)
        return [functools.partial(exchange, self.communicator, *route) for route in routes]

    def sides(
        self,
        indices: Sequence[BatchIndex],
        batch: PairBatch | None,
        deals: Callable[[Draws], Iterable[Deal]],
        learners: Sequence[Role] | None = None,
        watched: bool = True,
    ) -> Iterator[list[Side]]:
        """The speakers and the listeners, for each deal. Without `learners` it is an exam."""
        is_split, senders = batch is not None and batch.sent is not None, self._senders(batch)
        draws = [self.draws(index) for index in indices[: 1 + is_split]]
        weights = [
            self.weights(role, index, role in (learners or ()))
            for role, index in zip(ROLES, indices, strict=True)
        ]
        is_greedy = self.settings.greedy, False
        for deal in zip(*map(deals, draws), strict=True):
            yield [
                Side(
                    weights[i],
                    deal[i],
                    draws[i],
                    senders[i],
                    learners is not None,
                    watched,
                    is_greedy[i],
                )
                for i in (0, -1)
            ]

    def play(
        self,
        indices: Sequence[BatchIndex],
        batch: PairBatch | None = None,
        learners: Sequence[Role] | None = None,
        watched: bool = False,
        games: int | None = None,
    ) -> Play:
        """Deal and play a batch's training games."""
        game, count = self.game, games or self.game.settings.batch
        learners = self.learners.roles if learners is None else learners
        (sides,) = self.sides(
            indices, batch, lambda draws: [game.deal(draws, count)], learners, watched
        )
        interaction = game.play(*sides)
        updates = [
            Update(role, index, side.weights, (interaction.state or {}).get(role))
            for role, index, side in zip(ROLES, indices, sides, strict=True)
            if role in learners
        ]
        return Play(sides[1].deal, interaction, updates)

    def gradients(self, loss: Tensor | None, updates: Sequence[Update]) -> dict[str, Tensor]:
        if loss is None:
            raise ValueError("a game must return a loss while training")
        self.loss += loss.detach()
        leaves = {
            f"{update.role}/{name}": update.weights[name]
            for update in updates
            for name in self.stacks[update.role].means
        }
        if not leaves:  # everyone who plays is frozen
            return {}
        gradients = torch.autograd.grad(loss, list(leaves.values()), materialize_grads=True)
        return dict(zip(leaves, gradients, strict=True))

    def descend(self, gradients: Mapping[str, Tensor], updates: Sequence[Update]) -> None:
        """One optimiser step for every agent in the updates."""
        for role, index, weights, state in updates:
            stack = self.stacks[role]
            step = index.targets, index.order, index.step_sizes, index.square_scales, index.decays
            rows, order, *factors = (tensor.to(self.device) for tensor in step)
            stack.update(
                [gradients[f"{role}/{name}"] for name in stack.means], rows, order, *factors
            )
            if changes := {**stack.changes(weights), **(state or {})}:
                stack.keep(changes, rows, order)

    def learn(self, play: Play) -> Play:
        self.descend(self.gradients(play.interaction.loss, play.updates), play.updates)
        return play

    def export(self, rows: slice) -> Arrays:
        state = {"seats": self.seats[rows] + self.first_seat}
        for stack in self.stacks.values():
            state |= stack.export(slice(rows.start, rows.start + len(state["seats"])))
        return state

    def restore(self, state: Arrays) -> None:
        """Take this worker's agents from a piece of any worker's export."""
        seats = state["seats"] - self.first_seat
        if not (own := np.isin(seats, self.seats)).any():  # they may have other networks
            return
        state = self.game.upgrade(state)
        for stack in self.stacks.values():
            stack.restore(self.row[seats[own]], {key: array[own] for key, array in state.items()})
