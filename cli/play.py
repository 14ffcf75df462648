"""`emcomm play`."""

from typing import Annotated

from typer import Argument, Option

from emcomm.cli.options import AllowImport
from emcomm.cli.output import AsJson, print_json
from emcomm.experiment.errors import EmcommError, suggestion

_ROLES = {"speaker": "speaker", "answerer": "speaker", "listener": "listener", "asker": "listener"}


def play(
    folder: Annotated[str, Argument(metavar="RUN", help="A run folder.")],
    role: Annotated[
        str, Option(metavar="speaker|listener", help="Yours. In Guess Who the speaker answers.")
    ] = "listener",
    games: Annotated[int, Option(min=1, metavar="N", help="How many to play.")] = 5,
    seat: Annotated[int, Option(metavar="N", help="Which agent to play with.")] = 0,
    run: Annotated[int, Option(metavar="N", help="Which of the folder's runs it is in.")] = 0,
    seed: Annotated[
        int | None, Option(min=0, max=2**62, metavar="S", help="Repeats the same games.")
    ] = None,
    allow_import: AllowImport = None,
    as_json: AsJson = False,
) -> None:
    """Play with a trained agent, in the terminal."""
    if role.lower() not in _ROLES:
        raise EmcommError(f"unknown role {role!r}; {suggestion(role, _ROLES)}")
    from emcomm.cli.terminal_player import TerminalPlayer
    from emcomm.engine.dialogue import Opponent

    opponent = Opponent(folder, seat, run, allow_import or ())
    player = TerminalPlayer(opponent, _ROLES[role.lower()] == "speaker", as_json)
    rewards = player.play(games, seed)
    mean = sum(rewards) / len(rewards) if rewards else None
    if as_json:
        print_json({"games": len(rewards), "rewards": rewards, "reward": mean})
    elif rewards:
        print(f"Mean reward {mean:.2f} in {len(rewards)} game{'s' * (len(rewards) > 1)}.")
