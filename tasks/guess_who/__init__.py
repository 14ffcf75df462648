"""Guess Who (Paper III). The listener asks questions; the speaker answers them about a portrait."""
