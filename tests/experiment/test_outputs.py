"""A command replaces only its own earlier output."""

import base64
import os
import shutil
import subprocess

import pyarrow as pa
import pytest

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Folder
from emcomm.experiment.outputs import output_files
from emcomm.experiment.report_folder import ReportFolder
from emcomm.experiment.tables import write_table
from tests.support.command_line import printed, refusal
from tests.support.paths import FORMATS
from tests.support.runs import contents


def write(path, text, command="one", **options):
    with output_files(command, [path], **options):
        Folder(path.parent).write(path.name, text.encode())


def report(folder, *figures, command="analyze", force=False):
    with ReportFolder(folder, command, force).replacing() as draft:
        draft.write("report.html", str(figures).encode())
        for name in figures:
            draft.write(f"figures/{name}", name.encode())


def test_a_file_is_replaced_only_by_the_command_that_wrote_it_and_while_unedited(tmp_path):
    write(out := tmp_path / "out", "first")
    write(out, "second")
    with pytest.raises(EmcommError, match="--force"):
        write(out, "third", command="other")
    out.write_text("edited")
    with pytest.raises(EmcommError, match="--force"):
        write(out, "third")
    assert out.read_text() == "edited"
    write(out, "forced", force=True)
    assert contents(tmp_path) == {"out": b"forced"}


def test_a_failed_command_does_not_adopt_the_file_that_it_was_to_replace(tmp_path):
    (out := tmp_path / "out").write_text("mine")
    with pytest.raises(ZeroDivisionError), output_files("one", [out], force=True):
        raise ZeroDivisionError
    with pytest.raises(EmcommError, match="--force"):
        write(out, "theirs")


def test_force_replaces_no_input_and_spoils_no_table(tmp_path):
    (data := tmp_path / "data").write_text("mine")
    (link := tmp_path / "link").symlink_to(data)
    with pytest.raises(EmcommError, match="also an input"):
        write(data, "theirs", inputs=[link], force=True)
    run = shutil.copytree(FORMATS / "run-1-color", tmp_path / "run")
    with pytest.raises(EmcommError, match="inside a run's table"):
        write(run / "metrics/key", "theirs", force=True)


def test_predictions_spare_other_files_unless_forced(tmp_path):
    run = shutil.copytree(FORMATS / "run-1-color", tmp_path / "run")
    command = "wsd", "predict", FORMATS / "wsd-1-collocations", "--sentence", "the [bank] lent"
    before = contents(run)
    assert "--force" in refusal(*command, "--out", run / "config.json")
    assert contents(run) == before
    (key := tmp_path / "key").write_text("mine")
    printed(*command, "--out", key, "--force")
    printed(*command, "--out", key)
    assert key.read_text().startswith("bank")


def test_a_new_report_removes_the_old_ones_figures_and_leaves_the_users(tmp_path):
    report(tmp_path, "kept.png", "stale.png", "edited.png")
    (tmp_path / "figures/mine.png").write_text("mine")
    (tmp_path / "figures/edited.png").write_text("edited")
    report(tmp_path, "kept.png")
    assert Folder(tmp_path).names("figures") == ["edited.png", "kept.png", "mine.png"]
    before = contents(tmp_path)
    with pytest.raises(EmcommError, match=r"mine\.png is not an earlier output"):
        report(tmp_path, "new.png", "mine.png")
    with pytest.raises(EmcommError, match=r"report\.html is not an earlier output"):
        report(tmp_path, command="sweep")
    assert contents(tmp_path) == before
    report(tmp_path, "mine.png", force=True)
    assert (tmp_path / "figures/mine.png").read_text() == "mine.png"


def test_a_report_that_was_cut_off_is_still_ours(tmp_path, monkeypatch):
    report(tmp_path, "old.png")
    write = Folder.write

    def failing(folder, name, data):
        if folder.root == str(tmp_path) and name == "report.html":
            raise OSError
        write(folder, name, data)

    with monkeypatch.context() as patch:
        patch.setattr(Folder, "write", failing)
        with pytest.raises(OSError):  # noqa: PT011
            report(tmp_path, "half.png")
    report(tmp_path, "new.png")
    assert Folder(tmp_path).names("figures") == ["new.png"]


def test_a_report_from_before_manifests_is_ours(tmp_path):
    folder = Folder(tmp_path)
    page = "<title>1 run · emcomm</title>".encode() + base64.b64encode(b"a picture")
    folder.write("report.html", page)
    for name in ("old.png", "old.pdf"):
        folder.write(f"figures/{name}", b"a picture")
    folder.write("figures/mine.png", b"another picture")
    write_table(folder, "tables/runs.parquet", pa.table({"run": [0]}))
    folder.write("tables/runs.csv", b"run\n0\n")
    report(tmp_path, "new.png")
    assert folder.names("figures") + folder.names("tables") == ["mine.png", "new.png"]


def test_analyze_spares_the_users_own_page(tmp_path):
    (tmp_path / "report.html").write_text("my paper")
    assert "--force" in refusal("analyze", FORMATS / "run-1-color", "--out", tmp_path)
    assert contents(tmp_path) == {"report.html": b"my paper"}


def test_only_dead_processes_drafts_are_removed(tmp_path):
    with subprocess.Popen(["true"]) as ended:
        pass
    dead = [f".draft-{ended.pid}", f"metrics/.draft-{ended.pid}"]
    alive = [f".draft-{os.getppid()}", f".draft-{ended.pid}-another-machine"]
    for name in (*dead, *alive):
        Folder(tmp_path).write(name, b"half")
    with Folder(tmp_path).locked():
        assert sorted(contents(tmp_path)) == sorted(alive)
