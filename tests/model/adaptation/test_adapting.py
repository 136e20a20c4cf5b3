from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from cirl import CIRLClassifier, CirlError, CIRLRegressor, load
from cirl.errors import CirlWarning
from cirl.workflow import matched, read_for

RELEASED = Path(__file__).parents[1] / "released"
DRIFT = np.array([1.2, 0.85, 1.1])[:, None]


def test_a_few_recordings_undo_a_drift_and_leave_the_old_model_alone(toy, tmp_path):
    (X, y, wet), (new, truth, _) = toy(90), toy(99, seed=1)
    new = new * DRIFT
    CIRLClassifier(random_state=0).fit(X, y, confounder=wet).save(tmp_path / "old.cirl")
    model = load(tmp_path / "old.cirl")
    before = model.predict_proba(new)
    model.adapt(new[:9], truth[:9]).save(tmp_path / "new.cirl")
    adapted = load(tmp_path / "new.cirl")
    assert model.score(new[9:], truth[9:]) < 0.7 < 0.95 < adapted.score(new[9:], truth[9:])
    assert (adapted.assess(new[9:])["status"] == "ok").mean() > 0.9
    assert (adapted.assess(new[9:, ::-1] * DRIFT)["status"] == "ok").mean() < 0.1
    assert adapted.adapt(X[:9], y[:9]).score(X[9:], y[9:]) > 0.95
    np.testing.assert_array_equal(model.predict_proba(new), before)


@pytest.mark.parametrize("shown", [[0, 3, 6, 9, 12, 15], [0, 1, 2], [0, 1, 3, 4, 6, 7], [0, 1, 2, 3, 4]])
def test_classes_that_are_shown_seldom_or_never_are_not_forgotten(toy, shown):
    (X, y, wet), (new, truth, _) = toy(90, signal=3), toy(99, seed=1, signal=3)
    adapted = CIRLClassifier(random_state=0).fit(X, y, confounder=wet).adapt(new[shown] * DRIFT, truth[shown])
    assert adapted.score(new[20:] * DRIFT, truth[20:]) > 0.9


@pytest.mark.parametrize("count", [1, 8])
def test_a_regressor_adapts(toy, count):
    (X, y, wet), (new, truth, _) = toy(90, classes=2, signal=3), toy(99, classes=2, seed=1, signal=3)
    model, new = CIRLRegressor(random_state=0).fit(X, 10.0 * y, confounder=wet), new * DRIFT
    adapted = model.adapt(new[:count], 10.0 * truth[:count])
    assert adapted.score(new[8:], 10.0 * truth[8:]) > max(0.8, model.score(new[8:], 10.0 * truth[8:]))


@pytest.fixture(scope="module")
def model(toy):
    X, y, wet = toy(120)
    return CIRLClassifier(random_state=0).fit(X, y, confounder=wet)


def test_recordings_that_the_model_answers_rightly_change_nothing(model, toy):
    X, y, _ = toy(seed=1)
    adapted = model.adapt(X[:6], y[:6])
    assert not adapted.adaptation_["changed"]
    assert adapted.assess(X).equals(model.assess(X))


def test_one_recording_of_the_same_device_does_no_harm_even_where_it_is_answered_wrongly(acetone):
    model, new = acetone
    wrong, before = np.flatnonzero(model.predict(new.X) != new.y)[:4], model.score(new.X, new.y)
    after = [model.adapt(new.X[[row]], new.y[[row]]).score(new.X, new.y) for row in wrong]
    assert len(after) == 4
    assert np.mean(after) > before - 0.03


def test_one_odd_recording_is_not_taken_for_a_drift(model, toy):
    X, y, _ = toy(seed=1)
    odd = next(row for row in range(3) if model.predict(X[[row]] * DRIFT)[0] != y[row])
    assert model.adapt(X[[odd]] * DRIFT, y[[odd]]).score(X, y) > 0.9


def test_an_update_that_is_no_better_on_held_out_recordings_is_dropped(model, toy):
    X, y, _ = toy(30, seed=1)
    y[0] = 1
    adapted = model.adapt(X, y)
    assert adapted.adaptation_["after"] <= adapted.adaptation_["before"] == pytest.approx(29 / 30)
    np.testing.assert_array_equal(adapted.predict_proba(X), model.predict_proba(X))


def test_recordings_without_a_label_or_with_a_fault_are_left_out(model, toy):
    X, y, _ = toy(12, seed=1)
    X, labels = X * DRIFT, np.where(np.arange(12) == 10, None, y)
    X[11, 0] = 0
    with pytest.warns(CirlWarning, match="no label"), pytest.warns(CirlWarning, match="channel 0 stays at 0"):
        adapted = model.adapt(X, labels)
    np.testing.assert_array_equal(adapted.predict_proba(X), model.adapt(X[:10], y[:10]).predict_proba(X))
    with pytest.raises(CirlError, match="must not learn"):
        model.adapt(X[11:], y[11:])


@pytest.mark.parametrize("names", [np.array([5, 1, 9, 3]), np.array(["tea", "air", "rum", "coffee beans"])])
@pytest.mark.parametrize("late", [1, 3])
def test_a_new_class_is_added_and_the_others_stay(toy, names, late, tmp_path):
    (X, y, wet), (new, truth, _) = toy(120, 6, classes=4), toy(120, 6, classes=4, seed=1)
    old = CIRLClassifier(random_state=0).fit(X[y != late], names[y[y != late]], confounder=wet[y != late])
    old.adapt(X[y == late][:4], [names[late]] * 4).save(tmp_path / "more.cirl")
    adapted = load(tmp_path / "more.cirl")
    assert (list(adapted.classes_), len(old.classes_)) == (sorted(names), 3)
    assert adapted.adaptation_["added"] == [names[late]]
    assert (adapted.assess(new)["prediction"] == names[truth]).mean() > 0.9
    assert adapted.adapt(new[:12] * 1.3, names[truth[:12]]).score(new[12:] * 1.3, names[truth[12:]]) > 0.9


