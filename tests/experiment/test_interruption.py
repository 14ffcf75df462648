"""A request to stop is put off, but never lost."""

import signal
import time
from contextlib import suppress

import pytest

from emcomm.analysis.reproductions.study import Condition, train
from emcomm.engine.training.driver import Driver
from emcomm.experiment.errors import Interrupted
from emcomm.experiment.interruption import STOP_SIGNALS, deferred_interrupt, stoppable


def signalled(*numbers, pause=0.0):
    """Whether the block ran to its end. It must stop in any case."""
    reached = False
    try:
        with deferred_interrupt():
            for number in numbers:
                signal.raise_signal(number)
                time.sleep(pause)
            reached = True
    except KeyboardInterrupt:
        return reached
    raise AssertionError("the signal was swallowed")


@pytest.mark.parametrize("number", STOP_SIGNALS)
def test_a_signal_and_its_echo_stop_the_job_after_it_has_saved(number):
    handler = signal.getsignal(number)
    assert signalled(number, number)
    assert signal.getsignal(number) == handler


def test_a_second_ctrl_c_stops_it_at_once():
    assert not signalled(signal.SIGINT, signal.SIGINT, pause=0.6)


def test_a_request_that_a_library_swallowed_still_counts():
    with stoppable():
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGTERM)
        assert signalled()


def test_nohup_is_respected():
    handler = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with deferred_interrupt() as requested:
            signal.raise_signal(signal.SIGHUP)
        assert not requested.is_set()
    finally:
        signal.signal(signal.SIGHUP, handler)


def test_ctrl_c_as_one_condition_ends_stops_the_study(tmp_path, monkeypatch):
    export = Driver.export

    def interrupted(driver):
        signal.raise_signal(signal.SIGINT)
        return export(driver)

    monkeypatch.setattr(Driver, "export", interrupted)
    settings = {"population": 2, "seeds": 1, "rounds": 1}
    conditions = [Condition(name, settings) for name in ("first", "second")]
    with pytest.raises(Interrupted, match="first is saved"):
        train(conditions, tmp_path, workers=0, device="cpu", progress=False)
    assert (tmp_path / "runs/first/checkpoint/manifest.json").exists()
    assert not (tmp_path / "runs/second").exists()
