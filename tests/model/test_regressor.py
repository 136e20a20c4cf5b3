"""What a calibration engineer is promised: the trend, the intervals, the meter and several gases."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

import cirl
from cirl import CirlError, CIRLRegressor
from cirl.errors import OutlierWarning
from cirl.tuning import Tuned

GAS, WATER, OTHER = np.array([[1.0, 0.6, 0.2], [1.0, 0.6, 0.2], [0.1, 0.5, 1.0]])


def rig(n=200, seed=0, dose=None, steps=12, wet=0.0, other=0.0, noise=1.0):
    """Three linear sensors. With `wet`, water moves them just as the gas does, so only a meter can tell the two."""
    rng = np.random.default_rng(seed)
    dose = rng.uniform(0, 100, n) if dose is None else np.asarray(dose, float)
    n = len(dose)
    level, temperature = rng.uniform(20, 80, n), rng.normal(22, 2, n)
    response = np.outer(dose, GAS) + wet * np.outer(level - 50, WATER) + np.outer(np.broadcast_to(other, n), OTHER)
    X = (500 + response + rng.normal(0, noise, (n, 3)))[:, :, None] + rng.normal(0, 0.3, (n, 3, steps))
    meters = np.stack([level, temperature], axis=1)[:, :, None] + rng.normal(0, 0.1, (n, 2, steps))
    return X, dose, meters


def named(meters):
    return pd.DataFrame({"humidity": list(meters[:, 0]), "temperature": list(meters[:, 1])})


def fit(X, y, confounder=None, groups=None, **parameters):
    return CIRLRegressor(random_state=0, **parameters).fit(X, y, confounder=confounder, groups=groups)


def error(said, truth):
    return np.sqrt(np.mean((said - truth) ** 2))


@pytest.fixture(scope="module")
def metered():
    X, dose, meters = rig(wet=0.5)
    return fit(X, dose, named(meters), np.arange(200) // 20)


@pytest.mark.parametrize("steps", [1, 12])
def test_the_trend_carries_on_beyond_the_calibration(steps):
    model = fit(*rig(steps=steps))
    X, dose, _ = rig(dose=[50, 99, 150, 300, 5000], steps=steps, seed=1)
    table = model.assess(X)
    assert table["prediction"].tolist() == pytest.approx(dose, rel=0.06)
    assert table["status"].tolist() == ["ok", "ok"] + ["beyond-calibration"] * 3
    assert "was calibrated from" in table["reason"][2]
    assert np.all(np.diff(table["upper"] - table["lower"])[1:] > 0)


def test_only_a_quantity_that_was_negative_is_answered_below_zero():
    X, dose, _ = rig(noise=4)
    blanks = rig(dose=[0] * 40 + [-60], seed=1, noise=4)[0]
    table = fit(X, dose).assess(blanks)
    assert table["prediction"].min() == table["lower"].min() == 0
    assert (table["status"][:40] == "ok").mean() > 0.85
    assert table["status"][40] == "beyond-calibration"
    assert fit(X, dose - 50).predict(blanks)[:40].mean() == pytest.approx(-50, abs=3)


@pytest.mark.parametrize("kind", ["metal oxide", "electrochemical", "particle counter"])
def test_each_kind_of_sensor_needs_no_setting(kind):
    rng = np.random.default_rng(0)
    dose, noise = rng.lognormal(2, 0.8, 600), rng.normal(size=(600, 2))
    common = rng.normal(0, 40, (600, 1))  # what an auxiliary electrode shares with the working one
    X = {
        "metal oxide": 1e5 * dose[:, None] ** [-0.5, -0.3] * np.exp(0.01 * noise),
        "electrochemical": common + np.outer(dose, [0.3, 0]) + 0.1 * noise,
        "particle counter": rng.poisson(np.outer(dose, [30, 10])),
    }[kind]
    assert fit(X[:300], dose[:300]).score(X[300:], dose[300:]) > 0.95


def days(count, seed):
    X, dose, _ = rig(10 * count, seed)
    day = np.arange(len(dose)) // 10
    return X + np.random.default_rng(seed + 100).normal(0, 2, (count, 3, 1))[day], dose, day


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_hold_their_share_of_new_groups(coverage):
    (new, truth, _), shares = days(100, 99), []
    for seed in range(8):
        X, dose, day = days(25, seed)
        table = fit(X, dose, groups=day, coverage=coverage).assess(new)
        shares.append(((table["lower"] <= truth) & (truth <= table["upper"]))[table["status"] == "ok"].mean())
    assert coverage - 0.02 < np.mean(shares) < coverage + 0.08


def test_an_untested_model_claims_no_precision():
    table = fit(*rig(dose=[0, 100])).assess(rig(dose=[50], seed=1)[0])
    assert table["upper"][0] - table["lower"][0] > 100


def test_the_coverage_can_be_changed_without_refitting():
    X, dose, day = days(10, 0)
    changed = fit(X, dose, groups=day).with_coverage(0.6)
    assert changed.coverage == 0.6
    pd.testing.assert_frame_equal(changed.assess(X), fit(X, dose, groups=day, coverage=0.6).assess(X))


@pytest.mark.parametrize("coverage", [0, 1, 90, "0.9", None])
def test_a_coverage_must_be_a_share(coverage):
    with pytest.raises(CirlError, match="between 0 and 1"):
        fit(*rig(20), coverage=coverage)


def test_a_meter_that_helps_is_used_and_narrows_the_interval(metered):
    X, dose, meters = rig(wet=0.5, seed=1)
    alone, helped = metered.assess(X), metered.assess(X, named(meters))
    assert metered.confounders_used_ == ("humidity", "temperature")
    assert error(metered.predict(X, named(meters)), dose) < 0.25 * error(metered.predict(X), dose)
    assert (helped["upper"] - helped["lower"]).mean() < 0.4 * (alone["upper"] - alone["lower"]).mean()
    assert helped["confounder_used"][helped["status"] == "ok"].all()
    assert not alone["confounder_used"].any()


@pytest.mark.parametrize("seed", range(4))
def test_a_meter_that_does_not_help_is_not_used(seed):
    X, dose, meters = rig(seed=seed)
    model = fit(X, dose, meters)
    assert model.confounders_used_ == ()
    assert np.array_equal(model.predict(X, meters), model.predict(X))


def test_without_invariance_the_confounder_is_ignored():
    X, dose, meters = rig(wet=0.5)
    plain = fit(X, dose, meters, invariant=False)
    assert plain.confounders_used_ == ()
    assert plain.predict(X, meters) == pytest.approx(fit(X, dose).predict(X), abs=1)


@pytest.mark.parametrize("reading", [np.nan, np.inf, 50.0, -999.0])
def test_a_missing_stuck_or_absurd_meter_leaves_the_sensors_to_answer(metered, reading):
    X, _, meters = rig(6, wet=0.5, seed=1)
    meters[:3, 0] = reading
    assert metered.assess(X, meters)["confounder_used"].tolist() == [False] * 3 + [True] * 3
    assert np.array_equal(metered.predict(X, meters)[:3], metered.predict(X)[:3])


def test_a_meter_read_once_a_recording_is_stuck_when_many_in_a_row_agree():
    X, dose, meters = rig(wet=0.5, steps=1)
    model, humidity = fit(X, dose, meters[:, 0, 0]), meters[:60, 0, 0].copy()
    humidity[10:13], humidity[20:50] = 41.0, 55.0
    changed = model.predict(X[:60], humidity) != model.predict(X[:60])
    assert not changed[20:50].any()
    assert changed[10:13].all()


def test_confounders_go_by_name_or_all_in_order(metered):
    X, _, meters = rig(5, wet=0.5, seed=1)
    table, expected = named(meters), metered.predict(X, meters)
    assert np.array_equal(metered.predict(X, table[["temperature", "humidity"]].assign(site="a")), expected)
    assert metered.predict(X, meters.mean(axis=2)) == pytest.approx(expected, abs=1e-3)
    assert np.array_equal(metered.predict(X, table[["humidity"]]), metered.predict(X))
    for doubtful in (meters[:, 0], meters[:, 0, 0], table.rename(columns={"humidity": "RH"})):
        with pytest.raises(CirlError, match="trained with the confounders humidity, temperature"):
            metered.predict(X, doubtful)
    with pytest.raises(CirlError, match="5 recordings, but 'humidity' has 4"):
        metered.predict(X, table[:4])


def test_answers_come_from_a_code_that_holds_little_humidity(arrays):
    train, test = arrays(n=160), arrays(n=160, seed=1)
    model = CIRLRegressor(baseline=30, random_state=0).fit(train.X, train.dose, train.traces, train.groups)
    code, said, wetness = model.transform(test.X), model.predict(test.X), test.traces[:, 0].max(axis=1)
    assert np.corrcoef(code[said > 0, 0], said[said > 0])[0, 1] == pytest.approx(1)
    assert LinearRegression().fit(code, wetness).score(code, wetness) < 0.05
    rest = model.confounder_code(test.X)
    assert LinearRegression().fit(rest, wetness).score(rest, wetness) > 0.9


def test_several_gases_share_one_model_and_file(tmp_path):
    second = np.random.default_rng(5).uniform(0, 40, 200)
    X, dose, meters = rig(other=second, wet=0.5)
    fit(X, pd.DataFrame({"CO": dose, "NO2": second}), meters).save(tmp_path / "gases.cirl")
    model, (new, truth, measured) = cirl.load(tmp_path / "gases.cirl"), rig(other=second, wet=0.5, seed=1)
    said, table = model.predict(new, measured), model.assess(new, measured)
    assert max(error(said[:, 0], truth), error(said[:, 1], second)) < 3
    kinds = ("prediction", "lower", "upper")
    assert list(table)[:8] == ["status", *(f"{a}_{b}" for b in ("CO", "NO2") for a in kinds), "confounder_used"]
    assert model.transform(new).shape == (200, 2)
    assert "NO2 was calibrated" in model.assess(rig(dose=[50], other=90)[0])["reason"][0]
    with pytest.raises(CirlError, match="one quantity"):
        fit(X, np.column_stack([dose, second]), preset="paper")


def test_several_gases_can_be_tuned():
    X, dose, meters = rig(40, other=np.arange(40))
    tuned = Tuned(CIRLRegressor(random_state=0), trials=2).fit(X, np.column_stack([dose, np.arange(40)]), meters)
    assert tuned.predict(X, meters).shape == (40, 2)


@pytest.mark.parametrize("fault", ["last row zero", "zeros from half way", "thirtyfold dose", "typing error"])
def test_one_bad_recording_is_named_and_changes_little(fault):
    X, dose, _ = rig()
    new, truth, _ = rig(seed=1)
    before, row = error(fit(X, dose).predict(new), truth), int(np.argsort(dose)[100])
    if fault == "typing error":
        dose[row] *= 100
    elif fault == "thirtyfold dose":
        X[row] = 500 + 30 * (X[row] - 500)
    else:
        X[row, :, -1 if fault == "last row zero" else 6 :] = 0
    with pytest.warns(OutlierWarning, match=f"recording {row}"):
        model = fit(X, dose)
    assert model.outliers_ == [row]
    assert error(model.predict(new), truth) < 1.1 * before
    assert model.pipeline_.head.calibrated.max() < 101


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(2, 30), st.integers(1, 4), st.integers(1, 9), st.integers(-12, 12), st.integers(-9, 9))
@pytest.mark.filterwarnings("ignore::cirl.errors.CirlWarning")
def test_any_shape_and_unit_gives_ordered_finite_answers(n, channels, steps, sensor_power, label_power):
    rng = np.random.default_rng(n)
    y = rng.normal(n % 2 * 5, 1, n)
    X = (y[:, None, None] + rng.normal(size=(n, channels, steps))) * 10.0**sensor_power
    humidity = rng.normal(50, 5, n)
    model = fit(X, y * 10.0**label_power, humidity)
    verdict = model._verdict(X, humidity)
    assert np.isfinite([verdict.lower, verdict.upper]).all()
    assert np.all((verdict.lower <= verdict.answer) & (verdict.answer <= verdict.upper))
