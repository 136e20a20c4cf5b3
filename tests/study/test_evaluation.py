import json
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, r2_score, roc_auc_score

import cirl
from cirl.simulation import simulate
from cirl.study.checks import CHECKS
from cirl.study.fits.running import run_fit


@pytest.fixture(scope="module")
def evaluated(make, stand_in):
    made = make(groups=10, signal=1.5)
    return made, cirl.evaluate(made, stand_in(), folds=3, repeats=2, jobs=2)


def test_every_score_follows_from_the_stored_predictions(evaluated):
    made, (results, table) = evaluated[0], (evaluated[1].results, evaluated[1].predictions)
    assert list(table["recording"]) == 2 * list(made.about["recording"])
    assert (table.groupby(["repeat", "group"])["fold"].nunique() == 1).all()
    assert results["score"]["macro_f1"] == pytest.approx(f1_score(table["label"], table["prediction"], average="macro"))
    assert results["score"]["macro_auc"] == pytest.approx(roc_auc_score(table["label"], table["p_class 1"]))
    assert [row["model"] for row in results["comparisons"]] == ["model", "plain", "linear", "forest"]
    for row in results["comparisons"][1:]:
        assert row["value"] == pytest.approx(f1_score(table["label"], table[row["model"]], average="macro"))
    right = (table["label"] == table["prediction"]).groupby(table["group"]).mean()
    assert {row["name"]: row["accuracy"] for row in results["groups"]} == pytest.approx(right.to_dict())
    low, high = results["score"]["intervals"]["macro_f1"]
    assert low < results["score"]["macro_f1"] < high


def test_results_do_not_depend_on_the_cores(evaluated, stand_in):
    alone = cirl.evaluate(evaluated[0], stand_in(), folds=3, repeats=2, jobs=1)
    assert alone.results == evaluated[1].results
    pd.testing.assert_frame_equal(alone.predictions, evaluated[1].predictions)


