from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import optuna
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.linear_model import Ridge

import cirl
from cirl import CIRLClassifier, CirlError, CIRLRegressor, Tuned
from cirl.model.settings import Settings
from cirl.study.dataset import Dataset
from cirl.tuning import objective as objective_module
from cirl.tuning import search
from cirl.tuning.objective import Objective
from cirl.tuning.space import SearchSpace
from cirl.tuning.swapping import swapped_score
from cirl.workflow import ModelSettings, build, train

ONE_VIEW = {"views": ("level",)}


def run_after(objective, *curves):
    """The untuned model's trial, in a search whose earlier trials had these scores."""
    records = [{"point": {}, "curve": curve, "pruned": False, "release": search.RELEASE} for curve in curves]
    study = search._study(SearchSpace({}, {}), records, 0, search._WARM_UP[objective.step])
    return search.run_trial(objective, study.ask())


def test_the_paper_preset_searches_table_2_from_table_2():
    space = SearchSpace.of(CIRLClassifier("paper"))
    assert space.describe() == {
        "learning_rate": [1e-4, 1e-2],
        "reconstruction_weight": [0.5, 2],
        "task_weight": [0.5, 2],
        "adversary_weight": [0.1, 0.5],
    }
    assert list(space.start.values()) == [3e-4, 1.0, 1.5, 0.3]
    assert SearchSpace.of(CIRLClassifier("paper", invariant=False)).start == {"learning_rate": 1e-3}


def test_the_first_trial_is_the_untuned_model(tiny):
    model = build(tiny)
    start = clone(model).set_params(**SearchSpace.settings(SearchSpace.of(model).start))
    answers = [each.fit(tiny.X, tiny.y, tiny.confounder).predict_proba(tiny.X) for each in (model, start)]
    np.testing.assert_array_equal(*answers)


def test_a_given_setting_stays_fixed_even_at_its_default(tiny):
    found = cirl.tune(tiny, ModelSettings(shrinkage=Settings().shrinkage, adversary_weight=0, **ONE_VIEW), trials=2)
    assert list(found.results["best"]["settings"]) == ["sharpness"]
    assert (found.settings.adversary_weight, found.settings.views) == (0, ONE_VIEW["views"])
    with pytest.raises(CirlError, match="nothing left to tune"):
        cirl.tune(tiny, found.settings)


@given(st.integers(0, 2**32 - 1))
def test_every_proposal_is_a_valid_setting(seed):
    for preset in ("default", "paper"):
        space = SearchSpace.of(CIRLClassifier(preset))
        study = search._study(space, [], seed, 1)
        first, second = (study.ask(space.distributions).params for _ in range(2))
        assert first == space.start != second
        Settings.checked(SearchSpace.settings(second))


def test_the_search_learns_where_the_score_is_high(capfd):
    def height(settings, report):
        report(-abs(np.log10(settings["learning_rate"]) + 2.4))

    hill = SimpleNamespace(step="fold", most_steps=1, run=height)
    verbosity = optuna.logging.get_verbosity()
    records = search.search(hill, SearchSpace.of(CIRLClassifier("paper", invariant=False)), 48, 0)
    misses = [-record["curve"][-1] for record in records]
    assert np.median(misses[24:]) < 0.25  # drawn at random, 0.6
    assert misses[search.best(records)] == min(misses) < 0.05
    assert (optuna.logging.get_verbosity(), capfd.readouterr().err) == (verbosity, "")


def test_cores_change_no_result(tiny):
    one, two = (cirl.tune(tiny, ModelSettings(**ONE_VIEW), trials=10, jobs=jobs) for jobs in (1, 2))
    assert one.results == two.results
    assert one.trials["validation_score"].idxmax() == one.results["best"]["trial"]


@pytest.mark.parametrize("bend", [np.positive, lambda wetness: np.tanh(4 * wetness) - wetness / 5])
def test_leaning_on_the_confounder_earns_nothing(shrink, bend):
    dataset = Dataset.of(shrink(n=400, tie=0.9), regression=False)
    rows, sign, rng = np.arange(400), 2 * dataset.y - 1, np.random.default_rng(0)
    wetness = (dataset.humidity.level - dataset.humidity.level.mean()) / dataset.humidity.level.std()
    leaning = bend(wetness - 0.4) * np.sign(wetness @ sign) + rng.normal(0, 0.1, 400)
    honest = sign + rng.normal(0, 1.6, 400)
    plain, untied = [], []
    for evidence in (leaning, honest):
        predicted = softmax(np.column_stack([-evidence, evidence]), axis=1)
        plain.append(dataset.score(rows, predicted.argmax(axis=1)))
        untied.append(swapped_score(dataset, rows, predicted))
    assert plain[0] > plain[1] + 0.1
    assert untied[0] < 0.6
    assert untied[1] == pytest.approx(plain[1], abs=0.05)