def test_a_session_without_labels_undoes_a_drift_unless_it_is_lopsided_or_small(model, toy):
    X, y, _ = toy(90, seed=1)
    X = X * DRIFT
    adapted = model.adapt(X)
    assert model.score(X, y) < 0.7 < 0.9 < (adapted.assess(X)["prediction"] == y).mean()
    for label in range(3):
        with pytest.raises(CirlError, match="lopsided"):
            model.adapt(X[y == label])
    with pytest.raises(CirlError, match="needs 10 recordings"):
        model.adapt(X[:6])


def test_adapting_without_labels_is_refused_where_it_did_harm_in_training(toy):
    X, y, _ = toy(240)
    day = (y + (np.arange(240) // 3 % 5 == 0) * (1 + np.arange(240) // 15 % 2)) % 3  # each has mostly one class
    with pytest.raises(CirlError, match="lowered their accuracy"):
        CIRLClassifier(random_state=0).fit(X, y, groups=day).adapt(X)
    with pytest.raises(CirlError, match="Only a default classifier"):
        CIRLRegressor(random_state=0).fit(X, y).adapt(X)


@given(seed=st.integers(0, 999))
def test_shared_samples_undo_any_gain_and_offset_of_a_second_unit(model, toy, seed):
    rng, (X, y, _) = np.random.default_rng(seed), toy(30, seed=1)
    second = X * rng.lognormal(0, 1, (3, 1)) + rng.normal(0, 10, (3, 1))
    adapted = model.adapt(second[:3], reference=X[:3] + rng.normal(0, 0.01, X[:3].shape))
    assert adapted.adaptation_["after"] < 0.1 < adapted.adaptation_["before"]
    assert adapted.assess(second)["prediction"].tolist() == y.tolist()


@pytest.fixture(scope="module")
def calibration():
    rng = np.random.default_rng(0)
    dose = rng.uniform(20, 100, 400)
    X = (200 + np.array([2, 3]) * (dose + rng.normal(0, 2, 400))[:, None])[:, :, None]
    return CIRLRegressor(random_state=0).fit(X[:100], dose[:100]), X[100:], dose[100:]


def error(model, X, truth):
    return np.sqrt(np.mean((model.predict(X) - truth) ** 2))


@pytest.mark.parametrize("count", [1, 3, 10])
def test_an_unchanged_unit_keeps_its_calibration(calibration, count):
    model, X, dose = calibration
    errors = [error(model.adapt(X[at : at + count], dose[at : at + count]), X, dose) for at in range(0, 200, 10)]
    assert np.median(errors) == error(model, X, dose)
    assert np.mean(errors) < 1.05 * error(model, X, dose)


def test_a_unit_that_lost_sensitivity_is_recalibrated_and_its_intervals_hold(calibration):
    model, X, dose = calibration
    weaker = 200 + 0.7 * (X - 200) + np.random.default_rng(1).normal(0, 8, X.shape)
    adapted = model.adapt(weaker[:20], dose[:20])
    assert error(adapted, weaker, dose) < 0.35 * error(model, weaker, dose)
    answers = adapted.assess(weaker).dropna(subset="prediction")
    assert pd.Series(dose)[answers.index].between(answers["lower"], answers["upper"]).mean() > 0.8


@pytest.mark.parametrize("name", ["classifier", "regressor"])
def test_a_released_model_still_adapts(name, tmp_path):
    model = load(RELEASED / f"v1-{name}.cirl")
    X = matched(model, read_for(model, RELEASED / "recordings"))
    X = [each for each, status in zip(X, model.assess(X)["status"], strict=True) if status == "ok"]
    truth, weaker = model.predict(X), [each[:, :1] + 0.5 * (each - each[:, :1]) for each in X]
    model.adapt(weaker, truth).save(tmp_path / "new.cirl")
    assert model.score(weaker, truth) < 0.4 < 0.7 < load(tmp_path / "new.cirl").score(weaker, truth)


@pytest.mark.filterwarnings("ignore::cirl.errors.CirlWarning")
def test_on_real_drift_it_beats_the_old_model_and_the_few_recordings_alone(shared):
    X, y, batch = map(np.load(shared / "board/data/drift.npz").get, ("X", "y", "groups"))
    early = np.isin(batch, np.unique(batch)[:3])
    old, scores = CIRLClassifier(random_state=0).fit(X[early], y[early], batch[early], batch[early]), []
    for seed, later in enumerate(np.tile(np.unique(batch)[3:], 3)):
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(batch == later))
        few = np.concatenate([rows[y[rows] == label][:3] for label in np.unique(y[rows])])
        rest = np.setdiff1d(rows, few)
        models = old.adapt(X[few], y[few]), old, CIRLClassifier(random_state=0).fit(X[few], y[few])
        scores.append(
            [f1_score(y[rest], each.predict(X[rest]), average="macro", labels=np.unique(y[rest])) for each in models]
        )
    assert np.mean(scores, axis=0).argmax() == 0
