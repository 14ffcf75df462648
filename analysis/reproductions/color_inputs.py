"""The files that the color studies take."""

from emcomm.analysis.reproductions.study import Request
from emcomm.tasks.color.naming import read_naming
from emcomm.tasks.color.priors import read_prior


def check(request: Request) -> None:
    if request.data:
        read_naming(request.data)
    if request.prior:
        read_prior(request.prior)
