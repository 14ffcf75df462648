"""Servers and namespaces for the tests of clusters."""

import os
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from pyarrow import fs

from tests.support.paths import ROOT

CLUSTERS = ROOT / "clusters"
PATH = f"{Path(sys.executable).parent}:{os.environ['PATH']}"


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
