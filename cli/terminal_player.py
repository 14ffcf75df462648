"""The person's side of `emcomm play`."""

import secrets
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from rich.color import Color
from rich.columns import Columns
from rich.console import Console
from rich.style import Style
from rich.text import Text

from emcomm.engine.dialogue import Opponent
from emcomm.populations import messages
from emcomm.populations.game import Deal, Role
from emcomm.tasks.color import chips
from emcomm.tasks.color.terminal import draw_map

_SWATCH = 8


def _picture(pixels: Any, caption: str) -> Text:
    """Two rows of pixels to a line of half blocks."""
    if len(pixels) == 1:
        pixels = np.broadcast_to(pixels, (_SWATCH // 2, _SWATCH, 3))
    text = Text(no_wrap=True)
    for upper, lower in zip(pixels[::2], pixels[1::2], strict=False):
        for above, below in zip(upper, lower, strict=True):
            text.append("▀", Style(color=Color.from_rgb(*above), bgcolor=Color.from_rgb(*below)))
        text.append("\n")
    return text.append(caption)


class TerminalPlayer:
    def __init__(self, opponent: Opponent, speaks: bool, on_stderr: bool) -> None:
        self._opponent, self._game = opponent, opponent.game
        self._role: Role = "speaker" if speaks else "listener"
        self._console = Console(stderr=on_stderr, markup=False, highlight=False, emoji=False)
        self._has_candidates = False

    def _messages(self, stimuli: Sequence[int]) -> messages.Messages:
        """The agent's own message for each."""
        said = self._game.messages(self._opponent.weights["speaker"], torch.tensor(stimuli))
        return messages.cut(said[0].T.numpy(force=True), self._game.eos)

    def _show(self, stimuli: Sequence[int], labels: Sequence[str]) -> None:
        """With the agent's own word for each, or nobody could learn the language in a few games."""
        pictures, cards = self._game.pictures, []
        for stimulus, label in zip(stimuli, labels, strict=True):
            if stimulus == len(self._game.stimuli):
                cards.append(Text(f"{label} (none of them)"))
                continue
            name = "".join(filter(str.isprintable, self._game.stimuli[stimulus]))
            (word,) = messages.to_texts(self._messages([stimulus])).to_pylist()
            caption = f"{label} ({name})\nits word: {word}"
            cards.append(
                Text(caption) if pictures is None else _picture(pictures[stimulus], caption)
            )
        self._console.print(Columns(cards, padding=(1, 2)))

    def see(self, deal: Deal) -> None:
        self._has_candidates = deal.candidates is not None
        if self._role == "speaker":
            self._show([int(deal.stimulus)], ["target"])
        elif deal.candidates is not None:
            shown = deal.candidates.ravel().tolist()
            self._show(shown, [f"candidate {place}" for place in range(len(shown))])

    def _verb(self, turn: int) -> str:
        turns = self._game.turns
        if turns[0].role == "speaker":
            return "say"
        return "ask" if turns[turn].role == "listener" else "answer"

    def hear(self, turn: int, move: int) -> None:
        self._console.print(f"The agent {self._verb(turn)}s {move}.")

    def move(self, turn: int) -> int:
        game, is_guess = self._game, turn == len(self._game.turns) - 1
        choices = list(map(str, range(game.turns[turn].choices)))
        if is_guess and not self._has_candidates:
            choices = list(game.stimuli)
        known = {choice.casefold(): place for place, choice in enumerate(choices)}
        prompt = (
            f"You {'guess' if is_guess else self._verb(turn)} ({choices[0]} to {choices[-1]}): "
        )
        while True:
            self._console.print(prompt, end="")
            if not (line := sys.stdin.readline()):
                raise EOFError
            if (move := known.get(line.strip().casefold())) is not None:
                return move
            self._console.print("That is not one of the choices.")

    def _introduce(self) -> None:
        game, console = self._game, self._console
        console.print(f"You are the {self._role}. Ctrl-D ends the game.")
        if tuple(game.stimuli) == chips.CELLS:
            console.print("The agent's word for each chip:")
            words = self._messages(range(len(game.stimuli)))[:, 0]
            console.print(draw_map(words, chips.srgb(), console.width, numbered=True), crop=False)
        elif game.eos is not None:
            console.print(f"A message is said a symbol at a time, and {game.eos} ends it.")
        elif game.turns[0].role == "listener":
            console.print("A word is the agent's answers to the opening questions 0, 1 and so on.")

    def play(self, games: int, seed: int | None) -> list[float]:
        self._introduce()
        first, rewards = secrets.randbits(60) if seed is None else seed, []
        with suppress(EOFError):
            for number in range(games):
                self._console.rule(f"Game {number + 1} of {games}")
                target, guess, reward = self._opponent.play(self, self._role, first + number)
                self._show([target, guess], ["target", "guess"])
                self._console.print(f"Reward {reward:.2f}")
                rewards.append(reward)
        self._console.print()
        return rewards
