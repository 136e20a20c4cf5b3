import numpy as np
import pytest

from cirl import CIRLClassifier, CirlError, load


def screening(n, seed, prevalence=0.05, signal=1.0):
    rng = np.random.default_rng(seed)
    ill = rng.random(n) < prevalence
    X = 20 + rng.normal(size=(n, 4, 1)) + signal * ill[:, None, None] * np.array([1, -1, 1, 0])[:, None]
    return X + 0.3 * rng.normal(size=(n, 4, 6)), np.where(ill, "cancer", "control")


@pytest.fixture(scope="module")
def cohorts():
    return screening(600, 0), screening(3000, 1)


def fitted(cohorts, **parameters):
    return CIRLClassifier(random_state=0, **parameters).fit(*cohorts[0])


def test_probabilities_follow_the_training_shares_and_the_rare_class_is_still_answered(cohorts):
    model, (X, y) = fitted(cohorts), cohorts[1]
    assert model.predict_proba(X)[:, 0].mean() == pytest.approx(0.05, abs=0.02)
    assert np.mean(model.predict(X)[y == "cancer"] == "cancer") > 0.6


@pytest.mark.parametrize("priors", ["equal", [0.5, 0.5], {"control": 0.5, "cancer": 0.5}])
def test_priors_set_the_probabilities_and_the_answer(cohorts, priors, tmp_path):
    fitted(cohorts, priors=priors).save(tmp_path / "nose.cirl")
    model, (X, _) = load(tmp_path / "nose.cirl"), screening(1000, 2, prevalence=0.5)
    assert model.predict_proba(X)[:, 0].mean() == pytest.approx(0.5, abs=0.1)
    np.testing.assert_array_equal(model.predict(X), model.classes_[model.predict_proba(X).argmax(axis=1)])


@pytest.mark.parametrize(("rule", "label"), [("sensitivity=0.9", "cancer"), ("specificity=0.97", "control")])
def test_a_threshold_chosen_in_training_holds_on_new_people(cohorts, rule, label):
    model, (X, y) = fitted(cohorts, threshold=rule), cohorts[1]
    assert np.mean(model.predict(X)[y == label] == label) == pytest.approx(float(rule.split("=")[1]), abs=0.08)
    np.testing.assert_array_equal(model.predict(X) == "cancer", model.predict_proba(X)[:, 0] > model.threshold_)


def test_a_threshold_may_be_a_probability_of_either_class(cohorts):
    model, (X, _) = fitted(cohorts, threshold=0.8, positive="control"), cohorts[1]
    np.testing.assert_array_equal(model.predict(X) == "control", model.predict_proba(X)[:, 1] > 0.8)
    table = model.assess(X).query("status == 'ok'")
    assert ((table["prediction"] == "control") == (table["p_control"] > 0.8)).all()


@pytest.mark.parametrize(
    "setting",
    [
        {"priors": "even"},
        {"priors": [1, 1]},
        {"priors": [1.0]},
        {"priors": {"cancer": 0.5, "well": 0.5}},
        {"threshold": 2.0},
        {"threshold": "best"},
        {"positive": "ill", "threshold": 0.5},
    ],
)
def test_bad_priors_and_thresholds_are_named(cohorts, setting):
    with pytest.raises(CirlError, match=next(iter(setting))):
        fitted(cohorts, **setting)


def test_with_no_signal_the_held_out_score_is_at_chance_and_the_model_is_unsure():
    X, y = screening(300, 0, prevalence=0.5, signal=0)
    model = CIRLClassifier(random_state=0).fit(X, y)
    assert model.held_out_score_ < 0.6
    assert model.predict_proba(screening(300, 1, signal=0)[0]).max(axis=1).mean() < 0.6
