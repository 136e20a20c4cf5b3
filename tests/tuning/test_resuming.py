import json
import subprocess
import sys
import threading
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

import cirl
from cirl import CirlError
from cirl.cli import main
from cirl.errors import CirlWarning
from cirl.jobs.checkpoint import FINISHED
from cirl.tuning import search
from cirl.workflow import ModelSettings

FAST = ModelSettings(views=("level",))


@pytest.fixture
def tried(monkeypatch):
    """The settings of each trial that really runs."""
    calls, run_trial = [], search.run_trial
    monkeypatch.setattr(search, "run_trial", lambda *given: calls.append(given[1].params) or run_trial(*given))
    return calls


def test_an_interrupted_search_ends_as_an_unbroken_one(tiny, tmp_path, tried):
    def interrupt(done, total):
        if done == 6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cirl.tune(tiny, FAST, trials=7, folder=tmp_path, jobs=1, progress=interrupt)
    (tmp_path / FINISHED / "trial-2.json").write_text('{"cur')
    tried.clear()
    resumed = cirl.tune(tiny, FAST, trials=11, folder=tmp_path)
    assert len(tried) == 11 - 6 + 1
    assert resumed.results == cirl.tune(tiny, FAST, trials=11).results


def test_a_killed_command_loses_no_finished_trial(tiny_files, tmp_path, tried):
    arguments = ["tune", *tiny_files, "--out", str(tmp_path)]
    command = [sys.executable, "-c", "from cirl.cli import main; main()", *arguments, "--trials", "500"]
    with subprocess.Popen(command) as process:
        while process.poll() is None and len(list(tmp_path.glob("*/trial-*"))) < 2:
            time.sleep(0.01)
        process.kill()
    kept = {file: file.read_bytes() for file in tmp_path.glob("*/trial-*")}
    assert len(kept) >= 2
    assert main([*arguments, "--trials", str(len(kept) + 4)]) == 0
    assert len(tried) == 4
    assert kept == {file: file.read_bytes() for file in kept}


def test_a_second_run_waits_and_repeats_nothing(tiny, tmp_path, tried):
    started = threading.Event()
    with ThreadPoolExecutor() as pool, pytest.warns(CirlWarning, match="another run") as warned:  # noqa: PT031

        def hold(done, total):
            started.set()
            while not warned and not second.done():
                time.sleep(0.01)

        second = pool.submit(lambda: started.wait(60) and cirl.tune(tiny, FAST, trials=3, folder=tmp_path))
        first = cirl.tune(tiny, FAST, trials=3, folder=tmp_path, progress=hold)
    assert second.result().results == first.results
    assert len(tried) == 3


def test_other_data_and_other_settings_are_refused(tiny, tmp_path):
    cirl.tune(tiny, FAST, trials=1, folder=tmp_path)
    others = {
        "on other data": [
            {"recordings": replace(tiny, X=[tiny.X[0] * 1.0001, *tiny.X[1:]])},
            {"recordings": replace(tiny, about=tiny.about.assign(label=tiny.y[::-1]))},
            {"recordings": replace(tiny, about=tiny.about.drop(columns="group"))},
            {"recordings": replace(tiny, confounders=tiny.confounders[[]])},
        ],
        "seed = 0, where this run has 1": [{"settings": ModelSettings(views=FAST.views, seed=1)}],
        "space = ": [{"settings": ModelSettings(views=FAST.views, shrinkage=FAST.shrinkage)}],
        "batch = 4": [{"batch": 2}],
    }
    for message, changes in others.items():
        for change in changes:
            with pytest.raises(CirlError, match=message):
                cirl.tune(**{"recordings": tiny, "settings": FAST} | change, trials=2, folder=tmp_path)
    (tmp_path / FINISHED / "identity.json").unlink()
    with pytest.raises(CirlError, match="missing or damaged"):
        cirl.tune(tiny, FAST, trials=2, folder=tmp_path)


def test_train_and_evaluate_accept_what_tune_writes(tiny_files, tmp_path, capsys):
    out = tmp_path / "tuned here é"
    assert main(["tune", *tiny_files, "--out", str(out), "--trials", "2", "--seed", "3"]) == 0
    results, printed = json.loads((out / "results.json").read_text()), capsys.readouterr().out
    assert [line for line in printed.splitlines() if "0." in line and " = " not in line and str(out) not in line] == []
    assert "score" not in results
    written = tomllib.loads((out / "settings.toml").read_text())["model"]
    assert written == {"preset": "default", "seed": 3, **results["best"]["settings"]}
    assert sorted(file.name for file in out.iterdir()) == [FINISHED, "results.json", "settings.toml", "trials.csv"]

    tuned = [tiny_files[0], "--settings", str(out / "settings.toml")]
    assert main(["train", *tuned, "--out", str(tmp_path / "nose.cirl")]) == 0
    model = cirl.load(tmp_path / "nose.cirl")
    assert (model.shrinkage, len(model.channels_)) == (written["shrinkage"], 4)
    assert main(["evaluate", *tuned, "--out", str(tmp_path / "report"), "--folds", "2"]) == 0
    used = json.loads((tmp_path / "report" / "results.json").read_text())["settings"]["model"]
    assert used["adversary_weight"] == written["adversary_weight"]


def test_no_file_of_the_user_is_replaced(tiny_files, tmp_path, capsys):
    (tmp_path / "settings.toml").write_text("[data]")
    assert main(["tune", *tiny_files, "--out", str(tmp_path)]) == 2
    assert "was not written by this command" in capsys.readouterr().err
    assert (tmp_path / "settings.toml").read_text() == "[data]"
    assert main(["tune", *tiny_files, "--out", f"{tiny_files[0]}/tuned"]) == 2
    assert "would be read as data" in capsys.readouterr().err


def test_evaluate_searches_in_every_fold(tiny_files, tmp_path, tried, capsys):
    file = tmp_path / "fixed.toml"
    file.write_text(f'{Path(tiny_files[2]).read_text()}\n[model]\nviews = ["level"]\nshrinkage = 1\nsharpness = 1')
    arguments = ["evaluate", tiny_files[0], "--settings", str(file), *tiny_files[3:], "--out", str(tmp_path)]
    assert main([*arguments, "--trials", "2"]) == 2
    assert "Add --tune" in capsys.readouterr().err
    assert main([*arguments, "--tune", "--trials", "2", "--folds", "2"]) == 0
    assert {tuple(settings) for settings in tried} == {("adversary_weight",), ()}  # the plain model has none left
    assert len(tried) >= 2 * (2 + 1)
    assert json.loads((tmp_path / "results.json").read_text())["settings"]["model"]["trials"] == 2
