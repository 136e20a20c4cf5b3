"""What real recordings do to a model, and what it must stand up to."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cirl import CIRLClassifier
from cirl.errors import OutlierWarning


def shifted(X, late):
    """As if each exposure had begun this many steps later. What comes in at the start is more ambient air."""
    steps = np.arange(X.shape[2]) - late
    return X[:, :, np.where(steps < 0, -steps, np.where(steps < X.shape[2], steps, 2 * X.shape[2] - 2 - steps))]


def agreement(model, X, changed):
    return np.mean(model.predict(changed) == model.predict(X))


@pytest.fixture(scope="module")
def train(arrays):
    return arrays(seed=0)


SPOILT = {
    "a last row of zeros": lambda x, _: np.where(np.arange(170) < 169, x, 0),
    "zeros from half way": lambda x, _: np.where(np.arange(170) < 85, x, 0),
    "a thirtyfold response": lambda x, _: x[:, :1] + 30 * (x - x[:, :1]),
    "a thirtyfold dose": lambda _, strong: strong,
}


@pytest.mark.parametrize(
    ("fault", "dose"), [*((fault, 40) for fault in SPOILT), ("a thirtyfold dose", 8), ("a thirtyfold dose", 80)]
)
def test_one_bad_recording_is_named_and_barely_moves_the_model(acetone, arrays, train, fault, dose):
    (clean, new), X, row = acetone, train.X.copy(), int(np.argmax(train.dose > dose))
    X[row] = SPOILT[fault](X[row], arrays(seed=0, strength=30).X[row])
    with pytest.warns(OutlierWarning, match=f"recording {row}\\."):
        model = CIRLClassifier(baseline=30, random_state=0).fit(X, train.y, train.traces, train.groups)
    assert model.outliers_ == [row]
    assert model.score(new.X, new.y) > clean.score(new.X, new.y) - 0.02
    assert (model.assess(new.X[:40, ::-1])["status"] == "unfamiliar").mean() > 0.9


@pytest.mark.parametrize("factor", [0, 4])
def test_a_wild_first_sample_changes_next_to_nothing(acetone, toy, factor):
    (X, y, _), (short, _, _) = toy(90, steps=8, signal=0.3), toy(90, steps=8, signal=0.3, seed=1)
    for model, new in ((acetone[0], acetone[1].X[:100]), (CIRLClassifier(random_state=0).fit(X, y), short)):
        wild = new * np.where(np.arange(new.shape[2]), 1, factor)
        assert agreement(model, new, wild) > 0.95
        assert (model.assess(wild)["status"] == "ok").mean() > 0.9


@pytest.mark.parametrize("late", [-17, -6, -1, 1, 2, 9, 17])
def test_an_exposure_may_start_a_tenth_of_the_length_early_or_late(acetone, late):
    model, new = acetone
    X, y = new.X[:200], new.y[:200]
    assert model.score(shifted(X, late), y) > model.score(X, y) - 0.03
    assert (model.assess(shifted(X, late))["status"] == "ok").mean() > 0.93


def test_an_onset_is_aligned_without_a_baseline_but_windows_of_a_log_are_not():
    rng, y = np.random.default_rng(0), np.arange(120) % 3
    pulse = np.exp(-0.5 * ((np.arange(60) - 25) / 4) ** 2)
    X = 10 + rng.uniform(1, 2, (3, 4, 1))[y] * pulse + 0.05 * rng.normal(size=(120, 4, 60))
    model = CIRLClassifier(random_state=0).fit(X[:60], y[:60])
    assert min(model.score(shifted(X[60:], late), y[60:]) for late in (-6, 6)) > 0.95
    log = 10 + rng.normal(size=(120, 4, 60)).cumsum(axis=2)
    assert CIRLClassifier(random_state=0).fit(log, y).pipeline_.preprocessor.aligner is None


@settings(max_examples=10)
@given(st.lists(st.floats(-6, 6), min_size=32, max_size=32))
def test_with_a_baseline_no_gain_matters(acetone, exponents):
    model, new = acetone
    converted = new.X[:20] * 10 ** np.array(exponents)[:, None]
    np.testing.assert_allclose(model.predict_proba(converted), model.predict_proba(new.X[:20]), atol=0.01)
    assert model.assess(converted)["status"].tolist() == model.assess(new.X[:20])["status"].tolist()


@pytest.mark.parametrize(("recordings", "channels", "classes", "megabytes"), [(60, 512, 3, 150), (400, 4, 100, 60)])
def test_many_channels_or_classes_take_little_memory(toy, recordings, channels, classes, megabytes):
    X, y, wet = toy(recordings, channels, 12, classes)
    tracemalloc.start()
    model = CIRLClassifier(random_state=0).fit(X, y, confounder=wet)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < megabytes * 1e6
    assert model.score(*toy(recordings, channels, 12, classes, seed=1)[:2]) > 0.8


def test_a_class_of_blanks_does_not_switch_alignment_off():
    rng, y = np.random.default_rng(0), np.arange(120) % 3
    pulse = np.exp(-0.5 * ((np.arange(60) - 25) / 2) ** 2)
    X = 10 + np.array([[0, 0], [1, 2], [1.2, 2]])[y, :, None] * pulse + 0.02 * rng.normal(size=(120, 2, 60))
    model = CIRLClassifier(baseline=15, random_state=0).fit(X[:60], y[:60])
    assert model.pipeline_.preprocessor.aligner is not None
    assert min(model.score(shifted(X[60:], late), y[60:]) for late in (-6, 0, 6)) > 0.95