def test_no_fit_sees_its_test_recordings(make, stand_in):
    class Memory(type(stand_in())):
        """Perfect on any recording that it was trained on, and blind otherwise."""

        def fit(self, X, y, confounder=None, groups=None):
            self.classes_, self.seen_ = np.unique(y), {x.tobytes(): label for x, label in zip(X, y, strict=True)}
            return super().fit(X, y)

        def predict_proba(self, X):
            return np.array([self.classes_ == self.seen_.get(x.tobytes(), self.classes_[0]) for x in X], float)

    twice = make(n=40, groups=4).take(np.tile(np.arange(40), 2))
    twice = replace(twice, about=twice.about.assign(source=np.arange(80), group=np.arange(80) // 16))
    table = cirl.evaluate(twice, Memory(), folds=3).predictions
    answers = table.filter(regex="^(prediction|plain|model:)")
    assert answers.shape[1] >= 5
    assert (answers == "class 0").all(axis=None)


def test_regression(make, stand_in):
    evaluation = cirl.evaluate(make(regression=True, groups=6), stand_in(True), split="leave-one-group-out")
    score, table = evaluation.results["score"], evaluation.predictions
    assert score["r2"] == pytest.approx(r2_score(table["label"], table["prediction"]))
    assert score["intervals"]["rmse"][0] < score["rmse"] < score["intervals"]["rmse"][1]
    assert table["fold"].nunique() == 6


def ragged_with_gaps(made):
    rng = np.random.default_rng(0)
    X = [x[:, : rng.integers(7, 11)].copy() for x in made.X]
    for x in X[::3]:
        x[rng.integers(5), rng.integers(7)] = np.nan
    humidity = [
        trace[: x.shape[1]] * (np.nan if row % 7 == 0 else 1)
        for row, (x, trace) in enumerate(zip(X, made.confounders["humidity"], strict=True))
    ]
    return replace(made, X=X, confounders=pd.DataFrame({"humidity": humidity, "dead": np.nan, "stuck": 1.0}))


def changed(made, **columns):
    return replace(made, about=made.about.assign(**columns))


AWKWARD = {
    "three a class": (lambda make: make(n=6), "only 3 of"),
    "a class of one": (lambda make: make(n=30, classes=3).take(np.r_[0:30:3, 1:30:3, 2]), "never seen their class"),
    "a day a class": (lambda make: make(n=30, groups=2, pure=True), "never seen their class"),
    "one group": (lambda make: make(n=30, groups=1), "With no groups"),
    "a log a class": (lambda make: make(n=60, groups=2, pure=True, logs=True), "blocks of time"),
    "ragged, with gaps": (lambda make: ragged_with_gaps(make(n=45, groups=3)), "held out by group (3)"),
    "some unlabelled": (lambda make: changed(make(n=30), label=["a", "b", None] * 10), "10 recordings have no label"),
    "some ungrouped": (lambda make: changed(make(n=30), group=["a", "b", None] * 10), "(none)"),
    "numbers for classes": (lambda make: changed(make(n=30), label=[10, 5] * 15), '"positive": "10"'),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_data_is_evaluated_and_explained(name, make, stand_in):
    build, said = AWKWARD[name]
    results = cirl.evaluate(build(make), stand_in(), folds=4).results
    assert said in json.dumps(results, allow_nan=False)
    assert [check["code"] for check in results["checks"]] == list(CHECKS)
    assert 0 <= results["score"]["macro_f1"] <= 1


def test_a_control_that_the_model_refuses_is_not_run(make, stand_in):
    class Picky(type(stand_in())):
        def fit(self, X, y, confounder=None, groups=None):
            if len(X) < 30:
                raise cirl.CirlError("Too few for me.")
            return super().fit(X, y)

    shift = cirl.evaluate(make(n=60), Picky(), folds=3).results["checks"][-1]
    assert (shift["status"], shift["message"][-15:]) == ("not run", "Too few for me.")
    with pytest.raises(cirl.CirlError, match=r"In fold \d, with 20 training recordings: Too few"):
        cirl.evaluate(make(n=30), Picky(), folds=3)


@pytest.mark.parametrize(
    ("columns", "settings", "mend"),
    [
        ({"label": "a"}, {}, "two or more different labels"),
        ({"label": np.arange(120)}, {}, "--regression"),
        ({}, {"positive": "sick"}, "class 0 and class 1"),
        ({}, {"specificity": 90}, "such as 0.9"),
        ({}, {"jobs": 0}, "--jobs"),
    ],
)
def test_mistakes_name_their_mend(columns, settings, mend, make, stand_in):
    with pytest.raises(cirl.CirlError, match=mend):
        cirl.evaluate(changed(make(), **columns), stand_in(), **settings)


def test_importance_finds_the_sensor_and_the_moments(make, stand_in):
    made = make(n=60, signal=0)
    for x, label in zip(made.X, made.y, strict=True):
        x[2, 7:] += 20 * (label == "class 1")
    importance = cirl.evaluate(made, stand_in(), folds=3).plot_data["importance"]
    assert importance["sensors"].argmax() == 2
    assert importance["sensors"][0] == 0  # the invariant stand-in never reads it
    assert importance["moments"][-2:].min() > 3 * importance["moments"][:5].max()


def test_the_fingerprint_follows_the_values_and_not_the_paths(make):
    from cirl.study.provenance import fingerprint

    made = make()
    assert fingerprint(made) == fingerprint(changed(make(), recording="moved", source="moved"))
    assert len({fingerprint(each) for each in (made, make(1), make(tie=1), changed(made, label=made.y[::-1]))}) == 4


def test_a_forests_warning_of_small_classes_stays_silent_whichever_thread_restores_the_filters(monkeypatch):
    def run_and_warn(context, fit):
        warnings.warn("The number of unique classes is greater than 50% of the number of samples.", stacklevel=1)
        return run_fit(context, fit)

    monkeypatch.setattr("cirl.study.evaluation.run_fit", run_and_warn)
    with warnings.catch_warnings(record=True, action="always") as shown:
        cirl.evaluate(simulate("ketosis", n=8), folds=2, jobs=1)
    assert not [each for each in shown if "unique classes" in str(each.message)]
