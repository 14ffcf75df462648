import pytest

from emcomm import engine
from emcomm.analysis import analyze
from tests.support.runs import HOSTILE


@pytest.fixture(scope="session")
def isolated(tmp_path_factory):
    """Two runs, each of two communities that never meet."""
    out, society = tmp_path_factory.mktemp("runs") / HOSTILE, {"communities": 2, "mixing": 0}
    size = {"population": 10, "seeds": 2, "rounds": 400, "workers": 0, "device": "cpu"}
    engine.simulate(out=out, society=society, progress=False, **size)
    return out


@pytest.fixture(scope="session")
def analysis(isolated):
    return analyze(isolated)
