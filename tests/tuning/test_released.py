"""Searches that the first release stored. `released/` holds its output, unchanged, for recordings.csv."""

import json
import shutil
from pathlib import Path

import pytest

import cirl
from cirl.cli import main
from cirl.tuning import search

RELEASED = Path(__file__).with_name("released")
OPTIONS = {"default": [], "paper": ["--settings", "paper.toml"]}


@pytest.fixture
def tune(tmp_path, monkeypatch):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run(preset, trials, *options):
        arguments = ["tune", "recordings.csv", "--group", "day", "--out", preset, "--trials", str(trials)]
        return main([*arguments, *OPTIONS[preset], *options])

    return run


def results(folder):
    return json.loads(Path(folder, "results.json").read_text())


@pytest.mark.parametrize("preset", OPTIONS)
def test_a_finished_search_opens_whole_and_runs_nothing(tune, preset, monkeypatch, capsys):
    before = results(preset)
    monkeypatch.setattr(search, "run_trial", None)
    assert tune(preset, len(before["trials"])) == 0
    after = results(preset)
    assert (after["trials"], after["best"]["trial"]) == (before["trials"], before["best"]["trial"])
    warned = " ".join(capsys.readouterr().err.split())
    assert "another release" in warned
    for name, value in before["best"]["settings"].items():
        assert after["best"]["settings"].get(name) == value or f"trial's {name} had another meaning" in warned


def test_an_extended_search_keeps_its_trials_and_compares_new_ones_with_the_untuned_model(tune):
    before = results("default")["trials"]
    assert tune("default", len(before) + 3) == 0
    after = results("default")["trials"]
    assert (after[: len(before)], len(after)) == (before, len(before) + 3)
    untuned, winner = after[len(before)], results("default")["best"]["trial"]
    assert (untuned["shrinkage"], winner >= len(before)) == (cirl.CIRLClassifier().shrinkage, True)


def test_other_settings_are_still_refused(tune, capsys):
    assert tune("default", 10, "--seed", "1") == 2
    assert "seed = 0" in " ".join(capsys.readouterr().err.split())


def test_its_settings_file_trains_a_model(tune):
    assert main(["train", "recordings.csv", "--settings", "default/settings.toml", "--out", "nose.cirl"]) == 0
    assert cirl.load("nose.cirl").shrinkage == results("default")["best"]["settings"]["shrinkage"]
