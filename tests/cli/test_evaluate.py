import errno
import json
import os

import pandas as pd
import pytest

from cirl.cli import main

SMALL = ["--channels", "film01..film04", "--length", "60", "--folds", "2", "--no-invariant"]


def evaluate(out, *arguments):
    assert main(["evaluate", *map(str, arguments), "--out", str(out)]) == 0
    return json.loads((out / "results.json").read_text(), parse_constant=pytest.fail)


def raised(results):
    return {finding["code"] for finding in results["findings"]}


@pytest.fixture(scope="module")
def vials(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vials")
    assert main(["simulate", "acetone", "--out", str(folder), "--count", "36"]) == 0
    return folder


def test_the_demo_shows_a_plain_model_falling_and_ours_standing(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path)]) == 0
    results = json.loads((tmp_path / "results.json").read_text())
    assert raised(results) == {"confounder-predicts-label"}
    scores = results["checks"][-1]["figures"]["shifts"]["reversed"]
    assert scores["model"]["after"] > 0.85
    assert scores["plain"]["after"] < scores["model"]["after"] - 0.1
    printed = capsys.readouterr().out
    ours, plain = map(float, printed.partition("wetter before")[2].split()[:2])
    assert plain < 0.6 < 0.85 < ours
    assert len(pd.read_csv(tmp_path / "predictions.csv")) == 361
    assert (tmp_path / "peppermint.cirl").is_file()
    assert printed.endswith(f"Report: {tmp_path / 'report.html'}\n")


def test_options_reach_the_study(vials, tmp_path):
    options = ["--regression", "--path", "{label}uL/*.csv", "--channels", "film01..film06", "--no-invariant"]
    results = evaluate(tmp_path, vials, "--settings", vials / "settings.toml", *options, "--folds", 2, "--seed", 3)
    assert (results["score"]["metric"], results["split"]["folds"], results["split"]["units"]) == ("r2", 2, 10)
    assert results["settings"]["model"]["random_state"] == 3
    assert [row["model"] for row in results["comparisons"]] == ["model", "linear", "forest"]


def test_a_mistake_writes_nothing(vials, tmp_path, capsys):
    assert (
        main(
            [
                "evaluate",
                str(vials),
                "--group",
                "none",
                "--split",
                "leave-one-group-out",
                "--out",
                str(tmp_path / "out"),
            ]
        )
        == 2
    )
    assert "--group" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_terminal_says_why_a_check_has_no_answer(vials, tmp_path, capsys):
    evaluate(tmp_path, vials, *SMALL, "--baseline", 0)
    assert "No answer on baseline-predicts-label: The recordings have no ambient phase" in capsys.readouterr().out


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", ["evaluate", "simulate"])
def test_a_disk_that_fills_leaves_the_earlier_files_whole(command, vials, tmp_path, monkeypatch, capsys):
    given = [str(vials), *SMALL] if command == "evaluate" else ["ketosis", "--count", "4"]
    assert main([command, *given, "--out", str(tmp_path)]) == 0
    before, room = contents(tmp_path), iter(range(2))

    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    assert main([command, *given, "--out", str(tmp_path), "--seed", "1"]) == 2
    assert "No space left" in capsys.readouterr().err
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("command", "file", "message"),
    [
        ("evaluate {vials}", ".finished/identity.json", "holds the results of `cirl tune`"),
        ("demo", ".finished/identity.json", "holds the results of `cirl tune`"),
        ("evaluate {vials} --manifest {file}", "predictions.csv", "is also an input"),
        ("tune {vials} --manifest {file}", "trials.csv", "is also an input"),
        ("simulate ketosis --count 4", "settings.toml", "holds other settings"),
    ],
)
def test_other_work_is_never_replaced(command, file, message, vials, tmp_path, capsys):
    file = tmp_path / file
    file.parent.mkdir(exist_ok=True)
    file.write_text("mine")
    assert main([*(word.format(vials=vials, file=file) for word in command.split()), "--out", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err
    assert contents(tmp_path) == {file: b"mine"}


def test_humidity_gives_away_smellnet(shared, tmp_path):
    results = evaluate(tmp_path, shared / "recordings/smellnet/offline_training", "--length", 60, "--folds", 3)
    assert "confounder-predicts-label" in raised(results)


def test_the_date_gives_away_cyranose(shared, tmp_path):
    results = evaluate(tmp_path, shared / "recordings/cyranose", "--group", "date")
    assert raised(results) >= {"label-tied-to-group", "random-split-inflates"}
    assert results["verdict"]["level"] == "unsound"
