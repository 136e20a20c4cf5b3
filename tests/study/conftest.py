"""A quick stand-in for the real model, and recordings that can be given each fault."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_regressor

from cirl.recordings import Recordings
from cirl.study.checks import run_check
from cirl.study.checks.check import Evidence
from cirl.study.dataset import Dataset
from cirl.study.fits.plan import plan
from cirl.study.fits.running import FitContext, run_fit

AMBIENT = 4


class Linear(BaseEstimator):
    """Ridge on each sensor's rise. Only sensor 0 feels humidity, so to be invariant it leaves that one out."""

    def __init__(self, invariant=True, random_state=None):
        self.invariant = invariant
        self.random_state = random_state

    def transform(self, X):
        rises = np.array([np.nanmean(x[:, AMBIENT:], 1) - np.nanmean(x[:, :AMBIENT], 1) for x in X])
        return rises[:, 1:] if self.invariant else rises

    def solve(self, X, target):
        code = self.transform(X)
        self.centre_, self.level_ = code.mean(0), target.mean(0)
        code = code - self.centre_
        self.weights_ = np.linalg.solve(code.T @ code + np.eye(code.shape[1]), code.T @ target)
        return self

    def output(self, X):
        return (self.transform(X) - self.centre_) @ self.weights_ + self.level_


class Classifier(ClassifierMixin, Linear):
    def fit(self, X, y, confounder=None, groups=None):
        self.classes_, index = np.unique(y, return_inverse=True)
        return self.solve(X, np.eye(len(self.classes_))[index])

    def predict_proba(self, X):
        return softmax(4 * self.output(X), axis=1)


class Regressor(RegressorMixin, Linear):
    def fit(self, X, y, confounder=None, groups=None):
        return self.solve(X, y)

    def predict(self, X):
        return self.output(X)


def make_recordings(
    seed=0,
    n=120,
    classes=2,
    groups=0,
    *,
    signal=3.0,
    tie=0.0,
    wet_sensor=0.0,
    leaky_ambient=0.0,
    by_session=0.0,
    pure=False,
    logs=False,
    regression=False,
    sensors=5,
):
    """Groups differ in humidity and in response, independently. `pure` gives each one class.

    `logs` makes each group a log whose windows drift, with the classes in runs.
    """
    rng = np.random.default_rng(seed)
    group = np.arange(n) * max(groups, 1) // n
    if pure:
        rank = group % classes
    else:
        rank = np.arange(n) * classes * groups // n % classes if logs else np.arange(n) % classes

    def noise(*shape):
        own = rng.normal(size=(n, *shape))
        for row in range(1, n if logs else 0):
            own[row] = 0.8 * own[row - 1] + 0.6 * own[row] if group[row] == group[row - 1] else own[row]
        return own + 0.6 * rng.normal(size=(max(groups, 1), *shape))[group]

    dose = (rank - rank.mean()) / rank.std() + regression * rng.uniform(-0.9, 0.9, n)
    wetness = tie * dose + noise()
    patterns = np.random.default_rng(1).normal(size=(classes, sensors)) * (np.arange(sensors) > 0)
    patterns = patterns - patterns.mean(0)
    patterns /= np.sqrt(np.mean(np.sum(patterns**2, 1)))
    rise = signal * (np.outer(dose, patterns[0]) if regression else patterns[rank]) + noise(sensors)
    rise[:, 0] += wet_sensor * wetness
    rise += by_session * rng.normal(size=(max(groups, 1), classes, sensors))[group, rank]
    ambient = 100 + noise(sensors) + leaky_ambient * dose[:, None]
    exposed = np.arange(10) >= AMBIENT
    X = ambient[..., None] + rise[..., None] * exposed + rng.normal(0, 0.05, (n, sensors, 10))
    humidity = 40 + noise()[:, None] + (30 + 5 * wetness[:, None]) * exposed + rng.normal(0, 0.05, (n, 10))

    names = [f"r{row}.csv" for row in range(n)]
    about = pd.DataFrame({"recording": names, "source": names, "duplicate": np.arange(n), "start": np.arange(n) * 60.0})
    about["label"] = dose if regression else [f"class {at}" for at in rank]
    if groups:
        about["source" if logs else "group"] = [f"g{at}" for at in group]
    channels = tuple(f"s{at}" for at in range(sensors))
    return Recordings(list(X), channels, about, pd.DataFrame({"humidity": list(humidity)}), baseline=AMBIENT)


@pytest.fixture(scope="session")
def make():
    return make_recordings


@pytest.fixture(scope="session")
def stand_in():
    return lambda regression=False, **settings: (Regressor if regression else Classifier)(**settings)


@pytest.fixture(scope="session")
def check():
    """Some checks, on three folds, with only the fits that they read."""

    def run(recordings, estimator, codes, seed=0):
        dataset = Dataset.of(recordings, regression=is_regressor(estimator), folds=3)
        controls = {"confounder": "confounder-predicts-label", "ambient": "baseline-predicts-label"}
        planned = plan(dataset, ["model"], "folds", 3, 1, seed)
        fits = [
            fit._replace(explain=0) for fit in planned if fit.model == "model" or controls.get(fit.purpose) in codes
        ]
        context = FitContext(dataset, {"model": estimator}, seed)
        evidence = Evidence(dataset, fits, [run_fit(context, fit) for fit in fits])
        return {code: run_check(evidence, code) for code in codes}

    return run
