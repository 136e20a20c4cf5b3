import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from cirl import CirlError, ConfounderRemover


def sensors(n, tie, seed, width=6):
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    wet = tie * (2 * y - 1) + np.sqrt(1 - tie**2) * rng.normal(size=n)
    water, odour = np.linspace(0.5, 1.5, width), 0.3 * (-1) ** np.arange(width)
    return 50 + np.outer(wet, water) + np.outer(y, odour) + 0.1 * rng.normal(size=(n, width)), y, wet


def test_a_probe_finds_humidity_before_and_not_after():
    (X, y, wet), (new, _, humidity) = sensors(300, 0.8, 0), sensors(400, 0, 1)
    cleaned = ConfounderRemover().fit(X, y, confounder=wet).transform(new)
    before, after = (cross_val_score(LinearRegression(), each, humidity).mean() for each in (new, cleaned))
    assert after < 0.1 < 0.9 < before


@pytest.mark.parametrize("width", [6, 400])
def test_it_saves_a_forest_from_a_reversed_tie(width):
    (X, y, wet), (new, truth, _) = sensors(200, 0.9, 0, width), sensors(200, -0.9, 1, width)
    forest = RandomForestClassifier(20, random_state=0)
    assert forest.fit(X, y).score(new, truth) < 0.5
    with sklearn.config_context(enable_metadata_routing=True):
        model = make_pipeline(ConfounderRemover().set_fit_request(confounder=True), forest).fit(X, y, confounder=wet)
    assert pickle.loads(pickle.dumps(model)).score(new, truth) > 0.9


@given(seed=st.integers(0, 99), unit=st.floats(-6, 6), labels=st.sampled_from(["none", "classes", "doses"]))
def test_it_is_a_projection_in_the_features_own_units(seed, unit, labels):
    X, y, wet = sensors(40, 0.3, seed)
    y = {"none": None, "classes": y, "doses": y + np.linspace(0, 0.1, 40)}[labels]
    remover, gains = ConfounderRemover().fit(X, y, confounder=wet), 10 ** (unit * np.linspace(-1, 1, 6))
    cleaned = remover.transform(X)
    np.testing.assert_allclose(remover.transform(cleaned), cleaned, rtol=1e-6)
    np.testing.assert_allclose(
        ConfounderRemover().fit_transform(X * gains, y, confounder=wet), cleaned * gains, rtol=1e-5
    )


def test_a_confounder_with_no_effect_removes_nothing():
    X, y, _ = sensors(200, 0, 0)
    remover = ConfounderRemover().fit(X, y, confounder=np.random.default_rng(5).normal(size=200))
    np.testing.assert_array_equal(remover.transform(X), X)


def test_it_keeps_the_columns_names_and_asks_for_the_confounder():
    X, y, wet = sensors(40, 0, 0)
    table = pd.DataFrame(X, columns=list("abcdef"))
    assert list(ConfounderRemover().set_output(transform="pandas").fit_transform(table, y, confounder=wet)) == list(
        table
    )
    with pytest.raises(CirlError, match="needs confounder="):
        ConfounderRemover().fit(table, y)
