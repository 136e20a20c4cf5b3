import json

import numpy as np
import pandas as pd
import pytest

import cirl
from cirl.cli import main
from cirl.deploy.live import Watcher


def log(path, start, days, ageing=0.0, labelled=True):
    """Hourly readings of two sensors, of which the second loses this share of its level by the end."""
    rng, hours = np.random.default_rng(days), 24 * days
    ozone = rng.uniform(10, 90, hours)
    table = pd.DataFrame({"time": pd.date_range(start, periods=hours, freq="h"), "ozone": ozone.round(1)})
    table["s1"] = 500 + 2 * ozone + rng.normal(0, 15, hours)
    table["s2"] = (800 + 3 * ozone + rng.normal(0, 5, hours)) * (1 - ageing * np.linspace(0, 1, hours) ** 2)
    table.drop(columns=[] if labelled else "ozone").round({"s1": 1, "s2": 1}).to_csv(path, index=False)
    return str(path)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drift")
    options = ["--label", "ozone", "--regression", "--window", "1", "--out", str(folder / "model.cirl")]
    assert main(["train", log(folder / "early.csv", "2024-01-01", 10), *options]) == 0
    return str(folder / "model.cirl")


def scored(model, data, out):
    assert main(["score", model, data, "--out", str(out)]) == 0
    return json.loads((out / "results.json").read_text())["drift"]


def test_without_labels_the_sensor_that_moved_is_named_with_the_time_to_adapt(model, tmp_path, capsys):
    drift = scored(model, log(tmp_path / "late.csv", "2024-03-01", 122, 0.3, labelled=False), tmp_path / "report")
    assert next(iter(drift["periods"])).startswith("2024-02-26")
    assert drift["moved"] == ["s2"]
    assert "2024-04-22" <= drift["adapt_from"] <= "2024-05-20"  # the loss passes the sensor's spread in early May
    assert "s2 (from 9" in capsys.readouterr().out
    assert "It is time to adapt" in (tmp_path / "report/report.html").read_text()
    assert len(pd.read_csv(tmp_path / "report/predictions.csv")) == 122 * 24

    steady = scored(model, log(tmp_path / "late.csv", "2024-03-01", 9, labelled=False), tmp_path / "report")
    assert (steady["moved"], steady["adapt_from"], len(steady["periods"])) == ([], None, 9)


def test_with_labels_a_growing_error_calls_for_adapting_before_any_sensor_is_out_of_range(model, tmp_path):
    drift = scored(model, log(tmp_path / "late.csv", "2024-03-01", 8, 0.05), tmp_path / "report")
    errors = [period["error"] for period in drift["periods"].values()]
    assert errors[-1] > 3 * errors[0]
    assert (drift["moved"], bool(drift["adapt_from"])) == ([], True)
    assert (tmp_path / "report/figures/error-over-time.svg").exists()


@pytest.mark.parametrize(("ageing", "warnings"), [(0, 0), (0.25, 1)])
def test_watch_warns_once(model, tmp_path, ageing, warnings):
    told = []
    watcher = Watcher(cirl.load(model), tell=told.append)
    log(tmp_path / "late.csv", "2024-03-01", 15, ageing, labelled=False)
    for lines in np.array_split((tmp_path / "late.csv").read_text().splitlines(), 24):
        watcher.feed(lines.tolist())
    assert sum(text.startswith("Drift: Sensors that have left their usual levels: s2") for text in told) >= warnings
    assert len(told) <= 3 * warnings
