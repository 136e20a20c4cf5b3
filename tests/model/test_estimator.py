import pickle
import subprocess
import sys
from typing import get_args

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from cirl import CIRLClassifier, CirlError, CIRLRegressor, load
from cirl.errors import CirlWarning
from cirl.model.preprocessing.features import FEATURE_SETS
from cirl.model.settings import FeatureSet, Settings


@parametrize_with_checks([CIRLClassifier(random_state=0), CIRLRegressor(random_state=0)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_estimator_and_settings_share_their_defaults():
    assert Settings().model_dump().items() <= CIRLClassifier().get_params().items()


def test_the_settings_offer_every_view_and_no_other():
    assert get_args(FeatureSet) == tuple(FEATURE_SETS)


def test_one_seed_gives_one_result_and_survives_pickling(toy):
    X, y, wet = toy()
    model = CIRLClassifier(random_state=3).fit(X, y, confounder=wet)
    np.testing.assert_array_equal(clone(model).fit(X, y, confounder=wet).predict_proba(X), model.predict_proba(X))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X))


def test_confounder_and_groups_are_routed_through_a_search_and_a_pipeline(toy):
    X, y, wet = toy()
    with sklearn.config_context(enable_metadata_routing=True):
        model = CIRLClassifier(random_state=0).set_fit_request(confounder=True, groups=True)
        pipeline = make_pipeline(FunctionTransformer(), model)
        search = GridSearchCV(pipeline, {"cirlclassifier__shrinkage": [0.5, 2]}, cv=GroupKFold(2))
        search.fit(X, y, confounder=wet, groups=np.arange(len(y)) // 12)
    assert search.best_score_ > 0.9
    assert list(search.best_estimator_[-1].ranges_) == ["confounder"]


@given(
    channels=st.integers(1, 5),
    steps=st.integers(1, 140),
    classes=st.integers(2, 4),
    each=st.integers(1, 4),
    ambient=st.booleans(),
    holes=st.booleans(),
)
def test_any_shape_gives_probabilities_that_ignore_the_rest_of_the_batch(
    toy, channels, steps, classes, each, ambient, holes
):
    X, y, _ = toy(classes * each, channels, steps, classes)
    if holes:
        X[:, :, 1:-1][np.random.default_rng(0).random(X[:, :, 1:-1].shape) < 0.2] = np.nan
    model = CIRLClassifier(baseline=steps // 3 if ambient else None, random_state=0).fit(X, y)
    together = model.predict_proba(X)
    np.testing.assert_allclose(together.sum(axis=1), 1)
    np.testing.assert_allclose(model.predict_proba([X[-1]])[0], together[-1], atol=1e-9)
    assert len(model.assess(X)) == len(X)


@pytest.mark.parametrize(("channels", "steps"), [(1, 1), (128, 5), (2, 5000)])
def test_three_recordings_a_class_are_enough(toy, channels, steps):
    (X, y, wet), (new, truth, _) = (toy(n, channels, steps, seed=n, signal=0) for n in (9, 60))
    model = CIRLClassifier(random_state=0).fit(X + 5 * y[:, None, None], y, confounder=wet)
    assert model.score(new + 5 * truth[:, None, None], truth) > 0.85


def test_a_recordings_length_cannot_give_its_label_away():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    noise = [rng.normal(10, 1, (3, rng.integers(20, 30) + 20 * label)) for label in y]
    with pytest.warns(CirlWarning, match="lengths follow their labels"):
        model = CIRLClassifier(length=50, random_state=0).fit(noise[:100], y[:100])
    assert model.score(noise[100:], y[100:]) < 0.62


def test_lengths_unrelated_to_the_label_are_padded_and_not_cut(toy):
    X, y, _ = toy(steps=30)
    ragged = [each[:, : 20 + 10 * (row // 3 % 2)] for row, each in enumerate(X)]
    model = CIRLClassifier(length=170, random_state=0).fit(ragged, y)
    assert model.pipeline_.steps == 30
    assert model.score(ragged, y) > 0.9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.zeros(48)}, "only one class"),
        ({"y": np.arange(47) % 2}, "47 labels"),
        ({"y": np.array([None, *"ab" * 23, "a"])}, "Recording 0 has no label"),
        ({"y": np.linspace(0, 1, 48)}, "CIRLRegressor"),
        ({"confounder": np.ones(5)}, "5 values"),
        ({"confounder": 50.0}, "confounder must be"),
        ({"groups": np.ones(5)}, "5 values"),
        ({"X": [np.ones((3, 5))] * 47 + [np.ones((2, 5))]}, "Recording 47 has shape"),
        ({"X": np.full((48, 2, 4), np.nan)}, "holds no value"),
    ],
)
def test_bad_data_are_named(toy, change, message):
    X, y, _ = toy()
    with pytest.raises(CirlError, match=message):
        CIRLClassifier().fit(**({"X": X, "y": y} | change))


@pytest.mark.parametrize("setting", [{"preset": "fast"}, {"baseline": 12}, {"baseline": "30s"}, {"shrinkage": 0}])
def test_bad_settings_are_named(toy, setting):
    with pytest.raises(CirlError, match=next(iter(setting))):
        CIRLClassifier(**setting).fit(*toy()[:2])


def test_the_default_model_needs_no_jax_and_changes_no_global_setting():
    script = """
import sys, numpy as np, sklearn, threadpoolctl, scipy.linalg
def state(): return sklearn.get_config(), np.geterr(), [pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
before = state()
from cirl import CIRLClassifier
X = np.random.default_rng(0).normal(size=(12, 2, 9))
CIRLClassifier().fit(X, np.arange(12) % 2).assess(X)
sys.exit("jax" in sys.modules or state() != before)
"""  # noqa: E501
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_columns_of_a_data_frame_are_checked_by_name_even_after_saving(toy, tmp_path):
    X, y, _ = toy(steps=1)
    table = pd.DataFrame(X[:, :, 0], columns=["mq2", "mq3", "mq135"])
    CIRLClassifier(random_state=0).fit(table, y).save(tmp_path / "nose.cirl")
    model = load(tmp_path / "nose.cirl")
    assert model.channels_ == tuple(model.feature_names_in_) == ("mq2", "mq3", "mq135")
    for method in (model.predict, model.assess, model.transform):
        with pytest.raises(CirlError, match="same order"):
            method(table[["mq3", "mq2", "mq135"]])


def test_set_output_gives_the_code_as_a_data_frame_and_leaves_the_answers(toy):
    X, y, _ = toy()
    model = CIRLClassifier(random_state=0).fit(X, y)
    answers = model.predict_proba(X)
    assert list(model.set_output(transform="pandas").transform(X)) == ["cirlclassifier0", "cirlclassifier1"]
    np.testing.assert_array_equal(model.predict_proba(X), answers)


def test_a_weight_counts_and_is_never_taken_for_the_confounder(toy):
    X, y, _ = toy(90)
    wrong = np.where(np.arange(90) < 54, (y + 1) % 3, y)
    weights = np.where(np.arange(90) < 54, 1e-3, 1)
    assert CIRLClassifier(random_state=0).fit(X, wrong).score(X, y) < 0.5
    assert CIRLClassifier(random_state=0).fit(X, wrong, sample_weight=weights).score(X, y) > 0.9
    with pytest.raises(CirlError, match="confounder= or sample_weight="):
        CIRLClassifier().fit(X, y, weights)


def test_two_columns_are_two_confounders_and_not_one_trace(toy):
    X, y, wet = toy()
    climate = np.column_stack([wet, np.linspace(18, 25, len(y))])
    as_array, as_table = (CIRLClassifier(random_state=0).fit(X, y, each) for each in (climate, pd.DataFrame(climate)))
    np.testing.assert_array_equal(as_array.predict_proba(X), as_table.predict_proba(X))
    assert len(as_array.ranges_) == 2


@pytest.mark.parametrize("setting", [{"max_epochs": 5}, {"patience": None}, {"learning_rate": 0.1}, {"task_weight": 1}])
def test_a_setting_of_the_other_preset_is_named(toy, setting):
    with pytest.warns(CirlWarning, match=f"default preset makes no use of {next(iter(setting))}"):
        CIRLClassifier(**setting).fit(*toy()[:2])


def test_saved_settings_that_have_lost_their_meaning_are_named_and_passed_over():
    assert Settings.checked({"refine_epochs": 0}) == Settings()
    with pytest.warns(CirlWarning, match="refine_epochs = 5; views, as 'slope steps'"):
        settings = Settings.checked({"refine_epochs": 5, "views": ["level", "slope steps"], "shrinkage": 2})
    assert settings == Settings(shrinkage=2)
