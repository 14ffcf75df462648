"""Servers and namespaces for the tests of clusters."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest
from pyarrow import fs

from tests.support.paths import ROOT
from tests.support.runs import can_unshare

CLUSTERS = ROOT / "clusters"
PATH = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
OWN_PROCESSES = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
"""Runs a command that sees no other process, and whose children all end with it."""


def run_checks_inside(wrapper, file, folder, **variables):
    """Run a file of checks with pytest, inside a command that makes namespaces."""
    if not (shutil.which("ip") and can_unshare()):
        pytest.skip("needs iproute2 and the right to make namespaces")
    checks = [sys.executable, "-m", "pytest", "-qx", "--durations=9", "-p", "no:cacheprovider"]
    checks += ["--basetemp", folder / "checks", ROOT / "tests/clusters" / file]
    # At Ray's own low priority, workers would starve beside the other tests.
    environment = os.environ | {"PATH": PATH, "RAY_worker_niceness": "0"} | variables
    done = subprocess.run([*wrapper, *checks], cwd=folder, env=environment, timeout=600)
    assert done.returncode == 0


@contextmanager
def s3_options():
    """Runs an S3 server on loopback with the bucket `runs`. Yields a URI's options for it."""
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    try:
        _, port = server.get_host_and_port()
        options = f"region=us-east-1&scheme=http&endpoint_override=127.0.0.1:{port}"
        with mock.patch.dict(os.environ, AWS_EC2_METADATA_DISABLED="true"):
            uri = f"s3://key:secret@runs?{options}&allow_bucket_creation=true"
            fs.FileSystem.from_uri(uri)[0].create_dir("runs")
            yield options
    finally:
        server.stop()
