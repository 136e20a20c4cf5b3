import numpy as np
import pandas as pd
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeCV
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import scale

from cirl import CIRLClassifier, CIRLRegressor
from cirl.errors import CirlWarning
from cirl.model.confounders.encoding import ConfounderEncoder, as_matrix
from cirl.model.preprocessing.features import LINEAR_SETS


def probe(code, target):
    probes, folds = (
        (RidgeCV(np.logspace(-3, 3, 7)), KernelRidge(0.1, kernel="rbf")),
        KFold(5, shuffle=True, random_state=0),
    )
    return max(cross_val_score(each, scale(code), scale(target), cv=folds).mean() for each in probes)


def tied(n, tie, seed):
    """Two faint odours under water that every sensor feels, and a humidity that follows the label by `tie`."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    wet = tie * (2 * y - 1) + np.sqrt(1 - tie**2) * rng.normal(size=n)
    response = np.outer(wet, [1, 0.8, 1.2, 0.9]) + np.outer(y, [0.3, -0.3, 0, 0]) + 0.12 * rng.normal(size=(n, 4))
    return 50 + response[:, :, None] + 0.05 * rng.normal(size=(n, 4, 10)), y, wet


def test_a_probe_finds_humidity_before_the_encoder_and_in_its_own_code_but_not_in_z_task(acetone):
    model, new = acetone
    rise = new.traces[:, 0, 50:60].mean(axis=1) - new.traces[:, 0, :30].mean(axis=1)
    assert probe(new.X[:, :, 50:60].mean(axis=2) / new.X[:, :, :30].mean(axis=2), rise) > 0.9
    assert probe(model.confounder_code(new.X), rise) > 0.9
    assert probe(model.transform(new.X), rise) < 0.1


def test_predictions_come_from_z_task_alone(acetone):
    model, new = acetone
    np.testing.assert_array_equal(model.pipeline_.in_double.head(model.transform(new.X))[0], model.predict_proba(new.X))


def test_probabilities_are_calibrated_on_new_days(acetone):
    model, new = acetone
    confidence, right = model.predict_proba(new.X).max(axis=1), model.predict(new.X) == new.y
    for band in np.array_split(np.argsort(confidence), 3):
        assert abs(confidence[band].mean() - right[band].mean()) < 0.12


def test_the_model_survives_a_reversed_tie_that_defeats_its_plain_twin(arrays):
    train, test = arrays("ketosis", tie=0.85), arrays("ketosis", tie=-0.85, seed=1)
    scores = {}
    for invariant in (True, False):
        model = CIRLClassifier(baseline=30, invariant=invariant, random_state=0)
        said = model.fit(train.X, train.y, train.traces, train.groups).predict(test.X)
        scores[invariant] = f1_score(test.y, said, average="macro")
    assert scores[True] > max(0.7, scores[False] + 0.2)


def test_under_a_close_tie_members_that_lean_on_the_error_in_g_get_little_weight(arrays):
    scores = []
    for chip in range(3):
        train, test = arrays("peppermint", tie=0.92, chip=chip), arrays("peppermint", tie=-0.92, chip=chip, seed=1)
        model = CIRLClassifier(baseline=30, random_state=0).fit(train.X, train.y, train.traces, train.groups)
        scores.append(model.score(test.X, test.y))
    assert np.mean(scores) > 0.6


FORMS = {
    "numbers": lambda wet: wet,
    "list": lambda wet: wet.tolist(),
    "series": lambda wet: pd.Series(wet, index=np.arange(len(wet))[::-1]),
    "categories": lambda wet: np.round(4 * wet).astype(str),
    "trace": lambda wet: np.outer(wet, np.ones(10)),
    "traces": lambda wet: np.stack([np.outer(wet, np.ones(10)), np.full((len(wet), 10), 21.0)], axis=1),
    "ragged": lambda wet: [np.full(5 + row % 4, value) for row, value in enumerate(wet)],
    "frame": lambda wet: pd.DataFrame({"rh": [np.full(10, value) for value in wet], "day": "mon", "none": np.nan}),
    "a third missing": lambda wet: np.where(np.arange(len(wet)) % 3, wet, np.nan),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_confounder_is_removed(form):
    (X, y, wet), (new, truth, _) = tied(240, 0.85, 0), tied(200, -0.85, 1)
    assert CIRLClassifier(random_state=0).fit(X, y, confounder=FORMS[form](wet)).score(new, truth) > 0.8


def test_the_same_data_defeat_a_model_that_is_given_no_confounder():
    (X, y, _), (new, truth, _) = tied(240, 0.85, 0), tied(200, -0.85, 1)
    assert CIRLClassifier(random_state=0).fit(X, y).score(new, truth) < 0.65


def test_a_confounder_missing_for_one_class_does_not_give_the_label_away():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    X, wet = rng.normal(10, 1, (400, 3, 10)), np.where(y, np.nan, rng.normal(size=400))
    assert CIRLClassifier(random_state=0).fit(X[:200], y[:200], confounder=wet[:200]).score(X[200:], y[200:]) < 0.6


def test_a_moist_odour_keeps_its_signal_only_when_invariance_is_conditional():
    (X, y, wet), (new, truth, _) = tied(240, 0.97, 0), tied(400, 0.97, 1)
    scores = [
        CIRLClassifier(conditional=each, random_state=0).fit(X, y, confounder=wet).score(new, truth)
        for each in (True, False)
    ]
    assert scores[0] > max(0.9, scores[1] + 0.1)


@pytest.mark.parametrize("as_confounder", [lambda y: 40.0 + 20 * y, lambda y: np.array(["mon", "tue", "wed"])[y]])
def test_a_confounder_that_the_label_fixes_is_called_inseparable(toy, as_confounder):
    X, y, _ = toy()
    with pytest.warns(CirlWarning, match="cannot be separated"):
        model = CIRLClassifier(random_state=0).fit(X, y, confounder=as_confounder(y))
    assert model.inseparable_ == ["confounder"]
    assert model.score(X, y) > 0.9


def test_a_stuck_meter_counts_as_missing():
    traces = np.random.default_rng(0).normal(50, 1, (6, 40))
    traces[2] = 100
    assert np.isnan(as_matrix(list(traces))).all(axis=1).tolist() == [False, False, True, False, False, False]
    assert np.isnan(ConfounderEncoder().fit(traces).transform(traces)).any(axis=1).sum() == 1


def test_the_regressor_errs_less_under_a_shift_than_its_plain_twin(arrays):
    """A strong dose is read well either way. It is a faint one that tempts a model to read the water."""
    train, test = arrays(tie=0.85, n=240, strength=0.2), arrays(tie=-0.85, n=240, seed=1, strength=0.2)
    errors = {}
    for invariant in (True, False):
        model = CIRLRegressor(baseline=30, invariant=invariant, random_state=0)
        said = model.fit(train.X, train.dose, train.traces, train.groups).predict(test.X)
        errors[invariant] = np.sqrt(np.mean((said - test.dose) ** 2))
    assert errors[True] < min(errors[False], 0.3 * test.dose.std())


def test_where_water_swamps_the_odour_the_linear_features_carry_the_answer(acetone):
    assert sum(acetone[0].view_weights_[name] for name in LINEAR_SETS) > 0.8
