"""The paper preset through the estimator. Fits share one shape, so that few programs are compiled."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import f1_score

from cirl import CIRLClassifier, CirlError, CIRLRegressor, load


@pytest.fixture(scope="module")
def data(toy):
    X, y, wet = toy()
    return X, y, wet[:, None] * np.linspace(0.5, 1, 12)


@pytest.fixture(scope="module")
def model(data):
    return CIRLClassifier("paper", max_epochs=60, random_state=0).fit(*data)


def test_it_has_the_papers_sizes(model, data):
    shapes = {
        name: value.shape
        for name, value in (model.pipeline_.encoder.weights | model.pipeline_.head.readout.weights).items()
    }
    assert [shapes[f"encoder.{depth}.kernel"] for depth in range(3)] == [(3 * 3, 256), (3 * 256, 128), (3 * 128, 64)]
    assert [shapes[f"decoder.{depth}.kernel"] for depth in range(3)] == [(256, 3 * 3), (128, 3 * 256), (64, 3 * 128)]
    assert [shapes[f"head.{name}.weight"] for name in ("0", "1", "out")] == [(32, 256), (256, 128), (128, 3)]
    assert (model.transform(data[0]).shape, model.confounder_code(data[0]).shape) == ((48, 32), (48, 20))


def test_it_learns_and_keeps_a_history_of_each_loss(model, toy):
    assert model.score(*toy(seed=1)[:2]) > 0.9
    for loss in ("reconstruction", "task"):
        assert model.history_[loss][-1] < 0.5 * model.history_[loss][0]
    assert model.history_["confounder"].min() > 0


def test_one_seed_gives_one_result_with_or_without_a_callback(model, data):
    epochs = []
    again = clone(model).fit(*data, on_epoch=lambda _, losses: epochs.append(losses["task"]))
    np.testing.assert_array_equal(again.predict_proba(data[0]), model.predict_proba(data[0]))
    np.testing.assert_array_equal(epochs, model.history_["task"])
    other = clone(model).set_params(random_state=1).fit(*data)
    assert not np.array_equal(other.predict_proba(data[0]), model.predict_proba(data[0]))


def test_neither_the_batch_nor_padding_changes_an_answer(model, data):
    X = data[0]
    padded = np.pad(X[0, :, :7], ((0, 0), (0, 30)), constant_values=np.nan)
    alone = model.predict_proba([X[0, :, :7]])[0]
    np.testing.assert_allclose(model.predict_proba([X[1], padded, 50 * X[2]])[1], alone, atol=1e-9)


def test_early_stopping_returns_the_best_epoch(data):
    X, _, wet = data
    y, held = np.random.default_rng(0).permutation(48) % 3, np.arange(48) < 10
    model = CIRLClassifier("paper", patience=3, random_state=0).fit(X, y, wet, validation=held)
    scores = model.history_["validation_score"]
    best = np.argmax(scores - 1e-3 * model.history_["validation_loss"])
    assert len(scores) == best + 1 + 3
    assert f1_score(y[held], model.predict(X[held]), average="macro") == pytest.approx(scores[best], abs=1e-6)


def test_validation_recordings_do_not_shape_the_weights(data):
    X, y, wet = data
    held, model = np.arange(48) < 10, CIRLClassifier("paper", max_epochs=2, patience=None, random_state=0)
    first = clone(model).fit(X, y, wet, validation=held)
    second = clone(model).fit(X + 9 * held[:, None, None], y, wet + 9 * held[:, None], validation=held)
    np.testing.assert_array_equal(first.transform(X), second.transform(X))


def test_the_baseline_has_one_code_and_neither_decoder_nor_adversary(data):
    model = CIRLClassifier("paper", invariant=False, max_epochs=9, patience=None, random_state=0).fit(*data)
    assert (model.transform(data[0]).shape[1], model.confounder_code(data[0]).shape[1]) == (52, 0)
    assert model.history_["reconstruction"].tolist() == model.history_["confounder"].tolist() == [0] * 9
    assert "validation_score" not in model.history_
    assert set(model.assess(data[0])["status"]) <= {"ok", "unfamiliar"}


def test_the_reconstruction_ablation_ignores_the_humidity(model, data):
    X, y, wet = data
    for weight, same in ((0.0, True), (0.3, False)):
        ablation = clone(model).set_params(adversary_weight=weight, max_epochs=3)
        one, other = (clone(ablation).fit(X, y, each).transform(X) for each in (wet, wet[::-1]))
        assert np.array_equal(one, other) == same


def test_balanced_loss_weights_move_and_stay_in_bounds(model, data):
    history = clone(model).set_params(balance_weights=True, max_epochs=30).fit(*data).history_
    for name, (low, high) in {"reconstruction": (0.5, 2), "task": (0.5, 2), "adversary": (0.1, 0.5)}.items():
        curve = history[f"{name}_weight"]
        assert low - 1e-6 <= curve.min() < curve.max() <= high + 1e-6
    assert np.ptp(model.history_["task_weight"]) == 0


def test_it_saves_and_loads(model, data, tmp_path):
    model.save(tmp_path / "paper.cirl")
    assert load(tmp_path / "paper.cirl").assess(data[0]).equals(model.assess(data[0]))


def test_it_adapts_given_every_class(model, toy):
    X, y, _ = toy(seed=2)
    X = X + np.array([3.0, -3.0, 2.0])[:, None]
    assert model.adapt(X[:12], y[:12]).score(X[12:], y[12:]) > max(0.8, model.score(X[12:], y[12:]))
    with pytest.raises(CirlError, match="every class"):
        model.adapt(X[:2], y[:2])


def test_it_regresses_with_a_categorical_confounder(toy):
    X, y, wet = toy(classes=2)
    model = CIRLRegressor("paper", max_epochs=60, random_state=0).fit(X, 100.0 + 5 * y, (wet > 50).astype(str))
    assert model.score(X, 100.0 + 5 * y) > 0.7
