from types import SimpleNamespace

import numpy as np
import pytest

from cirl import CIRLClassifier
from cirl.simulation import simulate


def _arrays(experiment="acetone", **settings):
    recordings = simulate(experiment, **settings)
    traces = np.stack([np.stack(column) for _, column in recordings.confounders.items()], axis=1)
    dose = recordings.about["dose"].to_numpy()
    return SimpleNamespace(X=np.stack(recordings.X), y=recordings.y, traces=traces, groups=recordings.groups, dose=dose)


def _toy(n=48, channels=3, steps=12, classes=3, seed=0, signal=1.0):
    rng = np.random.default_rng(seed)
    y, wet = np.arange(n) % classes, rng.normal(size=n)
    odours = np.random.default_rng(99).normal(size=(classes + 1, channels, 1)) * np.linspace(0.5, 1, steps)
    X = 20 + signal * odours[y] + wet[:, None, None] * odours[-1] + 0.1 * rng.normal(size=(n, channels, steps))
    return X, y, 50 + 5 * wet


@pytest.fixture(scope="session")
def arrays():
    """Makes a simulated experiment as arrays."""
    return _arrays


@pytest.fixture(scope="session")
def toy():
    """Makes a small, easy problem: X, y and a humidity a recording."""
    return _toy


@pytest.fixture(scope="session")
def acetone():
    """A default model of the simulated acetone set, and fresh recordings from other days."""
    train = _arrays(seed=0)
    model = CIRLClassifier(baseline=30, random_state=0).fit(train.X, train.y, train.traces, train.groups)
    return model, _arrays(seed=1, n=400)
