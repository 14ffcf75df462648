"""Turns observations into a run's tables. Rows are ordered by run and seat, not by worker."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from emcomm.engine.recording.observation import Observation
from emcomm.engine.settings import Simulation
from emcomm.engine.training import schedule
from emcomm.experiment.arrays import Arrays, Floats, Ints
from emcomm.experiment.settings import flatten
from emcomm.populations import lexicons, topologies
from emcomm.populations.game import Game
from emcomm.populations.society import Society

STREAMED = ("metrics", "lexicon", "agents", "interactions", "guesses", "matches", "encoders")
TABLES = (*STREAMED, "runs", "edges")
Tables = dict[str, Any]


def _in_seat_order(columns: Arrays) -> Arrays:
    order = np.lexsort([columns[name] for name in ("listener", "seat") if name in columns])
    is_sorted = (order[1:] > order[:-1]).all()
    return columns if is_sorted else {name: column[order] for name, column in columns.items()}


class Records:
    """Makes a run's tables from what its workers observed. It follows births and deaths itself."""

    def __init__(self, settings: Simulation, game: Game[Any], inputs: Arrays, round: int) -> None:
        self._settings, self._size = settings, settings.population
        self._names = pa.array(game.stimuli, pa.string())
        self._symbols = max(turn.choices for turn in game.turns if turn.role == "speaker")
        self._exams = game.exams
        self._seeds = settings.seed + np.arange(settings.seeds)
        self._society = Society(settings.society, settings.population, self._seeds, inputs)
        self._society.skip_to(round)

    def _stimuli(self, indices: npt.NDArray[Any]) -> Any:
        return pa.DictionaryArray.from_arrays(
            indices.astype(np.int32, copy=False).ravel(), self._names
        )

    def _keys(self, round: int, seats: Ints, agent_column: str | None, repeats: int = 1) -> Arrays:
        run = (seats // self._size).astype(np.int32).repeat(repeats)
        columns: Arrays = {"run": run, "round": np.full(len(run), round, np.int32)}
        if agent_column:
            columns[agent_column] = self._society.agents(seats).repeat(repeats)
        return columns

    def runs(self) -> Any:
        flat = flatten(self._settings)
        del flat["seed"]
        columns = {"run": np.arange(len(self._seeds), dtype=np.int32), "seed": self._seeds}
        texts = {
            name: str(v or "") if isinstance(v, dict | list) else v for name, v in flat.items()
        }
        return pa.table(
            columns | {name: [value] * len(self._seeds) for name, value in texts.items()}
        )

    def edges(self) -> Any | None:
        if not isinstance(network := self._society.topology, topologies.Network):
            return None
        return pa.concat_tables(
            pa.table({"run": np.full(len(graph.source), run, np.int32), **graph._asdict()})
            for run, graph in enumerate(network.graphs)
        )

    def _agents(self, seats: Ints, are_dead: bool) -> Any:
        society = self._society
        died = society.lives.dies[seats] if are_dead else pa.nulls(len(seats), pa.int64())
        return pa.table(
            {
                "run": (seats // self._size).astype(np.int32),
                "agent": society.agents(seats),
                "seat": seats % self._size,
                "community": society.community[seats],
                "born": society.lives.born[seats],
                "died": died,
                "talkativeness": society.talkativeness[seats],
                "learning_rate": society.learning_rates[seats]
                * self._settings.optimizer.learning_rate,
            }
        )

    def living(self) -> Any:
        return self._agents(self._society.seats, are_dead=False)

    def deaths(self, round: int) -> Tables:
        """Move on to a round, and list those who died on the way."""
        dead = []
        while len(seats := self._society.lives.dying(round)):
            dead.append(self._agents(seats, are_dead=True))
            self._society.replace(seats)
        order = [(name, "ascending") for name in ("died", "run", "seat")]
        return {"agents": pa.concat_tables(dead).sort_by(order)} if dead else {}

    def _mean_reward(self, pairs: Arrays | None) -> Any:
        runs = len(self._seeds)
        if pairs is None:
            return pa.nulls(runs, pa.float64())
        run = pairs["seat"] // self._size
        counts = np.bincount(run, minlength=runs)
        return pa.array(np.bincount(run, pairs["reward"], runs) / counts.clip(1), mask=counts == 0)

    def _words(self, symbols: npt.NDArray[Any]) -> lexicons.Words:
        """A word of several symbols is the number that they spell, first symbol lowest."""
        if symbols.shape[1] == 1:
            return symbols[:, 0]
        return np.asarray(self._symbols ** np.arange(symbols.shape[1]) @ symbols.astype(np.int64))

    def _pairs(self, round: int, pairs: Arrays, columns: Tables) -> Any:
        listener = {"listener": self._society.agents(pairs["listener"])}
        keys = self._keys(round, pairs["seat"], "speaker")
        return pa.table(keys | listener | columns | {"reward": pairs["reward"]})

    def _interactions(self, round: int, games: Arrays | None) -> Any:
        if games is None:
            return None
        message = games["message"]
        if message.ndim > 1:
            message = pa.array([" ".join(map(str, row)) for row in message.tolist()], pa.string())
        columns = {
            "stimulus": self._stimuli(games["stimulus"]),
            "message": message,
            "guess": self._stimuli(games["guess"]),
        }
        if "candidates" in games:
            shown = games["candidates"]
            columns["candidates"] = _lists(self._names.take(shown.ravel()), shown.shape[1])
        return self._pairs(round, games, columns)

    def _encoders(self, round: int, sums: Arrays) -> Any:
        seats, starts = np.unique(sums["seat"], return_index=True)
        total = np.add.reduceat(sums["total"], starts).swapaxes(1, 2)
        probabilities = (total / total.sum(2, keepdims=True)).astype(np.float32)
        groups, stimuli, words = probabilities.shape
        columns = {
            "community": self._society.community[seats].repeat(stimuli),
            "stimulus": self._stimuli(np.tile(np.arange(stimuli), groups)),
            "probabilities": _lists(pa.array(probabilities.ravel()), words),
        }
        return pa.table(self._keys(round, seats, None, stimuli) | columns)

    def tables(self, round: int, observation: Observation, games: Ints, seconds: Floats) -> Tables:
        """The rows of a logged round."""
        seen = {topic: _in_seat_order(columns) for topic, columns in observation.items()}
        seats, words = self._society.seats, self._words(seen["lexicon"]["symbols"])
        by_run = words.reshape(len(self._seeds), self._size, -1)
        metrics = {
            "games": games.copy(),
            "seconds": seconds.copy(),
            **{exam: self._mean_reward(seen[exam]) for exam in self._exams},
            "exam_games": seen["reward"]["games"][:: self._size],
            "training_reward": self._mean_reward(seen.get("training")),
            "terms": lexicons.term_usage(by_run).mean(1),
            "agreement": lexicons.agreement(by_run),
        }
        if self._settings.society.groups > 1:
            metrics |= lexicons.community_agreements(by_run, self._society.community[: self._size])
        tables = {
            "metrics": pa.table(self._keys(round, seats[:: self._size], None) | metrics),
            "interactions": self._interactions(round, seen.get("interactions")),
        }
        if schedule.is_snapshot(self._settings, round):
            stimulus = self._stimuli(np.tile(np.arange(words.shape[1], dtype=np.int32), len(words)))
            columns = {"stimulus": stimulus, "word": words.ravel().astype(np.int64)}
            tables["lexicon"] = pa.table(
                self._keys(round, seats, "agent", words.shape[1]) | columns
            )
        if "guesses" in seen:
            guess = seen["guesses"]["guess"]
            columns = {
                "word": np.tile(np.arange(guess.shape[1]), len(guess)),
                "guess": self._stimuli(guess),
            }
            tables["guesses"] = pa.table(
                self._keys(round, seats, "agent", guess.shape[1]) | columns
            )
        if "matches" in seen:
            tables["matches"] = self._pairs(round, seen["matches"], {})
        if "encoders" in seen:
            tables["encoders"] = self._encoders(round, seen["encoders"])
        return {name: table for name, table in tables.items() if table is not None}


def _lists(values: Sequence[Any], length: int) -> Any:
    return pa.ListArray.from_arrays(np.arange(0, len(values) + 1, length, dtype=np.int32), values)
