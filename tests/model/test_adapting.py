import numpy as np
import pytest
from sklearn.metrics import f1_score

from cirl import CIRLClassifier, CirlError, CIRLRegressor, load

DRIFT = np.array([1.2, 0.85, 1.1])[:, None]


def test_a_few_recordings_undo_a_drift_and_leave_the_old_model_alone(toy, tmp_path):
    (X, y, wet), (new, truth, _) = toy(90), toy(99, seed=1)
    new = new * DRIFT
    CIRLClassifier(random_state=0).fit(X, y, confounder=wet).save(tmp_path / "old.cirl")
    model = load(tmp_path / "old.cirl")
    before = model.predict_proba(new)
    model.adapt(new[:9], truth[:9]).save(tmp_path / "new.cirl")
    adapted = load(tmp_path / "new.cirl")
    assert model.score(new[9:], truth[9:]) < 0.7 < 0.95 < adapted.score(new[9:], truth[9:])
    assert (adapted.assess(new[9:])["status"] == "ok").mean() > 0.9
    assert (adapted.assess(new[9:, ::-1] * DRIFT)["status"] == "ok").mean() < 0.1
    assert adapted.adapt(X[:9], y[:9]).score(X[9:], y[9:]) > 0.95
    np.testing.assert_array_equal(model.predict_proba(new), before)


@pytest.mark.parametrize("shown", [[0, 3, 6, 9, 12, 15], [0, 1, 2], [0, 1, 3, 4, 6, 7], [0, 1, 2, 3, 4]])
def test_classes_that_are_shown_seldom_or_never_are_not_forgotten(toy, shown):
    (X, y, wet), (new, truth, _) = toy(90, signal=3), toy(99, seed=1, signal=3)
    adapted = CIRLClassifier(random_state=0).fit(X, y, confounder=wet).adapt(new[shown] * DRIFT, truth[shown])
    assert adapted.score(new[20:] * DRIFT, truth[20:]) > 0.9


@pytest.mark.parametrize("count", [1, 8])
def test_a_regressor_adapts(toy, count):
    (X, y, wet), (new, truth, _) = toy(90, classes=2, signal=3), toy(99, classes=2, seed=1, signal=3)
    model, new = CIRLRegressor(random_state=0).fit(X, 10.0 * y, confounder=wet), new * DRIFT
    adapted = model.adapt(new[:count], 10.0 * truth[:count])
    assert adapted.score(new[8:], 10.0 * truth[8:]) > max(0.8, model.score(new[8:], 10.0 * truth[8:]))


def test_an_unknown_class_is_named(toy):
    X, y, _ = toy()
    with pytest.raises(CirlError, match="does not know the class '7'"):
        CIRLClassifier().fit(X, y).adapt(X[:2], [0, 7])


def test_on_real_drift_it_beats_the_old_model_and_the_few_recordings_alone(shared):
    X, y, batch = map(np.load(shared / "board/data/drift.npz").get, ("X", "y", "groups"))
    early = np.isin(batch, np.unique(batch)[:3])
    old, scores = CIRLClassifier(random_state=0).fit(X[early], y[early], batch[early], batch[early]), []
    for seed, later in enumerate(np.tile(np.unique(batch)[3:], 3)):
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(batch == later))
        few = np.concatenate([rows[y[rows] == label][:3] for label in np.unique(y[rows])])
        rest = np.setdiff1d(rows, few)
        models = old.adapt(X[few], y[few]), old, CIRLClassifier(random_state=0).fit(X[few], y[few])
        scores.append(
            [f1_score(y[rest], each.predict(X[rest]), average="macro", labels=np.unique(y[rest])) for each in models]
        )
    assert np.mean(scores, axis=0).argmax() == 0
