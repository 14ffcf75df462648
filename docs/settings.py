"""Writes settings.md from the settings' own documentation: `python docs/settings.py`."""

from pathlib import Path

from emcomm.engine.games import BUILT_IN
from emcomm.engine.settings import resolve
from emcomm.experiment.settings import describe

INTRODUCTION = """# Settings

Each setting of `emcomm simulate` comes from the first of: a flag, `--set KEY=VALUE`, the TOML or
YAML file in `--config`, the preset, and its default. `--config` also takes a run's `config.json`.
`emcomm settings --game NAME --preset NAME` prints the values of any preset.

```toml
preset = "paper1"
population = 50

[game]
words = 15

[society]
topology = "ring"
```

A settings file may be 1 MB and 16 levels deep. Paths in it are relative to the working folder.
The tables show the values in each game's default preset.
"""


def page() -> str:
    rows = {game: list(describe(resolve({"game": game})[0])) for game in BUILT_IN}
    common = [row for row in rows["color"] if not row[0].startswith("game.")]
    sections = {"Any game (values for color)": common}
    for game, own in rows.items():
        sections[f"`--game {game}`"] = [row for row in own if row not in common]
    text = INTRODUCTION
    for title, settings in sections.items():
        text += f"\n## {title}\n\n| setting | value | meaning |\n| --- | --- | --- |\n"
        text += "".join(
            f"| `{name}` | `{value}` | {meaning} |\n" for name, value, meaning in settings
        )
    return text


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page())
