import itertools
import os
from pathlib import Path

import pytest

from tests.support.tiny_encoder import tiny_encoder  # noqa: F401


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared_data():
    """The folder of outside data sets, none of which is part of this repository."""
    if not os.environ.get("EMCOMM_TEST_DATA"):
        pytest.skip("set EMCOMM_TEST_DATA to a folder that holds the reference data")
    return Path(os.environ["EMCOMM_TEST_DATA"])


@pytest.fixture
def simulate(tmp_path):
    """`emcomm.engine.simulate`, quiet, small, on the CPU and without Ray unless told otherwise."""
    from emcomm import engine

    numbers = itertools.count()

    def run(*assignments, **settings):
        out = tmp_path / f"run{next(numbers)}"
        small = {"population": 6, "rounds": 20, "workers": 0, "device": "cpu", "out": out}
        return engine.simulate(set=assignments, progress=False, **small | settings)

    return run
