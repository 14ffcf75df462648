"""The training loop, for the agents that live on one worker."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from emcomm.engine import placement
from emcomm.engine.placement import Assignment, Job
from emcomm.experiment.checkpoints import Arrays
from emcomm.populations import seating
from emcomm.populations.draws import Draws
from emcomm.populations.exchange import Post, exchange
from emcomm.populations.game import ROLES, Deal, Game, Interaction, Role, Side
from emcomm.populations.keys import Ints
from emcomm.populations.seating import Table
from emcomm.populations.society import Pairs, Society
from emcomm.populations.stack import Stack, Weights

_TABLE_BYTES = {"cpu": 12 << 20, "cuda": 1 << 30}


class Hand(NamedTuple):
    """What one side of a table needs, with an entry for each pair."""

    rows: Tensor
    order: Tensor
    """Sorts the pairs by row, then by speaker."""
    keys: Tensor
    community: Tensor
    step_sizes: Tensor
    square_scales: Tensor
    block: slice | None = None
    """The rows again, if they are consecutive."""


class Lesson(NamedTuple):
    """Agents who will take a step, and the weights that they played with."""

    role: Role
    hand: Hand
    weights: Weights
    state: Weights | None = None


class Play(NamedTuple):
    deal: Deal
    """The listeners'."""
    interaction: Interaction
    lessons: list[Lesson]


