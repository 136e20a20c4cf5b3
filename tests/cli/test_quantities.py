"""Several gases, their intervals and the measured humidity, from a log to each kind of answer."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import cirl
from cirl.cli import main
from cirl.deploy.live import Watcher


@pytest.fixture(scope="module")
def model(gas_log, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gases")
    options = ["--label", "CO", "--label", "NO2", "--window", "1", "--out", str(folder / "gases.cirl")]
    assert main(["train", str(gas_log(folder / "log.csv")), *options]) == 0
    return folder / "gases.cirl"


def predicted(capsys, *arguments):
    capsys.readouterr()
    assert main(["predict", *map(str, arguments)]) == 0
    out, err = capsys.readouterr()
    return pd.read_csv(io.StringIO(out), na_values="unknown"), err


def test_predict_uses_the_meter_where_there_is_one_and_says_so(model, gas_log, tmp_path, capsys):
    log = gas_log(tmp_path / "new.csv", rows=40, seed=1)
    table, said = predicted(capsys, model, log)
    assert "40 answers used the measured humidity" in said
    pd.read_csv(log).drop(columns="humidity").to_csv(tmp_path / "dry.csv", index=False)
    alone, said = predicted(capsys, model, tmp_path / "dry.csv")
    assert "0 answers used" in said
    errors = [(each["prediction_CO"] - table["CO"]).abs().mean() for each in (table, alone)]
    assert errors[0] < 0.5 * errors[1]

    narrow = predicted(capsys, model, log, "--coverage", 0.5)[0]
    assert (narrow["upper_NO2"] < table["upper_NO2"]).all()
    for _ in range(2):  # its own earlier answers may be replaced
        assert main(["predict", str(model), str(log), "--out", str(tmp_path / "answers.csv")]) == 0


def test_watch_answers_as_predict_does(model, gas_log, tmp_path, capsys):
    log = gas_log(tmp_path / "new.csv", rows=20, seed=1)
    table = predicted(capsys, model, log)[0]
    assert main(["watch", str(model), str(log)]) == 0
    live = pd.DataFrame(map(json.loads, capsys.readouterr().out.splitlines()))
    columns = ["prediction_CO", "lower_CO", "upper_NO2", "confounder_used"]
    np.testing.assert_allclose(live[columns].astype(float), table[columns].astype(float))


def test_watch_stops_believing_a_meter_that_has_stuck(model, gas_log, tmp_path):
    rows = pd.read_csv(gas_log(tmp_path / "new.csv", rows=60, seed=1))
    rows.loc[10:, "humidity"] = 47.0
    watcher = Watcher(cirl.load(model))
    used = [
        answer["confounder_used"] for line in rows.to_csv(index=False).splitlines() for answer in watcher.feed([line])
    ]
    assert all(used[:10])
    assert not any(used[30:])
    assert len(used) > 50


def test_a_saved_model_of_several_gases_is_scored_on_each(model, gas_log, tmp_path):
    assert main(["score", str(model), str(gas_log(tmp_path / "new.csv", 60, 1)), "--out", str(tmp_path / "out")]) == 0
    quantities = json.loads((tmp_path / "out/results.json").read_text())["quantities"]
    assert {merits["name"]: merits["r2"] > 0.95 for merits in quantities} == {"CO": True, "NO2": True}
