import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from cirl import CIRLClassifier, CIRLRegressor

FAULTS = {
    "flat": lambda trace: np.full_like(trace, trace[0]),
    "zero": np.zeros_like,
    "railed": lambda trace: np.full_like(trace, 65535),
    "clipped": lambda trace: np.minimum(trace, np.quantile(trace, 0.7)),
    "dies midway": lambda trace: np.where(np.arange(len(trace)) < 80, trace, trace[80]),
    "missing": lambda trace: np.full_like(trace, np.nan),
    "absurd": lambda trace: 1e30 * trace,
    "infinite": lambda trace: np.full_like(trace, np.inf),
}


def test_few_ordinary_recordings_are_refused(acetone):
    model, new = acetone
    table = model.assess(new.X, new.traces)
    assert (table["status"] != "ok").mean() <= 0.05
    answered = table["status"] == "ok"
    assert list(model.assess(new.X[answered])) == ["prediction", "status", *(f"p_{label}" for label in model.classes_)]
    assert (table["prediction"][answered] == model.predict(new.X)[answered]).all()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_sensor_is_named_and_spoils_no_other_recording(acetone, fault):
    model, new = acetone
    X = new.X[:64].copy()
    for row in range(32):
        X[row, row] = FAULTS[fault](X[row, row])
    table = model.assess(X)
    assert table["faulty_channels"].tolist() == [*model.channels_, *[""] * 32]
    assert set(table["status"][:32]) == {"sensor-fault"}
    assert set(table["prediction"][:32]) == {"unknown"}
    assert table["status"][32:].tolist() == model.assess(new.X[32:64])["status"].tolist()
    assert set(model.predict(X)) <= set(model.classes_)


def test_a_recording_with_no_value_or_cut_off_before_the_sample_is_not_answered(acetone):
    model, new = acetone
    table = model.assess([np.full_like(new.X[0], np.nan), new.X[0][:, :20], new.X[0][:, :150]])
    assert (table["prediction"] == "unknown").tolist() == [True, True, False]


def test_a_channel_that_was_dead_in_training_or_is_coarse_is_no_fault(toy):
    X, y, _ = toy(96, steps=40)
    X[:, 0], X[:, 1] = 5, np.round(X[:, 1] * 3)
    assert "faulty_channels" not in CIRLClassifier(random_state=0).fit(X[:48], y[:48]).assess(X[48:])


def test_a_strange_vapour_miswired_sensors_and_clean_air_are_unfamiliar(acetone):
    model, new = acetone
    X, rng = new.X[:40], np.random.default_rng(0)
    strange = X * (1 + 0.01 * rng.normal(size=(40, 32, 1)) * (abs(np.arange(170) - 45) < 15))
    clean_air = np.stack([each[:, rng.integers(30, size=170)] for each in X])
    for odd in (strange, X[:, ::-1], clean_air):
        assert (model.assess(odd)["status"] == "unfamiliar").mean() > 0.9


def test_novelty_finds_a_left_out_odour_better_than_the_largest_probability(toy):
    (X, y, wet), (new, truth, _) = (toy(120, 6, classes=4, seed=seed, signal=0.3) for seed in (0, 1))
    ours, plain = [], []
    for left in range(4):
        model = CIRLClassifier(random_state=0).fit(X[y != left], y[y != left], confounder=wet[y != left])
        ours.append(roc_auc_score(truth == left, model.novelty(new)))
        plain.append(roc_auc_score(truth == left, -model.predict_proba(new).max(axis=1)))
    assert np.mean(ours) > max(0.9, np.mean(plain))


def test_humidity_far_outside_training_is_flagged_and_still_answered(toy):
    X, y, wet = toy()
    model = CIRLClassifier(random_state=0).fit(X, y, pd.DataFrame({"rh": wet, "day": "mon"}))
    for given in ([50, 99, 2, np.nan], pd.DataFrame({"day": "tue", "rh": [50, 99, 2, np.nan]})):
        table = model.assess(X[:4], given)
        assert table["status"].tolist() == ["ok", "out-of-range", "out-of-range", "ok"]
        assert table["prediction"].tolist() == y[:4].tolist()


