import pandas as pd
import pytest

from emcomm.engine.sweeps import run_sweep


@pytest.fixture
def diary(tmp_path):
    (tmp_path / "diary").touch()
    return tmp_path / "diary"


@pytest.fixture
def toy(tmp_path, diary):
    """Sweeps the toy task into one folder, and returns `trials`."""

    def run(space, out="out", fixed=(), **options):
        source = {
            "task": "tests.support.toy_task:Toy",
            "settings": {"diary": str(diary), **dict(fixed)},
        }
        run_sweep(source, space=space, out=tmp_path / out, workers=0, progress=False, **options)
        return pd.read_parquet(tmp_path / out / "trials")

    return run
