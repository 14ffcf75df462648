"""Figure 5.2.1 of the thesis, and the paper's experiments on XOR and CIFAR-10."""

import sys
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from emcomm.analysis.disentanglement.pipeline import tabulate
from emcomm.analysis.disentanglement.sections import against_no_penalty, trade_off
from emcomm.analysis.report import Plot, Section, Table
from emcomm.analysis.report.blocks import opening
from emcomm.analysis.reproductions.study import Findings, Request
from emcomm.experiment.errors import EmcommError, Interrupted
from emcomm.experiment.folder import Folder
from emcomm.experiment.runs import Run
from emcomm.experiment.wording import counted
from emcomm.tasks.disentanglement import experiment
from emcomm.tasks.disentanglement.files import holds_images
from emcomm.tasks.disentanglement.settings import FIGURE_WEIGHTS, Disentanglement, resolve

TITLE = "Disentangled activations"
IMAGE_WEIGHTS = {"lsigma": (1, 10, 30), "l1": (0.03, 0.1, 0.3), "decov": (0.1, 1, 10)}
"""The penalties have different scales, so each has its own range."""


def _comparison(weights: Mapping[str, Sequence[float]], **settings: Any) -> Disentanglement:
    penalties = [{"penalty": kind, "penalty_weight": w} for kind in weights for w in weights[kind]]
    return resolve(settings, {"compare": [{}, *penalties]}, penalties[-1])


def experiments(request: Request, device: str = "auto") -> dict[str, Disentanglement]:
    linear = dict.fromkeys(("lsigma", "l1"), FIGURE_WEIGHTS[1:])
    small = {"seeds": 3, "steps": 1000} if request.quick else {}
    planned = {
        "linear": _comparison(linear, device=device, **small),
        "xor": resolve({"experiment": "xor", "device": device}, small),
    }
    if request.data:
        if not holds_images(request.data):
            raise EmcommError(f"{request.data}: expected CIFAR-10, or an .npz of images")
        short = {"steps": 100, "warm_up": 50} if request.quick else {}
        planned["images"] = _comparison(IMAGE_WEIGHTS, data=request.data, device=device, **short)
    return planned


def train(request: Request, folder: Folder, device: str | None, progress: bool) -> None:
    for name, settings in experiments(request, device or "auto").items():
        if progress:
            print(name, file=sys.stderr)
        try:
            experiment.train(settings, folder.location_of(f"runs/{name}"), progress)
        except Interrupted:
            raise Interrupted(f"{name} is saved. To go on, repeat the command") from None


def findings(request: Request, folder: Folder) -> Findings:
    found = {
        name: tabulate(Run(folder.location_of(f"runs/{name}"))) for name in experiments(request)
    }
    linear, xor = found["linear"]["summary"], found["xor"]["summary"]
    tables = {"figure-5.2.1": linear, "xor": xor}
    figure = Plot(
        "figure-5.2.1",
        "Figure 5.2.1. A linear autoencoder's error against TdV and UD90, for λ = 0 and 8 values "
        f"from 0.001 to 1. Means of {linear.seeds[0]} random projections, with 95% intervals.",
        partial(trade_off, linear, ["tdv", "ud90"], None),
        ["mse", "tdv", "ud90"],
    )
    strongest = linear[linear.penalty.isin(["none", "lsigma"])]
    sections = [
        opening(
            f"This study trained networks with the penalties L_Σ and L1 on their code, and with "
            f"none, from {counted(linear.seeds[0], 'seed')} each. These are "
            "the linear autoencoder's results.",
            against_no_penalty(strongest),
        ),
        Section("The linear autoencoder", [figure, Table("On test examples.", linear)]),
        Section("XOR", [Table("Four logistic units, where two are enough.", xor)]),
    ]
    if "images" not in found:
        return Findings(tables, [*sections, Section("Images", ["Give --data for CIFAR-10."])])
    images, pca = found["images"]["summary"], found["images"]["pca"]
    caption = "A convolutional autoencoder's error against UD90 and CVR, beside PCA."
    blocks = (
        Plot("images", caption, partial(trade_off, images, ["ud90", "cvr"], pca)),
        Table("On test images, with pixels from 0 to 1.", images),
    )
    return Findings(tables | {"images": images, "pca": pca}, [*sections, Section("Images", blocks)])