def test_a_regressor_gives_no_number_for_a_fault(toy):
    X, y, _ = toy(steps=30)
    model = CIRLRegressor(random_state=0).fit(X, y)
    X[1, 2] = 0
    assert model.assess(X[:2])["prediction"].isna().tolist() == [False, True]


@pytest.fixture(scope="module")
def coarse():
    """Short recordings from a coarse meter, whose sensors are often still in health."""
    rng, y = np.random.default_rng(0), np.arange(900) % 3
    strength = (1 + y) * rng.lognormal(0, 0.1, 900)
    course = 1 + rng.exponential(0.01, (900, 1, 1)) * np.linspace(0, 1, 8)
    X = np.round(
        100 * strength[:, None, None] * rng.normal(1, 0.02, (900, 4, 1)) * course + rng.normal(0, 0.2, (900, 4, 8))
    )
    return CIRLClassifier(random_state=0).fit(X[:600], y[:600]), X[600:], y[600:]


@pytest.mark.parametrize(("level", "label"), [("max", 0), ("min", 2), ("mean", 0)])
def test_a_flickering_rail_floor_or_constant_is_caught_among_sensors_that_are_often_still(coarse, level, label):
    model, X, y = coarse
    assert (np.ptp(X, axis=2) <= 1).mean() > 0.3
    assert (model.assess(X)["status"] == "sensor-fault").mean() <= 0.01
    spoiled = X[y == label]
    spoiled[:, 1] = np.round(getattr(np, level)(X[:, 1])) + np.random.default_rng(1).integers(2, size=(100, 8))
    table = model.assess(spoiled)
    assert (table["faulty_channels"] == "channel 1").mean() >= 0.95
    assert table["reason"][0].startswith("channel 1 stays at")


@pytest.mark.parametrize("first", [0, 4294967295])
def test_a_wild_first_sample_is_no_fault(toy, first):
    X, y, _ = toy(steps=30)
    model = CIRLClassifier(random_state=0).fit(X, y)
    X[:, :, 0] = first
    assert set(model.assess(X)["status"]) == {"ok"}


def test_a_frozen_humidity_meter_is_noticed_whatever_it_reads(toy):
    X, y, _ = toy()
    traces = np.linspace(10, 90, 48)[:, None] + np.random.default_rng(0).normal(0, 0.2, (48, 12))
    model = CIRLClassifier(random_state=0).fit(X, y, confounder=traces)
    table = model.assess(X[:3], np.array([traces[20], np.full(12, 1.0), np.full(12, 50.0)]))
    assert table["status"].tolist() == ["ok", "out-of-range", "out-of-range"]
    assert table["reason"][1] == "confounder is frozen at 1, so its meter may have failed"


def test_out_of_range_begins_soon_where_water_swamps_the_odour(acetone):
    model, new = acetone
    above = new.traces[:1].copy()
    above[:, 0] += 5 + new.traces[:, 0].max() - above[:, 0].max()
    above[:, 0, 40:80] = above[:, 0].max() + np.linspace(0, 0.1, 40)
    assert model.assess(new.X[:1], above)["status"][0] == "out-of-range"


def test_the_reason_names_the_sensor_and_how_it_differs(toy):
    X, y, _ = toy(90)
    table = CIRLClassifier(random_state=0).fit(X, y).assess(X[:6] * np.array([1.6, 1, 0.2])[:, None])
    assert set(table["status"]) == {"unfamiliar"}
    assert all("channel 2 reads lower (" in text and "channel 0 reads higher" in text for text in table["reason"])


@pytest.mark.filterwarnings("ignore::cirl.errors.OutlierWarning")
@pytest.mark.parametrize(
    "spoil", [lambda x: 30 * x, np.zeros_like, lambda x: np.where(np.arange(30) < 15, x, 0), lambda x: 1.5 * x]
)
def test_one_bad_training_recording_switches_nothing_off(toy, spoil):
    (X, y, _), (new, _, _) = toy(60, steps=30), toy(30, steps=30, seed=1)
    X[7] = spoil(X[7])
    model = CIRLClassifier(random_state=0).fit(X, y, groups=np.arange(60) // 6)
    assert (model.assess(new * np.array([1.6, 1, 0.5])[:, None])["status"] == "unfamiliar").all()
    new[:, 0] = 0
    assert (model.assess(new)["faulty_channels"] == "channel 0").all()