class Shard:
    def __init__(
        self, job: Job, game: Game[Any], assignment: Assignment, post: Post | None
    ) -> None:
        self.settings = settings = job.simulation()
        self.game, self.assignment, self.post = game, assignment, post
        self.device = device = game.device
        seeds = settings.seed + np.array(assignment.runs)
        self.society = Society(settings.society, settings.population, seeds, job.inputs)
        self.owner = placement.owners(self.society, assignment.size)
        self.seats = np.flatnonzero(self.owner == assignment.rank)
        self.first_seat = assignment.runs.start * settings.population
        self.row = np.cumsum(self.owner == assignment.rank) - 1
        self.spare_row = len(self.seats)  # pads tables to a fixed size on a GPU
        self.stacks = {
            role: Stack(
                role, self.game.networks[role], self.spare_row + 1, settings.optimizer, self.device
            )
            for role in ROLES
        }
        self.capacity = max(
            1, _TABLE_BYTES[self.device.type] // placement.bytes_per_pair(self.game)
        )
        self.clock, self.loss = torch.zeros((), device=device), torch.zeros((), device=device)
        self.renew(self.seats)

    def renew(self, seats: Ints) -> None:
        """Give newborn networks to those of the seats that live here."""
        seats = seats[self.owner[seats] == self.assignment.rank]
        for stack in self.stacks.values():
            stack.renew(self.row[seats], self.society.lives.keys(seats))

    def tables(self, pairs: Pairs) -> Iterator[Table]:
        if self.post is None:
            return seating.whole_tables(pairs, self.capacity)
        return seating.split_tables(
            pairs, self.capacity, self.owner, self.post.size, self.post.rank
        )

    def blocks(self) -> Iterator[slice]:
        """The rows of the stack, a table's worth at a time."""
        for start in range(0, len(self.seats), self.capacity):
            yield slice(start, min(start + self.capacity, len(self.seats)))

    def hand(self, role: Role, pairs: Pairs, learns: bool) -> Hand:
        """Prepare one side of a table, on the host. If it learns, its step is counted."""
        seats = getattr(pairs, role)
        rows = self.row[seats]
        factors = np.zeros((2, len(rows)), np.float32)
        if learns:
            factors[:] = self.stacks[role].count_step(rows, self.society.learning_rates[seats])
        order, community = np.lexsort((pairs.speaker, rows)), self.society.community[pairs.speaker]
        arrays = rows, order, pairs.keys.view(np.int64), community, factors[0], factors[1]
        is_block = len(rows) and rows[-1] - rows[0] == len(rows) - 1 and (np.diff(rows) == 1).all()
        block = slice(rows[0], rows[-1] + 1) if is_block else None
        return Hand._make((*map(torch.from_numpy, arrays), block))

    def hands(self, table: Table, learners: Sequence[Role] = ROLES) -> list[Hand]:
        return [
            self.hand(role, pairs, role in learners)
            for role, pairs in zip(ROLES, table[:2], strict=True)
        ]

    def draws(self, hand: Hand) -> Draws:
        return Draws(hand.keys.to(self.device), hand.community.to(self.device), self.clock)

    def weights(self, role: Role, hand: Hand, trained: bool = False) -> dict[str, Tensor]:
        return self.stacks[role].take(hand.block or hand.rows.to(self.device), trained)

    def _senders(self, table: Table | None) -> Sequence[Callable[[Tensor], Tensor]]:
        if self.post is None or table is None or table.sent is None or table.received is None:
            return [lambda tensor: tensor] * 2
        routes = (table.sent, table.received), (table.received, table.sent)
        return [functools.partial(exchange, self.post, *route) for route in routes]

    def sides(
        self,
        hands: Sequence[Hand],
        table: Table | None,
        deals: Callable[[Draws], Iterable[Deal]],
        learners: Sequence[Role] = (),
        watched: bool = True,
    ) -> Iterator[list[Side]]:
        """The speakers and the listeners, for each deal. With no learners it is an exam."""
        is_split, senders = table is not None and table.sent is not None, self._senders(table)
        draws = [self.draws(hand) for hand in hands[: 1 + is_split]]
        weights = [
            self.weights(r, hand, r in learners) for r, hand in zip(ROLES, hands, strict=True)
        ]
        for deal in zip(*map(deals, draws), strict=True):
            yield [
                Side(weights[i], deal[i], draws[i], senders[i], bool(learners), watched)
                for i in (0, -1)
            ]

    def play(
        self,
        hands: Sequence[Hand],
        table: Table | None = None,
        learners: Sequence[Role] = ROLES,
        watched: bool = False,
    ) -> Play:
        """Deal and play a table's training games."""
        game = self.game
        (sides,) = self.sides(
            hands, table, lambda draws: [game.deal(draws, game.settings.batch)], learners, watched
        )
        interaction = game.play(*sides)
        lessons = [
            Lesson(role, hand, side.weights, (interaction.state or {}).get(role))
            for role, hand, side in zip(ROLES, hands, sides, strict=True)
            if role in learners
        ]
        return Play(sides[1].deal, interaction, lessons)

    def gradients(self, loss: Tensor | None, lessons: Sequence[Lesson]) -> dict[str, Tensor]:
        if loss is None:
            raise ValueError("a game must return a loss while training")
        self.loss += loss.detach()
        leaves = {
            f"{lesson.role}/{name}": lesson.weights[name]
            for lesson in lessons
            for name in self.stacks[lesson.role].means
        }
        gradients = torch.autograd.grad(loss, list(leaves.values()), materialize_grads=True)
        return dict(zip(leaves, gradients, strict=True))

    def descend(self, gradients: Mapping[str, Tensor], lessons: Sequence[Lesson]) -> None:
        """One optimiser step for every agent in the lessons."""
        for role, hand, _, state in lessons:
            stack, step = (
                self.stacks[role],
                (hand.rows, hand.order, hand.step_sizes, hand.square_scales),
            )
            rows, order, *factors = (tensor.to(self.device) for tensor in step)
            stack.update(
                [gradients[f"{role}/{name}"] for name in stack.means], rows, order, *factors
            )
            if state:
                stack.keep(state, rows, order)

    def learn(self, play: Play) -> Play:
        self.descend(self.gradients(play.interaction.loss, play.lessons), play.lessons)
        return play

    def export(self, rows: slice) -> Arrays:
        state = {"seats": self.seats[rows] + self.first_seat}
        for stack in self.stacks.values():
            state |= stack.export(slice(rows.start, rows.start + len(state["seats"])))
        return state

    def restore(self, state: Arrays) -> None:
        """Take this worker's agents from a piece of any worker's export."""
        seats = state["seats"] - self.first_seat
        own = np.isin(seats, self.seats)
        for stack in self.stacks.values():
            stack.restore(self.row[seats[own]], {key: array[own] for key, array in state.items()})
