"""The registry names modules without importing them, so nothing else checks its lines."""

import importlib
import re

import pytest

from emcomm.tasks.registry import STUDIES, TASKS
from emcomm.tasks.task import find_task
from tests.support.paths import ROOT


@pytest.mark.parametrize("name", TASKS)
def test_a_tasks_line_names_its_presets_and_studies(name):
    assert TASKS[name].sweeps == tuple(find_task(name).presets)
    assert all(importlib.import_module(STUDIES[study]).TITLE for study in TASKS[name].studies)


def test_sweeps_name_no_task():
    quoted = re.compile(rf"[\"`]({'|'.join(TASKS)})[\"`]")
    files = (ROOT / "engine/sweeps").glob("*.py")
    assert not [file.name for file in files if quoted.search(file.read_text())]
