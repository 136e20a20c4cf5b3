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
