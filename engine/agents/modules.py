"""One agent's stacked networks as ordinary `torch.nn.Module`s, which take games first."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from emcomm.engine.moves import play_moves
from emcomm.engine.training.job import Job
from emcomm.experiment.errors import EmcommError
from emcomm.populations.draws import Draws
from emcomm.populations.game import Deal, Game, Role
from emcomm.populations.modules import Architecture
from emcomm.populations.modules.architecture import ModuleWeights, stack_name
from emcomm.populations.modules.template import tensors_of
from emcomm.populations.stack import LAGGED, Weights


class Rules:
    """A game, built for each device that it is asked for. Copies of a module share it."""

    def __init__(self, job: Job, on_host: Game[Any] | None = None) -> None:
        self._job = job
        self._games = {} if on_host is None else {"cpu": on_host}

    def on(self, device: torch.device | str) -> Game[Any]:
        if str(device) not in self._games:
            self._games[str(device)] = self._job.build_game(str(device))
        return self._games[str(device)]

    def __reduce__(self) -> tuple[Any, ...]:
        return Rules, (self._job,)

    def __deepcopy__(self, memo: Any) -> "Rules":
        return self


def _attribute(name: str) -> str:
    """The name of a tensor or a part in a module, where it may have no dot and hide no method."""
    name = name.replace(".", "_")
    return f"{name}_" if hasattr(_Network, name) or name == "training" else name


def stacked_weights(architecture: Architecture, module: nn.Module) -> Weights:
    """A module's tensors as a stack of one, through which gradients reach the module."""
    tensors: dict[str, Tensor] = {}
    for name, template in architecture.templates.items():
        part = tensors_of(module.get_submodule(name and _attribute(name)))
        tensors |= {stack_name(name, key): part[key] for key in template.own}
    for name, parameter in architecture.parameters.items():
        if name not in tensors:
            tensors[name] = getattr(module, _attribute(name))
        if parameter.lag:
            tensors[name + LAGGED] = tensors[name].detach()
    stacked = {name: tensor.to(architecture.device)[None] for name, tensor in tensors.items()}
    return ModuleWeights(stacked, architecture, 1)


class _Network(nn.Module):
    """Holds one role's tensors, and has the game compute with them."""

    role: Role = "speaker"

    def __init__(self, rules: Rules, weights: Weights) -> None:
        super().__init__()
        self._rules = rules
        architecture, in_parts = rules.on("cpu").architectures[self.role], set[str]()
        for name, template in architecture.templates.items():
            self.add_module(_attribute(name), architecture.module(weights, name=name))
            in_parts |= {stack_name(name, key) for key in template.own}
        for name, parameter in architecture.parameters.items():
            if name not in in_parts:
                own = weights[name][0].detach().clone()
                if parameter.trained:
                    self.register_parameter(_attribute(name), nn.Parameter(own))
                else:
                    self.register_buffer(_attribute(name), own)
        self.eval()

    def extra_repr(self) -> str:
        own = self.named_parameters(recurse=False)
        return ", ".join(f"{name}={list(tensor.shape)}" for name, tensor in own)

    def _game_and_weights(self) -> tuple[Game[Any], Weights]:
        tensors = tensors_of(self).values()
        game = self._rules.on(next((tensor.device for tensor in tensors), "cpu"))
        return game, stacked_weights(game.architectures[self.role], self)

    def _features(self, game: Game[Any], inputs: Tensor) -> Tensor:
        """`[features, n]`, in the precision of the module."""
        features = game.features_of(inputs)
        wanted = game.appearance(torch.zeros(1, 1, dtype=torch.int64, device=game.device)).shape[1]
        if len(features) != wanted:
            raise EmcommError(
                f"the {self.role} sees {wanted} numbers a stimulus, not {len(features)}"
            )
        return features.to(next((own.dtype for own in self.parameters()), torch.float32))


