import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The folder of outside data sets, none of which is part of this repository."""
    if not os.environ.get("EMCOMM_TEST_DATA"):
        pytest.skip("set EMCOMM_TEST_DATA to a folder that holds the reference data")
    return Path(os.environ["EMCOMM_TEST_DATA"])
