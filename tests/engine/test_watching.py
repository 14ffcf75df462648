"""Callbacks, and the trackers, all offline."""

import json
import struct
import sys

import pytest

from emcomm import engine
from emcomm.engine.sweeps import run_sweep
from emcomm.engine.watching import trackers
from emcomm.experiment.errors import EmcommError

FIRST_WORD = "callbacks=tests.support.callbacks:FirstWord"


def test_a_function_sees_every_logged_row_and_adds_to_it(tmp_path):
    seen = []

    def watch(metrics):
        seen.append(metrics)
        return metrics | {"error": 1 - metrics["reward"]}

    result = engine.simulate(
        out=tmp_path, population=2, seeds=2, rounds=20, workers=0, progress=watch
    )
    logged = result.table("metrics")
    assert [(row["round"], row["run"]) for row in seen] == [
        (r, n) for r in (0, 10, 20) for n in (0, 1)
    ]
    assert logged.error.tolist() == (1 - logged.reward).tolist()
    assert result.summary["error"] == pytest.approx(1 - result.summary["reward"])
    assert "<td>error</td>" in result._repr_html_()
    with pytest.raises(EmcommError, match="training has gone on"):
        seen[0].agent(0)


@pytest.mark.parametrize(
    ("added", "message"),
    [({"reward": 2}, "may not replace"), ({"note": "good"}, "must be a number")],
)
def test_what_a_callback_may_not_add(tmp_path, added, message):
    with pytest.raises(EmcommError, match=message):
        engine.simulate(out=tmp_path, population=1, workers=0, progress=lambda metrics: added)


def test_a_named_callback_has_the_rounds_agents_and_goes_on_after_resuming(simulate):
    half = simulate(FIRST_WORD, "society.lifespan=8", seeds=2, rounds=10)
    result = engine.resume(half.folder.location, rounds=20, progress=False)
    words = result.table("lexicon", stimulus="C1").groupby(["round", "run"]).word.last()
    assert result.table("metrics").first_word.tolist() == words.tolist()
    with pytest.raises(EmcommError, match="not a subclass"):
        simulate("callbacks=os:system")


def test_a_sweep_starts_from_a_run_and_ranks_by_a_callbacks_metric(simulate, tmp_path):
    source = simulate(seeds=2, population=2)
    settings = {"population": 2, "rounds": 0, "init.run": source.folder.location}
    settings["callbacks"] = FIRST_WORD.partition("=")[2]
    plan = {"task": "simulate", "metric": "first_word", "seeds": 2, "settings": settings}
    plan["space"] = {"game.batch": [8]}
    sweep = run_sweep(plan, out=tmp_path / "sweep", workers=0, progress=False)
    words = source.table("lexicon", stimulus="C1", round=20, agent=1).word
    assert sweep.table("trials").first_word.item() == words.mean()

    config = sweep.folder.read_json("config.json")
    config["settings"] |= {"callbacks": ["wandb"], "workers": None}
    sweep.folder.write_json("config.json", config)
    with pytest.raises(EmcommError, match="wandb, which a folder cannot choose"):
        run_sweep(tmp_path / "sweep", progress=False)


def events(path):
    from tensorboardX.proto.event_pb2 import Event

    data, start = path.read_bytes(), 0
    while start < len(data):
        (size,) = struct.unpack_from("<Q", data, start)
        yield Event.FromString(data[start + 12 : start + 12 + size])
        start += size + 16


def test_tensorboard_gets_each_round_once(simulate, tmp_path):
    half = simulate("tensorboard=true", seeds=2, rounds=10)
    logged = engine.resume(half.folder.location, rounds=20, progress=False).table("metrics")
    files = sorted(tmp_path.glob("*/tensorboard/*"))
    found = [
        (v.tag, e.step, v.simple_value) for f in files for e in events(f) for v in e.summary.value
    ]
    for tag, rows in {"reward": logged, "seed_1/reward": logged[logged.run == 1]}.items():
        steps, values = zip(*(point[1:] for point in found if point[0] == tag), strict=True)
        assert steps == (0, 10, 20)
        assert values == pytest.approx(rows.groupby("round").reward.mean().tolist())


def test_mlflow_keeps_one_run_through_resuming(simulate, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    mlflow = pytest.importorskip("mlflow")
    half = simulate("mlflow=colors", rounds=10)
    result = engine.resume(half.folder.location, rounds=20, track=True, progress=False)
    client = mlflow.MlflowClient()
    (run,) = client.search_runs([client.get_experiment_by_name("colors").experiment_id])
    assert (run.info.status, run.data.params["population"]) == ("FINISHED", "6")
    history = {m.step: m.value for m in client.get_metric_history(run.info.run_id, "reward")}
    assert history == result.table("metrics").set_index("round").reward.to_dict()


def test_weights_and_biases_gets_the_metrics_offline(simulate, tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    for name in ("DIR", "CACHE_DIR", "CONFIG_DIR", "DATA_DIR"):
        monkeypatch.setenv(f"WANDB_{name}", str(tmp_path))
    wandb = pytest.importorskip("wandb")
    try:
        result = simulate("wandb=colors")
    finally:
        wandb.teardown()
    (log,) = tmp_path.glob("wandb/offline-run-*/*.wandb")
    assert b"colors" in log.read_bytes()
    assert all(str(r)[:8].encode() in log.read_bytes() for r in result.table("metrics").reward)


def test_a_folder_alone_sends_nothing(simulate, tmp_path, monkeypatch, caplog):
    for library in ("wandb", "mlflow"):
        monkeypatch.setitem(sys.modules, library, None)  # so that importing it fails
    folder = simulate(rounds=10).folder
    config = folder.read_json("config.json")
    config["settings"] |= {"wandb": "theirs", "mlflow": "theirs"}
    (tmp_path / "run0/config.json").write_text(json.dumps(config))
    engine.resume(folder.location, rounds=20, progress=False)
    assert "nothing is sent to wandb unless you add --track" in caplog.text
    simulate(config=tmp_path / "run0/config.json")
    with pytest.raises(EmcommError, match=r"pip install '\.\[wandb\]'"):
        engine.resume(folder.location, rounds=30, track=True, progress=False)


def test_a_tracker_that_fails_does_not_end_the_training(simulate, monkeypatch, caplog):
    monkeypatch.setattr(trackers.TensorBoard, "log", lambda *_: 1 / 0)
    assert simulate("tensorboard=true").summary["rounds"] == 20
    assert caplog.text.count("tensorboard failed") == 1
