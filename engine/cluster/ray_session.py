"""Joins a Ray cluster, or starts a private one that listens on loopback and contacts nothing."""

import copyreg
import importlib
import logging
import os
import secrets
import site
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Any

import ray
import torch
from ray import cloudpickle
from ray._private import ray_constants
from ray._private import worker as ray_worker
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]
from ray.exceptions import AuthenticationError

from emcomm.engine.cluster import cleanup
from emcomm.experiment import machine
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.interruption import deferred_interrupt, shielding_children
from emcomm.experiment.runs import INPUTS

_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "configure_logging": False}
_LEAST_STORE_BYTES, _MOST_STORE_BYTES = 80 << 20, 8 << 30  # what does not fit goes to disk
_LONGEST_SCRATCH_PARENT = 24  # Ray's sockets lie below it, and their paths must fit in 107 bytes


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    earlier = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in earlier.items():
            os.environ.pop(name, None)
            if value is not None:
                os.environ[name] = value


def _is_in_foreign_run() -> bool:
    """Whether the working folder is a run's, and the user has named no code in it."""
    here = Path.cwd()
    is_in_run = any((folder / INPUTS).exists() for folder in (here, *here.parents))
    return is_in_run and str(here) not in sys.path


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Hold back stop signals while Ray starts or ends. The processes it starts never get any."""
    # Ray sets handlers of its own. The inner block puts ours back before a held signal arrives.
    with deferred_interrupt(), shielding_children(), deferred_interrupt():
        yield


def _init(address: str, **options: Any) -> None:
    # Ray has its workers import from the working folder before any other.
    place = chdir("/") if _is_in_foreign_run() else nullcontext()
    with _undisturbed(), place:
        try:
            ray.init(address, **options, **_QUIET)
        except SystemExit:  # how Ray's handler answers SIGTERM
            raise KeyboardInterrupt from None


def _shut_down() -> None:
    """Ray would send each of its processes SIGTERM, which they never get, and wait a second."""
    with _undisturbed():
        node, ray_worker._global_node = ray_worker._global_node, None
        ray.shutdown()
        if node:
            node.kill_all_processes(check_alive=False, allow_graceful=False)


@contextmanager
def _leaving_no_trace() -> Iterator[None]:
    """Keep Ray's messages off standard output, and disconnect in the end."""
    logging.getLogger("ray").setLevel(logging.ERROR)
    try:
        # Calls that were queued behind a failure fail too, and would each print a traceback.
        with redirect_stdout(sys.stderr), environment({"RAY_IGNORE_UNHANDLED_ERRORS": "1"}):
            yield
    finally:
        _shut_down()


@contextmanager
def _scratch_folder() -> Iterator[str]:
    """A folder that is removed, with the Ray that uses it, however this process ends."""
    parent = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    fits = len(parent) <= _LONGEST_SCRATCH_PARENT
    scratch = tempfile.mkdtemp(prefix="emcomm", dir=parent if fits else "/tmp")
    command = [sys.executable, "-P", cleanup.__file__, scratch]
    with shielding_children():
        cleaner = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
    with cleaner:
        yield scratch


def _object_store_bytes() -> int:
    """Every process maps all of it. Ray's own choice, a third of the machine, ignores limits."""
    return min(max(machine.free_memory() // 8, _LEAST_STORE_BYTES), _MOST_STORE_BYTES)


@contextmanager
def private_ray(cpus: int, gpus: int) -> Iterator[None]:
    confinement = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # binds to loopback, on Linux too
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        # Workers wait for each other, so whatever interrupts one of them holds up all.
        "RAY_worker_niceness": "0",
        "RAY_enable_metrics_collection": "0",
        "RAY_task_events_report_interval_ms": "0",
        "SPT_NOENV": "1",  # or renaming a process wipes the variable that `cleanup` looks for
    }
    was_open = ray_constants.ENABLE_RAY_CLUSTER
    with _scratch_folder() as scratch, environment(confinement):
        # The head asks the cloud metadata addresses who it is, unless its home holds this file.
        Path(scratch, "ray_bootstrap_config.yaml").write_text("{}")
        home = {"HOME": scratch, "RAY_TMPDIR": scratch, "PYTHONUSERBASE": site.getuserbase()}
        ray_constants.ENABLE_RAY_CLUSTER = False  # the variable was read when Ray was imported
        AuthenticationTokenLoader.instance().reset_cache()
        try:
            with _leaving_no_trace():
                with environment(home):
                    _init(
                        "local",
                        num_cpus=cpus,
                        num_gpus=gpus,
                        object_store_memory=_object_store_bytes(),
                        include_dashboard=False,
                    )
                yield
        finally:
            ray_constants.ENABLE_RAY_CLUSTER = was_open
            AuthenticationTokenLoader.instance().reset_cache()


def _require_reachable(address: str) -> None:
    """Ray would keep trying for minutes."""
    host, _, port = address.rpartition("://")[2].rpartition(":")
    if not (host and port.isdigit()):
        raise EmcommError(f"the Ray address {address!r} should be HOST:PORT or auto")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except (OSError, OverflowError) as error:
        raise EmcommError(f"cannot reach Ray at {address}: {error}") from None


def send_along(kind: type) -> None:
    """Have a user's class travel with its module's code, since other nodes may lack the file."""
    if not kind.__module__.startswith("emcomm."):
        cloudpickle.register_pickle_by_value(sys.modules[kind.__module__])
        # Code that names both `torch` and `ops` is taken to need `torch.ops`, which cannot pickle.
        by_name: Any = importlib.import_module, ("torch.ops",)
        copyreg.pickle(type(torch.ops), lambda _: by_name)


@contextmanager
def joined_ray(address: str) -> Iterator[None]:
    """A Ray that the caller has already started is used as it is, and left running."""
    if ray.is_initialized():
        yield
        return
    if address != "auto":
        _require_reachable(address)
    with _leaving_no_trace():
        try:
            _init(address)
        except (ConnectionError, AuthenticationError, RuntimeError, ValueError) as error:
            raise EmcommError(
                f"cannot join Ray at {address}: {' '.join(str(error).split())}"
            ) from None
        yield
