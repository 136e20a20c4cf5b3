from contextlib import chdir

import numpy as np
import pytest

from cirl.cli import main
from cirl.errors import CirlError
from cirl.output import REPORT_FILES, write_file, write_files


def test_no_file_is_replaced_unless_all_can_be(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(CirlError, match="b: cannot be written"):
        write_files({tmp_path / "a": "new", tmp_path / "a/b": "new"})
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_private_file_stays_private(tmp_path):
    (file := tmp_path / "a").touch(0o600)
    write_file(file, "new")
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """One file of each kind, in a folder with the recordings that they came from."""
    folder, rng = tmp_path_factory.mktemp("outputs"), np.random.default_rng(0)
    for take in range(12):
        (folder / f"data/{take % 2}").mkdir(parents=True, exist_ok=True)
        values = 20 + np.outer(np.arange(8), [take % 2, 1]) + rng.normal(0, 0.1, (8, 2))
        np.savetxt(folder / f"data/{take % 2}/{take}.csv", values, delimiter=",", header="mq2,mq3", comments="")
    (folder / "typed.toml").write_text("[data]\nbaseline = 2\n")
    (folder / "photo.png").write_bytes(b"\x89PNG\r\n")
    with chdir(folder):
        for command, own in WRITERS.items():
            assert main([*command.split(), own]) == 0
    return folder


WRITERS = {
    "train data --out": "nose.cirl",
    "adapt nose.cirl data --out": "adapted.cirl",
    "predict nose.cirl data --out": "answers.csv",
    "export nose.cirl --onnx": "nose.onnx",
    "inspect data --save": "saved.toml",
    "inspect data --plot": "traces.png",
}


@pytest.mark.parametrize("command", WRITERS)
def test_a_command_replaces_only_its_own_kind_of_file(command, written, monkeypatch):
    monkeypatch.chdir(written)
    assert main([*command.split(), WRITERS[command]]) == 0
    others = {*WRITERS.values(), "data/0/0.csv", "typed.toml", "photo.png"} - {WRITERS[command]}
    for other in others - ({"adapted.cirl"} if command.startswith("train") else set()):
        before = (written / other).read_bytes()
        assert main([*command.split(), other]) == 2
        assert (written / other).read_bytes() == before


def test_a_forgotten_output_name_costs_no_recording(written, capsys):
    files = sorted(map(str, written.glob("data/*/*.csv")))
    assert main(["train", "--out", *files]) == main(["predict", str(written / "nose.cirl"), "--out", *files]) == 2
    assert capsys.readouterr().err.count("would destroy it") == 2


def test_a_report_replaces_only_an_earlier_report(written, tmp_path):
    command = ["evaluate", str(written / "data"), "--folds", "2", "--jobs", "1", "--out", str(tmp_path)]
    assert main(command) == 0
    for name, kind in REPORT_FILES.items():
        ours = (tmp_path / name).read_bytes()
        assert kind.matches(ours)
        (tmp_path / name).write_bytes((written / "answers.csv").read_bytes())
        assert main(command) == 2
        (tmp_path / name).write_bytes(ours)