def _as_symbols(message: Any, game: Game[Any], choices: list[int], lengths: set[int]) -> Tensor:
    """`[games, length]` integers. Messages that have an EOS are filled up with it."""
    longest = max(lengths)
    if game.eos is not None and isinstance(message, list):
        rows = [row if isinstance(row, list) else [row] for row in message]
        message = [row + [game.eos] * (longest - len(row)) for row in rows]
    symbols = torch.as_tensor(message, device=game.device)
    symbols = symbols[:, None] if symbols.ndim == 1 else symbols
    if symbols.is_floating_point() or symbols.ndim != 2 or symbols.shape[1] not in lengths:
        found = f"{list(symbols.shape)} of {symbols.dtype}"
        raise EmcommError(f"a message must be [games, {longest}] integers, not {found}")
    limits = (choices + choices[-1:] * longest)[: symbols.shape[1]]
    if ((symbols < 0) | (symbols >= torch.tensor(limits, device=game.device))).any():
        raise EmcommError(f"a message's symbols must be from 0 to {max(limits) - 1}")
    return symbols.long()


class Speaker(_Network):
    """A speaker of a game whose networks are not a module of the user's."""

    def forward(self, inputs: Any, message: Any = None) -> tuple[Tensor, Tensor]:
        """From `[games, ...]` stimuli to a `[games, length]` message and its logits,
        `[games, length, words]`.

        The message is greedy in evaluation mode and sampled in training mode. Given a `message`,
        the logits are those of saying it, for imitation.
        """
        game, weights = self._game_and_weights()
        inputs = torch.as_tensor(inputs, device=game.device)
        if inputs.ndim < 2:
            raise EmcommError(f"stimuli must be [games, features], not {list(inputs.shape)}")
        seen = self._features(game, inputs)[None]
        said, logits = game.speech_for(weights, seen)
        if message is not None:
            lengths = {logits.shape[2], said.shape[1]}
            given = _as_symbols(message, game, [logits.shape[1]], lengths).T[None]
            said, logits = game.speech_for(weights, seen, given)
        elif self.training:
            for position in range(logits.shape[2]):
                said = said.clone()
                choices = torch.distributions.Categorical(logits=logits[0, :, position].T)
                said[0, position] = choices.sample()
                logits = game.speech_for(weights, seen, said)[1]
            if game.eos is not None:
                said = said.masked_fill((said == game.eos).cumsum(1) > 0, game.eos)
        return said[0].T, logits[0].permute(2, 1, 0)


class Listener(_Network):
    """A listener of a game whose networks are not a module of the user's."""

    role: Role = "listener"

    def forward(self, message: Any, candidates: Any = None) -> Tensor:
        """From a `[games, length]` message, and any `[games, candidates, ...]` stimuli, to logits:
        `[games, candidates]`, `[games, stimuli]` or `[games, attributes, values]`."""
        game, weights = self._game_and_weights()
        choices = [turn.choices for turn in game.turns[:-1]]
        lengths = {len(choices), len(choices) + (game.eos is not None)}
        symbols = _as_symbols(message, game, choices, lengths).T[None]
        nobody = torch.zeros(1, dtype=torch.int64, device=game.device)
        draws = Draws(nobody, nobody, nobody[0].float())
        if (game.deal(draws, 1).candidates is None) != (candidates is None):
            need = "needs" if candidates is None else "takes no"
            raise EmcommError(f"this game's listener {need} candidates")
        looks = None
        if candidates is not None:
            shown = torch.as_tensor(candidates, device=game.device)
            if shown.ndim < 3 or len(shown) != symbols.shape[2]:
                wanted = f"[{symbols.shape[2]}, candidates, features]"
                raise EmcommError(f"candidates must be {wanted}, not {list(shown.shape)}")
            features = self._features(game, shown.flatten(0, 1))
            looks = torch.unflatten(features, 1, shown.shape[:2]).mT[None]
        scores = game.scores_for(weights, symbols, looks)
        if scores is not None:
            return scores[0].permute(*reversed(range(scores.ndim - 1)))
        if candidates is not None:
            raise EmcommError("to choose among new candidates, the game must define `scores_for`")
        # Only the guess is known, from a game in which a newborn's words are replaced by these.
        both = {"speaker": game.architectures["speaker"].newborn(), self.role: weights}
        deal = Deal(torch.zeros_like(symbols[:, 0]))
        guess = play_moves(game, both, draws, deal, lambda turn, _, __: symbols[:, turn])
        return one_hot(guess[0], game.turns[-1].choices).float().log()


def as_module(rules: Rules, role: Role, weights: Weights) -> nn.Module:
    """The user's own module if it is the role's whole network, and otherwise one of the above."""
    architecture = rules.on("cpu").architectures[role]
    if "" in architecture.templates:
        return architecture.module(weights)
    return Speaker(rules, weights) if role == "speaker" else Listener(rules, weights)
