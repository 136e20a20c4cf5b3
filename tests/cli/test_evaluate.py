import json

import pandas as pd
import pytest

from cirl.cli import main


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
    assert scores["plain"]["after"] < 0.6
    assert len(pd.read_csv(tmp_path / "predictions.csv")) == 361
    assert (tmp_path / "peppermint.cirl").is_file()
    assert capsys.readouterr().out.endswith(f"Report: {tmp_path / 'report.html'}\n")


def test_options_reach_the_study(vials, tmp_path):
    options = ["--regression", "--path", "{label}uL/*.csv", "--channels", "film01..film06", "--no-invariant"]
    results = evaluate(tmp_path, vials, "--settings", vials / "settings.toml", *options, "--folds", 2, "--seed", 3)
    assert (results["score"]["metric"], results["split"]["folds"], results["split"]["units"]) == ("r2", 2, 10)
    assert results["settings"]["model"]["random_state"] == 3
    assert [row["model"] for row in results["comparisons"]] == ["model", "linear", "forest"]


def test_a_mistake_writes_nothing(vials, tmp_path, capsys):
    assert main(["evaluate", str(vials), "--split", "leave-one-group-out", "--out", str(tmp_path / "out")]) == 2
    assert "--group" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_humidity_gives_away_smellnet(shared, tmp_path):
    results = evaluate(tmp_path, shared / "recordings/smellnet/offline_training", "--length", 60, "--folds", 3)
    assert "confounder-predicts-label" in raised(results)


def test_the_date_gives_away_cyranose(shared, tmp_path):
    results = evaluate(tmp_path, shared / "recordings/cyranose", "--group", "date")
    assert raised(results) >= {"label-tied-to-group", "random-split-inflates"}
    assert results["verdict"]["level"] == "unsound"
