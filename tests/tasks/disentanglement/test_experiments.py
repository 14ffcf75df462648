"""The disentanglement experiments: their science, their folders and their commands."""

import json
import signal
import subprocess

import numpy as np
import pandas as pd
import pytest
import torch

from emcomm import analysis
from emcomm.analysis.disentanglement.pipeline import tabulate
from emcomm.experiment.devices import compute_mode
from emcomm.experiment.errors import EmcommError, Interrupted
from emcomm.experiment.runs import Run
from emcomm.populations.penalties import l_sigma
from emcomm.tasks.disentanglement import examples
from emcomm.tasks.disentanglement.experiment import train
from emcomm.tasks.disentanglement.principal_components import pca_curve
from emcomm.tasks.disentanglement.runs import Models
from emcomm.tasks.disentanglement.settings import resolve
from emcomm.tasks.disentanglement.training import Trainer
from tests.support.runs import EMCOMM


def trained(inputs=None, device="cpu", **given):
    settings = resolve(given)
    with compute_mode(1):
        trainer = Trainer(settings, inputs or {}, torch.device(device))
        trainer.advance(settings.steps)
    return trainer


def means(trainer):
    figures = trainer.measure("test")
    return pd.DataFrame(figures).groupby(np.arange(trainer.models) // trainer.settings.seeds).mean()


@pytest.fixture
def matrix(tmp_path):
    """Three factors, seen through six columns of very different scales."""
    random = np.random.default_rng(0)
    values = random.normal(size=(300, 3)) @ random.normal(size=(3, 6)) * 10.0 ** np.arange(6) + 50
    np.save(tmp_path / "matrix.npy", values)
    return tmp_path / "matrix.npy"


def test_l_sigma_finds_the_four_factors_of_the_linear_data():
    plain, l1, penalised = means(
        trained(compare=[{}, {"penalty": "l1", "penalty_weight": 0.1}])
    ).itertuples()
    assert 0.6 < plain.tdv < 0.75
    assert plain.ud90 > 7
    assert penalised.tdv >= 0.98
    assert penalised.ud90 <= 4
    assert penalised.mse < 1e-3
    assert penalised.cvr < l1.cvr


def test_xor_is_solved_with_fewer_units():
    plain, penalised = means(trained(experiment="xor", steps=1000)).itertuples()
    assert plain.accuracy == penalised.accuracy == 1
    assert penalised.live_units < 2.5 < 3.5 < plain.live_units


def test_a_stacked_model_trains_as_it_would_alone_in_plain_torch():
    start = trained(steps=0, seed=4, seeds=1, compare=[])
    layers = [torch.nn.Linear(8, 10), torch.nn.Linear(10, 8)]
    for layer, weight in zip(layers, start.stack.take(slice(1)).values(), strict=True):
        layer.load_state_dict({"weight": weight[0, :, :-1], "bias": weight[0, :, -1]})
    optimizer = torch.optim.Adam([p for layer in layers for p in layer.parameters()], 0.003)
    for step in range(30):
        x = start.batch(slice(1), step)[0].T
        optimizer.zero_grad()
        ((layers[1](layers[0](x)) - x).square().mean() + l_sigma(layers[0](x))).backward()
        optimizer.step()
    crowd = trained(steps=30, seed=3, seeds=3, compare=[{}, {"penalty": "l1", "penalty_weight": 1}])
    stacked = crowd.stack.take(slice(7, 8))["code"][0, :, :-1]
    torch.testing.assert_close(stacked, layers[0].weight.detach(), atol=1e-5, rtol=0)


def test_training_never_sees_held_out_examples(matrix):
    settings = {"data": matrix, "steps": 50}
    inputs = examples.read_inputs(resolve(settings))
    spoilt = inputs | {"values": inputs["values"].copy()}
    spoilt["values"][len(examples.splits(300)["training"]) :] = 1e9
    first, second = (trained(given, **settings).stack.weights["code"] for given in (inputs, spoilt))
    assert torch.equal(first, second)


def test_a_users_matrix_gets_codes_in_its_own_order_and_a_model_to_reuse(tmp_path, matrix):
    run = train(
        resolve(
            {"data": matrix, "seeds": 1, "factors": 3, "compare": [], "penalty_diagonal": False}
        ),
        tmp_path / "out",
        False,
    )
    (penalised,) = tabulate(run)["summary"].itertuples()
    assert run.table("metrics").tdv[0] < 0.9 < 0.99 < penalised.tdv
    assert penalised.mse < 0.01
    assert run.table("pca").mse[2] < 1e-9 < run.table("pca").mse[1]
    codes = Models(tmp_path / "out").encode(np.load(matrix))
    np.testing.assert_allclose(run.table("codes"), codes, atol=1e-5)
    with pytest.raises(EmcommError, match="shape"):
        Models(tmp_path / "out").encode(np.ones((2, 5)))


def test_an_interrupted_experiment_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    settings, advance = resolve({"steps": 100, "seeds": 2}), Trainer.advance

    def interrupting(trainer, step):
        advance(trainer, step)
        if step == 40:
            signal.raise_signal(signal.SIGINT)

    whole = train(settings, tmp_path / "whole", False)
    monkeypatch.setattr(Trainer, "advance", interrupting)
    with pytest.raises(Interrupted):
        train(settings, tmp_path / "broken", False)
    resumed = train(settings, tmp_path / "broken", False)
    for table in ("metrics", "results"):
        pd.testing.assert_frame_equal(resumed.table(table), whole.table(table))
    with pytest.raises(EmcommError, match="another units"):
        train(resolve({"steps": 100, "seeds": 2, "units": 3}), tmp_path / "broken", False)


def test_a_folder_of_a_later_format_is_refused(tmp_path):
    config = train(resolve({"steps": 0}), tmp_path, False).config
    (tmp_path / "config.json").write_text(json.dumps(config | {"format_version": 99}))
    with pytest.raises(EmcommError, match="newer emcomm"):
        Models(tmp_path)


def test_pca_gives_the_reference_errors_on_cifar10(shared_data):
    images = np.load(shared_data / "cifar10/cifar10_train3000.npz")["images"]
    pixels = torch.tensor(images).flatten(1) / 255
    errors = pca_curve(pixels[:2500], pixels[2500:], 84, 10)["mse"]
    np.testing.assert_allclose(errors[[9, 34, 83]], [0.0206, 0.0116, 0.0071], atol=1e-4)


def test_the_convolutional_autoencoder_learns_images(tmp_path):
    shades = np.random.default_rng(0).integers(0, 256, (120, 1, 2, 3), np.uint8)
    np.savez(tmp_path / "set.npz", images=shades.repeat(8, 1).repeat(6, 2), labels=np.zeros(120))
    given = {"data": tmp_path, "steps": 200, "units": 12, "channels": 8, "batch": 20, "compare": []}
    run = train(resolve(given, {"penalty_weight": 0.01}), tmp_path / "out", False)
    errors = run.table("metrics").mse
    assert run.settings["experiment"] == "images"
    assert errors.iloc[-1] < errors.iloc[0] / 5
    assert run.table("codes").drop(columns="labels").shape == (120, 12)


def test_the_reproduction_draws_figure_5_2_1(tmp_path):
    result = analysis.reproduce("disentanglement", out=tmp_path, quick=True, progress=False)
    table = result.tables["figure-5.2.1"]
    assert table.penalty.value_counts().to_dict() == {"lsigma": 8, "l1": 8, "none": 1}
    assert table.tdv[table.penalty == "lsigma"].iloc[-1] > table.tdv[0] + 0.15
    assert (tmp_path / "figures/figure-5.2.1.pdf").exists()


def test_the_command(tmp_path):
    command = [EMCOMM, "disentangle", "xor", "--steps", "300", "--out", tmp_path, "--json"]
    result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert result["ud90"] < result["compared"][0]["ud90"]
    assert len(Run(tmp_path).table("results")) == 20
    assert "logic gates" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"experiment": "lineal"}, "did you mean 'linear'"),
        ({"experiment": "images"}, "needs data"),
        ({"experiment": "xor", "data": "x.csv"}, "takes no data"),
        ({"data": "absent.npz"}, "No such file"),
        ({"penalty": "l2"}, "penalty should be"),
        ({"examples": 10**6, "dimensions": 4096, "seeds": 10**4}, "GB of memory"),
    ],
)
def test_bad_settings_are_refused(tmp_path, given, message):
    with pytest.raises(EmcommError, match=message):
        analysis.disentangle(out=tmp_path / "out", **given)
    assert not (tmp_path / "out").exists()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("experiment", ["linear", "xor", "images"])
def test_a_gpu_trains_as_the_cpu_does(tmp_path, experiment):
    given = {"experiment": experiment, "steps": 20, "seeds": 2}
    if experiment == "images":
        np.save(tmp_path / "x.npy", np.random.default_rng(0).random((120, 8, 8, 3)))
        given |= {"data": tmp_path / "x.npy"}
    cpu, gpu = (
        train(resolve(given, {"device": device}), tmp_path / device, False).table("results")
        for device in ("cpu", "cuda")
    )
    np.testing.assert_allclose(gpu[["mse", "tdv"]], cpu[["mse", "tdv"]], rtol=0.03)
