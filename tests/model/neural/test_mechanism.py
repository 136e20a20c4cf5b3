"""The paper's losses and layers, one claim each."""

from dataclasses import replace

import jax
import numpy as np
import pytest

from cirl.model.neural.layers import convolve, convolve_transposed
from cirl.model.neural.losses import Batch, losses, task_loss
from cirl.model.neural.network import Network

NETWORK = Network(13, 2, 3, 4, 2, 2, filters=(6, 5, 4), head=(8,), adversary=(8, 16))
RECONSTRUCTION, TASK, CONFOUNDER = range(3)
KEPT = [np.ones((9, 8), bool)]


@pytest.fixture(scope="module")
def setting():
    rng = np.random.default_rng(0)
    weights = NETWORK.initial_weights(rng) | NETWORK.initial_adversary(rng, 1, 13, 2)
    x, traces, values = (rng.normal(size=shape).astype("f") for shape in ((9, 13, 2), (9, 13, 1), (9, 2)))
    return weights, Batch(x, np.eye(3, dtype="f")[np.arange(9) % 3], np.ones(9, "f"), traces, values)


@jax.jit
def terms(weights, batch, reversal=1.0):
    return losses(NETWORK, weights, batch, KEPT, reversal)[0]


gradients = jax.jit(jax.jacrev(terms))


@pytest.mark.parametrize(
    ("term", "parts", "reaches_confounder_code"),
    [
        (RECONSTRUCTION, {"encoder", "decoder"}, True),
        (TASK, {"encoder", "head"}, False),
        (CONFOUNDER, {"encoder", "adversary"}, False),
    ],
)
def test_each_loss_reaches_only_its_own_parts(setting, term, parts, reaches_confounder_code):
    gradient = {name: np.asarray(value)[term] for name, value in gradients(*setting, 0.3).items()}
    assert {name.split(".")[0] for name, value in gradient.items() if value.any()} == parts
    assert gradient["encoder.code.weight"][:, NETWORK.task_width :].any() == reaches_confounder_code


@pytest.mark.parametrize(("player", "direction"), [("adversary", -1), ("encoder", 1)])
def test_a_descent_step_lowers_the_confounder_loss_for_the_adversary_and_raises_it_for_the_encoder(
    setting, player, direction
):
    weights, batch = setting
    gradient = gradients(weights, batch, 0.3)
    moved = {
        name: value - 0.01 * name.startswith(player) * gradient[name][CONFOUNDER] for name, value in weights.items()
    }
    assert np.sign(terms(moved, batch)[CONFOUNDER] - terms(weights, batch)[CONFOUNDER]) == direction


def test_the_adversarys_weight_scales_the_encoders_gradient_and_not_its_own(setting):
    weak, strong = gradients(*setting, 0.1), gradients(*setting, 0.5)
    np.testing.assert_allclose(strong["encoder.0.kernel"][2], 5 * weak["encoder.0.kernel"][2], atol=1e-5)
    np.testing.assert_array_equal(strong["adversary.0.weight"], weak["adversary.0.weight"])


def test_inflating_z_task_does_not_fool_the_adversary(setting):
    weights, batch = setting
    inflated = weights | {"encoder.code.weight": 100 * weights["encoder.code.weight"]}
    np.testing.assert_allclose(terms(inflated, batch)[CONFOUNDER], terms(weights, batch)[CONFOUNDER], rtol=1e-3)


def test_padding_changes_no_loss_and_no_statistic(setting):
    weights, batch = setting
    longer = replace(NETWORK, steps=16)  # three strides take both 13 and 16 steps to 2, so the weights fit

    def pad(array):
        return np.pad(array, ((0, 0), (0, 3), (0, 0)), constant_values=np.nan)

    run = jax.jit(losses, static_argnums=0)
    plain = run(NETWORK, weights, batch, KEPT, 0.3)
    padded = run(longer, weights, batch._replace(x=pad(batch.x), traces=pad(batch.traces)), KEPT, 0.3)
    for one, other in zip(jax.tree.leaves(plain), jax.tree.leaves(padded), strict=True):
        np.testing.assert_allclose(one, other, atol=1e-5)


def test_class_weights_scale_each_recordings_share_of_the_task_loss():
    logits, target = np.log(np.array([[0.9, 0.1], [0.6, 0.4]], "f")), np.eye(2, dtype="f")
    assert task_loss(logits, target, np.array([1, 3], "f")) == pytest.approx(-(np.log(0.9) + 3 * np.log(0.4)) / 4)


@pytest.mark.parametrize("out", [2, 4])
@pytest.mark.parametrize("steps", [2, 4, 10])
def test_the_matrix_products_are_a_strided_convolution_and_its_transpose(steps, out):
    rng = np.random.default_rng(steps)
    x, kernel = rng.normal(size=(2, steps, 3)), rng.normal(size=(3, 3, out))
    padded = np.pad(x, ((0, 0), (0, 3), (0, 0)))
    direct = np.stack([np.einsum("btc,tco->bo", padded[:, t : t + 3], kernel) for t in range(0, steps, 2)], axis=1)
    np.testing.assert_allclose(convolve(kernel.reshape(9, out), x).reshape(direct.shape), direct)
    other = rng.normal(size=direct.shape)
    back = convolve_transposed(kernel.reshape(9, out).T, other)
    assert np.vdot(back, x) == pytest.approx(np.vdot(other, direct))