def test_validation_keeps_groups_whole(tiny):
    objective = Objective.of(build(tiny), Dataset.of(tiny, regression=False), 0)
    assert len(objective.splits) == 4
    assert all(not set(tiny.groups[split.train]) & set(tiny.groups[split.test]) for split in objective.splits)


@pytest.mark.parametrize(
    ("settings", "whole", "pruned"), [(ONE_VIEW, 4, 2), ({"preset": "paper", "max_epochs": 12}, 12, 10)]
)
def test_a_hopeless_trial_is_pruned_and_a_hopeful_one_is_not(tiny, settings, whole, pruned):
    estimator = build(tiny, ModelSettings(**settings, invariant=False))
    objective = Objective.of(estimator, Dataset.of(tiny, regression=False), 0)
    free = run_after(objective)
    assert (len(free["curve"]), free["pruned"]) == (whole, False)
    assert run_after(objective, free["curve"]) == free
    assert run_after(objective, [1.1] * whole) == free | {"curve": free["curve"][:pruned], "pruned": True}


def test_trials_share_one_compiled_program_and_survive_diverging(tiny):
    from cirl.model.neural.training import _epoch

    settings = ModelSettings(preset="paper", invariant=False, max_epochs=3)
    cirl.tune(tiny, settings, trials=1)
    programs = _epoch._cache_size()
    found = cirl.tune(tiny, settings, trials=4)
    assert (found.trials["learning_rate"].nunique(), _epoch._cache_size()) == (4, programs)
    objective = Objective.of(build(tiny, settings), Dataset.of(tiny, regression=False), 0)
    assert run_after(objective._replace(estimator=objective.estimator.set_params(learning_rate=1e30)))["pruned"]


def test_a_quantity_can_be_tuned(shrink):
    doses = shrink("acetone", strength=10)
    doses = replace(doses, about=doses.about.assign(label=doses.about["dose"]))
    found = cirl.tune(doses, trials=3)
    assert found.results["objective"].startswith("R²")
    assert found.trials["validation_score"].max() > 0.8
    assert train(doses, found.settings).score(doses.X, doses.y) > 0.8


def test_a_tuned_estimator_answers_as_its_best_settings_do(tiny):
    model = CIRLClassifier(baseline=3, random_state=1, **ONE_VIEW)
    tuned = Tuned(model, trials=3).fit(tiny.X, tiny.y, tiny.confounder, tiny.groups)
    direct = clone(model).set_params(**tuned.best_params_).fit(tiny.X, tiny.y, tiny.confounder, tiny.groups)
    pd.testing.assert_frame_equal(tuned.assess(tiny.X), direct.assess(tiny.X))
    assert list(tuned.classes_) == list(direct.classes_)
    assert is_classifier(tuned)
    assert is_regressor(Tuned(CIRLRegressor()))
    assert not hasattr(Tuned(CIRLRegressor()), "predict_proba")


def test_a_nested_search_never_sees_its_test_fold(tiny, monkeypatch):
    seen, fit_on = [], objective_module.fit_on

    def watched(estimator, settings, dataset, *rest):
        seen.append({recording.astype(np.float32).tobytes() for recording in dataset.recordings.X})
        return fit_on(estimator, settings, dataset, *rest)

    monkeypatch.setattr(objective_module, "fit_on", watched)
    few = tiny.take(np.arange(0, 48, 3))
    result = cirl.evaluate(few, Tuned(build(few, ModelSettings(**ONE_VIEW)), trials=2), folds=2)
    rows = dict(zip(few.about["recording"], (x.astype(np.float32).tobytes() for x in few.X), strict=True))
    folds = [set(names.map(rows)) for _, names in result.predictions.groupby("fold")["recording"]]
    assert all(fold in seen for fold in folds)  # each is the other's training set
    assert set(rows.values()) not in seen


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tiny: cirl.tune(tiny, trials=0), "--trials cannot be 0"),
        (lambda tiny: cirl.tune(tiny, batch=-1), "--batch cannot be -1"),
        (lambda tiny: cirl.tune(tiny, jobs=0), "--jobs cannot be 0"),
        (lambda tiny: cirl.tune(replace(tiny, about=tiny.about.assign(group=tiny.y))), "several groups"),
        (lambda tiny: Tuned(Ridge()).fit(tiny.X, tiny.y), "not Ridge"),
        (lambda tiny: Tuned(CIRLClassifier()).fit(tiny.X, tiny.y, groups=[1, 2]), "'group' has 2 values"),
    ],
)
def test_mistakes_are_explained(tiny, call, message):
    with pytest.raises(CirlError, match=message):
        call(tiny)
