"""Other libraries' estimators, diagnostic intervals, sensor selection and the learning curve."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import cirl
from cirl.study.dataset import Dataset
from cirl.study.fits.adapter import adapted
from cirl.study.fits.curves import curve_fits
from cirl.study.fits.running import FitResult, PlannedFit, Predictions
from cirl.study.results.clinical import Screening, diagnostic_scores
from cirl.study.splits import Split, make_splits


def bare(made):
    """With no control to fit."""
    return replace(made, baseline=None, confounders=made.confounders[[]])


def test_scikit_learns_estimators_run_on_the_same_folds(make, stand_in):
    made = bare(make(n=60, groups=6, signal=5))
    made.X[0], made.X[1][2, 5] = made.X[0][:, :8], np.nan
    rise = FunctionTransformer(lambda X: X[..., -1] - X[..., 0])
    others = {
        "svm": make_pipeline(StandardScaler(), SVC()),
        "searched": make_pipeline(rise, GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2)),
        "ours": stand_in(),
    }
    theirs = cirl.evaluate(made, RandomForestClassifier(10), compare=others, folds=3)
    scores = {row["model"]: row for row in theirs.results["comparisons"]}
    assert all(scores[name]["value"] > 0.85 and "p_holm" in scores[name] for name in others)
    assert scores["model"]["value"] > 0.85
    ours = cirl.evaluate(made, stand_in(), folds=3).predictions
    assert ours["fold"].equals(theirs.predictions["fold"])
    assert ours["prediction"].equals(theirs.predictions["ours"])


def test_another_librarys_regressor(make):
    assert cirl.evaluate(bare(make(n=40, regression=True)), Ridge(), folds=2).results["score"]["r2"] > 0.6


def test_aeon(make):
    summaries = pytest.importorskip("aeon.classification.feature_based").SummaryClassifier
    assert cirl.evaluate(bare(make(n=40, signal=6)), summaries(), folds=2).results["score"]["macro_f1"] > 0.85


def test_the_confounder_reaches_a_model_inside_a_pipeline_and_a_search(make):
    made, inner = make(n=30), GridSearchCV(cirl.CIRLClassifier(baseline=4), {"shrinkage": [1]}, cv=2)
    fitted = adapted(make_pipeline(FunctionTransformer(), inner)).fit(made.X, made.y, confounder=made.confounder)
    assert list(fitted.model_[-1].best_estimator_.ranges_) == ["humidity"]


@pytest.mark.parametrize("wrong", [SVC, StandardScaler(), "forest"])
def test_what_is_no_estimator_is_refused(wrong, make):
    with pytest.raises(cirl.CirlError, match="RandomForestClassifier"):
        cirl.evaluate(make(), wrong)


def test_diagnostic_intervals_hold_the_truth_where_people_give_several_breaths(make):
    made = make(n=180, groups=60, pure=True)
    dataset, rows, rng = Dataset.of(made, regression=False), np.arange(180), np.random.default_rng(0)
    fit, held = PlannedFit("model", "held-out", Split(rows[:0], rows)), []
    for _ in range(30):  # a normal score, 2 apart: at its midpoint, sensitivity and specificity are 0.841
        score = 2 * dataset.y - 1 + 0.8 * rng.normal(size=60)[rows // 3] + 0.6 * rng.normal(size=180)
        p = 1 / (1 + np.exp(-score))
        answers = Predictions.of([FitResult(fit, (p > 0.5).astype(int), np.column_stack([1 - p, p]))])
        found = diagnostic_scores(dataset, answers, Screening(1, 0.9, 0.1))
        intervals = found["diagnostic"]["by"]["recording"]["intervals"] | {
            "at 0.9": found["operating_point"]["interval"]
        }
        truth = {"sensitivity": 0.841, "ppv": 0.371, "npv": 0.979, "auc": 0.921, "at 0.9": 0.764}
        held.append([intervals[name][0] <= value <= intervals[name][1] for name, value in truth.items()])
    assert np.mean(held, axis=0).min() >= 0.9


def test_sensors_are_chosen_without_the_test_recordings(make):
    made = make(n=60, signal=0, sensors=12)
    splits = make_splits(made, folds=3)[:1]
    before = curve_fits(Dataset.of(made, regression=False), "linear", splits, 0)
    for row in splits[0].test:
        made.X[row][7, 4:] += 50 * (made.y[row] == "class 1")
    after = curve_fits(Dataset.of(made, regression=False), "linear", splits, 0)
    assert [fit.sensors for fit in before] == [fit.sensors for fit in after]
    assert all(set(fit.split.train) <= set(splits[0].train) for fit in after)


@pytest.mark.parametrize("thorough", [False, True])
def test_the_smallest_array_keeps_the_sensor_that_cancels_a_nuisance(thorough, make):
    made, rng = make(signal=0, sensors=8), np.random.default_rng(0)
    for x, label in zip(made.X, made.y, strict=True):
        x[[2, 5], 4:] += rng.normal(0, 8)
        x[2, 4:] += 6 * (label == "class 1")
    found = cirl.evaluate(bare(made), LogisticRegression(max_iter=999), folds=3, thorough=thorough).results[
        "sensor_selection"
    ]
    assert sorted(found["smallest"]["names"]) == ["s2", "s5"]
    assert found["model"] == ("This model" if thorough else "Shrinkage LDA")


@pytest.mark.parametrize(
    ("study", "helps"),
    [
        ({"groups": 10, "n": 300, "signal": 3, "by_session": 0.9, "sensors": 12}, "groups"),
        ({"n": 60, "signal": 1.8, "sensors": 30, "classes": 3}, "recordings"),
        ({"groups": 10, "signal": 9}, "neither"),
    ],
)
def test_the_learning_curve_says_what_would_help(study, helps, make, stand_in):
    assert cirl.evaluate(bare(make(**study)), stand_in(invariant=False)).results["learning_curve"]["helps"] == helps


def test_an_evaluation_shows_itself_briefly_and_safely(make, stand_in):
    made = bare(make(n=40, groups=2, pure=True))
    evaluation = cirl.evaluate(replace(made, about=made.about.assign(label="<b>" + pd.Series(made.y))), stand_in())
    assert len(repr(evaluation)) < 150
    assert evaluation.results["verdict"]["headline"] in evaluation._repr_html_()
    assert "&lt;b&gt;class 0" in evaluation._repr_html_()
