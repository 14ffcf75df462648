"""Brings stored settings up to date, so that a run goes on with the behaviour it began with.

When a default changes, or a new setting's differs from what earlier releases did, add the earlier
value to `earlier_defaults`.
"""

from collections.abc import Mapping
from typing import Any

Tree = dict[str, Any]
_COLOR_PRESETS_WITHOUT_SIGNAL = ("default", "human-like")


def earlier_defaults(kind: str, format_version: int, given: Mapping[str, Any]) -> Tree:
    """The defaults of a format that differ from today's, by group, to lay under the settings
    `given`. Those are nested, and need not be whole."""
    if kind != "simulation" or format_version != 1:
        return {}
    game = given.get("game") or {}
    name = game.get("name", "color") if isinstance(game, Mapping) else game
    name, preset = str(name).lower(), str(given.get("preset", "default")).lower()
    defaults: Tree = {"society": {"self_play": 0.0}}
    if name == "color" and preset in _COLOR_PRESETS_WITHOUT_SIGNAL:
        defaults["game"] = {"signal": "exact"}  # a channel did not bring its own
    if name == "guess-who":
        defaults["game"] = {"whitening": True}
    if str(given.get("trainer")).lower() == "ppo":
        defaults["ppo"] = {"compare_candidates": False}
    return defaults


def current_settings(format_version: int, stored: Tree) -> Tree:
    """A run's whole settings, as today's format states them."""
    kind = "simulation" if "society" in stored else "other"
    settings = dict(stored)
    for group, defaults in earlier_defaults(kind, format_version, stored).items():
        if isinstance(stored.get(group), dict):
            settings[group] = defaults | stored[group]
    return settings
