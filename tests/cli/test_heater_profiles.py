"""A board whose sensors run two heater profiles, through every command."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import cirl
from cirl.cli import main
from cirl.deploy.live import Watcher
from cirl.errors import CirlError
from cirl.workflow import answer, read_for

NAMES = {1001: "tea", 1002: "rum"}


@pytest.fixture(scope="module")
def folder(board, tmp_path_factory):
    folder = tmp_path_factory.mktemp("board")
    for day in range(3):
        board.write(folder / "data", board.rows([1001, 1002], seed=day), NAMES, f"day{day}")
    board.write(folder / "new", board.rows([1002, 1001], seed=9), NAMES, "new")
    assert main(["train", str(folder / "data"), "--out", str(folder / "nose.cirl")]) == 0
    return folder


@pytest.fixture
def run(folder, capsys, monkeypatch):
    monkeypatch.chdir(folder)
    return lambda command: (main(command.split()), *capsys.readouterr())


def predicted(run, options=""):
    return pd.read_csv(io.StringIO(run(f"predict nose.cirl new {options}")[1]))


def test_each_scan_is_answered_by_its_profiles_model(run):
    table = predicted(run)
    assert (len(table), set(table["heater"])) == (48, {"long", "short"})
    assert (table[["p_rum", "p_tea"]].idxmax(axis=1).str[2:] == table["label"]).all()


def test_the_sensors_answer_together(run):
    table = predicted(run, "--together")
    assert table["prediction"].tolist() == ["rum"] * 6 + ["tea"] * 6
    assert set(table["scans"]) == {4}


@pytest.mark.parametrize("form", ["bmerawdata", "csv"])
def test_live_answers_are_those_of_the_file(form, run, folder, board):
    rows = board.rows([1002, 1001], seed=9)
    text = rows.to_csv(index=False) if form == "csv" else next(folder.glob("new/*data")).read_text()
    model, lines = cirl.load(folder / "nose.cirl"), text.splitlines()
    for options in ({}, {"together": True}):
        watcher = Watcher(model, **options)
        answers = [row for at in range(0, len(lines), 45) for row in watcher.feed(lines[at : at + 45])]
        expected = predicted(run, "--together" if options else "")
        np.testing.assert_allclose(sorted(row["p_tea"] for row in answers), sorted(expected["p_tea"]), atol=1e-9)
        assert watcher.end() == []


def test_a_long_stream_is_held_in_part_and_no_scan_is_lost_or_repeated(folder, board):
    lines = board.rows([1001], scans=150, seed=5).to_csv(index=False).splitlines()
    watcher = Watcher(cirl.load(folder / "nose.cirl"))
    assert sum(len(watcher.feed(lines[at : at + 777])) for at in range(0, len(lines), 777)) == 600
    assert len(watcher._held) < len(lines) - 1000


def test_a_profile_that_the_model_lacks_is_not_answered(board, folder, tmp_path):
    model = cirl.load(folder / "nose.cirl")
    some = board.write(tmp_path, board.rows([1001]), profiles=("long", "long2", "short", "short"))
    with pytest.warns(UserWarning, match="no long2"):
        table = answer(model, read_for(model, some))
    assert set(table.query("heater == 'long2'")["prediction"]) == {"unknown"}
    assert set(table.query("heater == 'long2'")["reason"]) == {"its heater profile is new"}
    with pytest.raises(CirlError, match="trained on short"):
        answer(model.of("short"), read_for(model, board.write(tmp_path, board.rows([1001], sensors=[0]))))


@pytest.mark.parametrize("command", ["evaluate data --folds 3 --jobs 1", "score nose.cirl new"])
def test_the_report_scores_each_profile(command, run, tmp_path):
    assert run(f"{command} --out {tmp_path}")[0] == 0
    results = json.loads((tmp_path / "results.json").read_text())
    scores = {row["name"]: row["value"] for row in results["profiles"]}
    assert scores == {"long": 1, "short": 1, "All sensors together": 1}
    assert "By heater profile" in (tmp_path / "report.html").read_text()


def test_a_quantity_has_a_model_a_profile_too(run, tmp_path):
    doses = "--regression --rename tea=1 --rename rum=5"
    assert run(f"train data {doses} --out dose.cirl")[0] == 0
    table = pd.read_csv(io.StringIO(run("predict dose.cirl new --together --coverage 0.8")[1]))
    np.testing.assert_allclose(table["prediction"], [5] * 6 + [1] * 6, atol=0.5)
    assert run(f"score dose.cirl new --out {tmp_path}")[0] == 0
    assert min(row["value"] for row in json.loads((tmp_path / "results.json").read_text())["profiles"]) > 0.9


def test_adapting_keeps_every_profile(run, folder):
    assert run("adapt nose.cirl new --keep heater=short --out adapted.cirl")[0] == 0
    assert list(cirl.load(folder / "adapted.cirl").models) == ["long", "short"]


@pytest.mark.parametrize(
    ("command", "option"),
    [("export nose.cirl --onnx a.onnx", "--profile"), ("tune data --jobs 1 --out t", "--keep heater=")],
)
def test_what_needs_one_profile_names_the_option(command, option, run):
    status, _, error = run(command)
    assert (status, option in " ".join(error.split())) == (2, True)


def test_a_model_of_the_first_release_still_reads_every_scan_as_one_sensors(board, tmp_path):
    file = board.write(tmp_path, board.rows([1001], sensors=[0, 1]), profiles=("long", "long2"))
    reading = {"channels": ["resistance_gassensor"], "window": "10", "step": "1", "time": "time", "time_unit": "s"}
    learned = {"header": ["time", "label", "sensor", "heater", "resistance_gassensor"], "headed": True, "longest": 10}
    recordings = cirl.read(file, **reading, learned=learned, predicting=True)
    assert (len(recordings), recordings.X[0].shape, recordings.profiles) == (12, (1, 10), None)
