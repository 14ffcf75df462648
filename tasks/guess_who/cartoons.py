"""Draws the built-in portraits: `python -m emcomm.tasks.guess_who.cartoons` rewrites them.

The artwork is Avataaars, by Pablo Stanley (https://avataaars.com), assembled by python-avatars.
"""

import io
import itertools
from typing import Any, NamedTuple

import numpy as np
import python_avatars as avatars
import resvg_py
from PIL import Image

from emcomm.experiment.images import shrink
from emcomm.tasks.guess_who.portraits import BUILT_IN

_HAIR = {
    "black": "#1c1614",
    "brown": "#724133",
    "blond": "#e6c35c",
    "red": "#c93305",
    "grey": "#a9a9b0",
}
_SKIN = {"light": "#ffdbb4", "medium": "#d08b5b", "dark": "#6f4a35"}
_TOPS = {
    "short": avatars.HairType.SHORT_FLAT,
    "long": avatars.HairType.STRAIGHT_1,
    "hat": avatars.HatType.WINTER_HAT_2,
}
_WHISKERS = {
    "none": avatars.FacialHairType.NONE,
    "beard": avatars.FacialHairType.BEARD_MEDIUM,
    "moustache": avatars.FacialHairType.MOUSTACHE_MAGNUM,
}
_HEAD = (22, 0, 242, 220)
_BOARD, _BOARDS_TRIED = 24, 20_000


class Face(NamedTuple):
    hair: str
    top: str
    skin: str
    whiskers: str
    glasses: bool
    smiling: bool

    @property
    def is_legible(self) -> bool:
        """Whether every label can be seen: a hat hides the hair, and a moustache the mouth."""
        hides_hair = self.top == "hat" and self.whiskers == "none" and self.hair != "brown"
        return not hides_hair and not (self.whiskers == "moustache" and self.smiling)

    @property
    def attributes(self) -> dict[str, bool]:
        shows_hair = self.top != "hat" or self.whiskers != "none"
        return {
            **{f"hair_{color}": shows_hair and self.hair == color for color in _HAIR},
            **{f"skin_{tone}": self.skin == tone for tone in _SKIN},
            "long_hair": self.top == "long",
            "hat": self.top == "hat",
            "beard": self.whiskers == "beard",
            "moustache": self.whiskers == "moustache",
            "glasses": self.glasses,
            "smiling": self.smiling,
        }

    def draw(self) -> Any:
        svg = avatars.Avatar(
            top=_TOPS[self.top],
            clothing=avatars.ClothingType.COLLAR_SWEATER,  # the default is drawn at import
            hat_color="#25557c",
            hair_color=_HAIR[self.hair],
            facial_hair=_WHISKERS[self.whiskers],
            facial_hair_color=_HAIR[self.hair],
            skin_color=_SKIN[self.skin],
            accessory=avatars.AccessoryType["PRESCRIPTION_2" if self.glasses else "NONE"],
            mouth=avatars.MouthType["SMILE" if self.smiling else "SERIOUS"],
        ).render()
        png = resvg_py.svg_to_bytes(svg_string=svg, background="#ffffff", skip_system_fonts=True)
        return shrink(Image.open(io.BytesIO(bytes(png))).crop(_HEAD))


def main() -> None:
    random, either = np.random.default_rng(0), (False, True)
    everyone = itertools.starmap(
        Face, itertools.product(_HAIR, _TOPS, _SKIN, _WHISKERS, either, either)
    )
    faces = [face for face in everyone if face.is_legible]
    faces = [faces[index] for index in random.permutation(len(faces))]
    images = np.stack([face.draw() for face in faces])
    labels = np.array([list(face.attributes.values()) for face in faces], np.uint8)

    def confusion(board: Any) -> float:
        """Small if every attribute occurs, and none goes with another."""
        if labels[board].sum(0).min() < 4:
            return np.inf
        return float(np.square(np.corrcoef(labels[board].T)).sum())

    boards = (random.choice(len(faces), _BOARD, replace=False) for _ in range(_BOARDS_TRIED))
    sets: dict[str, Any] = {"board": min(boards, key=confusion), "pool": slice(None)}
    for name, chosen in sets.items():
        names = list(faces[0].attributes)
        np.savez_compressed(
            BUILT_IN[name], images=images[chosen], attributes=labels[chosen], attribute_names=names
        )


if __name__ == "__main__":
    main()
