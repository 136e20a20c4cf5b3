import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cirl
from cirl.cli import main
from cirl.simulation import EXPERIMENTS, simulate


def rise(traces):
    traces = np.array(list(traces))
    return traces[..., 50:60].mean(-1) - traces[..., :30].mean(-1)


@pytest.mark.parametrize(
    ("experiment", "counts", "groups"),
    [("acetone", [65, 64, 64, 64, 64, 64], 10), ("ketosis", [112, 56], 4), ("peppermint", [191, 170], 19)],
)
def test_sizes_are_the_papers(experiment, counts, groups):
    made = simulate(experiment)
    assert list(made.about["label"].value_counts(sort=False)) == counts
    assert np.shape(made.X) == (sum(counts), 32, 170)
    assert (made.about.groupby("group")["label"].nunique() == [len(counts)] * groups).all()


@given(st.sampled_from(list(EXPERIMENTS)), st.integers(6, 40), st.floats(-1, 1), st.floats(0, 100), st.integers(0, 9))
def test_any_settings_give_possible_readings(experiment, n, tie, strength, chip):
    made = simulate(experiment, n=n, tie=tie, strength=strength, chip=chip)
    assert len(made) == made.about["recording"].nunique() == n
    assert set(made.y) == set(EXPERIMENTS[experiment].classes)
    assert np.isfinite(made.X).all()
    assert np.min(made.X) > 0
    assert 0 < np.min(list(made.confounders["humidity"])) < np.max(list(made.confounders["humidity"])) < 100


def test_seed_changes_the_recordings_and_chip_only_the_films():
    first, again, fresh, recast = (simulate("ketosis", n=8, **other) for other in ({}, {}, {"seed": 1}, {"chip": 1}))
    assert np.array_equal(first.X, again.X)
    assert not np.allclose(rise(first.confounders["humidity"]), rise(fresh.confounders["humidity"]))
    assert np.array_equal(rise(first.confounders["humidity"]), rise(recast.confounders["humidity"]))
    assert not np.allclose(first.X, recast.X, rtol=0.01)


def test_water_dwarfs_the_analyte_and_leaves_slowly():
    blank, spiked = (np.log(simulate("acetone", n=60, strength=strength).X) for strength in (0, 1))
    water, analyte = rise(blank), rise(spiked) - rise(blank)
    assert 0 < 20 * analyte.mean() < water.mean()
    assert np.corrcoef(analyte.mean(1), simulate("acetone", n=60).about["dose"])[0, 1] > 0.98
    assert (blank[..., 110] - blank[..., :30].mean(-1)).mean() > 0.03 * water.mean()


def test_the_meter_lags_the_films():
    made = simulate("acetone", n=12)
    films, meter = np.log(made.X).mean((0, 1)), np.mean(list(made.confounders["humidity"]), 0)
    assert (films[36] - films[0]) / np.ptp(films) > (meter[36] - meter[0]) / np.ptp(meter)


@pytest.mark.parametrize("tie", [-0.9, 0, 0.5])
def test_tie_is_the_correlation_of_class_and_humidity(tie):
    made = simulate("ketosis", n=400, tie=tie)
    peak = np.max(list(made.confounders["humidity"]), axis=1)
    assert np.corrcoef(made.y == "high-ketones", peak)[0, 1] == pytest.approx(tie, abs=0.12)


def test_files_read_back(tmp_path):
    assert main(["simulate", "ketosis", "--out", str(tmp_path), "--count", "12"]) == 0
    read = cirl.read(tmp_path, **tomllib.loads((tmp_path / "settings.toml").read_text())["data"])
    made = simulate("ketosis", n=12)
    made = made.take(made.about["recording"].argsort().to_numpy())
    assert (read.channels, read.baseline) == (made.channels, 30)
    assert list(read.confounders) == ["humidity", "temperature"]
    assert (list(read.y), list(read.groups)) == (list(made.y), list(made.groups))
    np.testing.assert_allclose(read.X, made.X, rtol=1e-5)


def test_a_folder_of_other_recordings_is_left_alone(tmp_path, capsys):
    (tmp_path / "mine.csv").write_text("a\n1\n")
    assert main(["simulate", "ketosis", "--out", str(tmp_path)]) == 2
    assert "mine.csv" in capsys.readouterr().err
    assert [file.name for file in tmp_path.iterdir()] == ["mine.csv"]


@pytest.mark.parametrize("wrong", [{"n": 1}, {"n": 10**9}, {"tie": 2}, {"strength": float("nan")}, {"seed": -1}])
def test_impossible_settings_are_refused(wrong):
    with pytest.raises(cirl.CirlError):
        simulate("ketosis", **wrong)
