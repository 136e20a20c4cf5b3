"""The default preset's weights, solved in closed form: encoder, split code, head and decoder."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cirl.model.arrays import Weights, present_mean, split_missing
from cirl.model.examples import Examples
from cirl.model.features import CLIP, REBUILT_PER_CHANNEL, columns
from cirl.model.gate import fit_gate
from cirl.model.linear import apply, as_weights, ridge
from cirl.model.mixing import Mixture
from cirl.model.neural.network import Network
from cirl.model.scoring import HeldOut

_LOSS_TOLERANCE = 1.01  # a narrower z_task may cost this much held-out loss
_AGREEMENT = 0.99  # or must give the same answer this often
_KEPT_VARIANCE = 0.95  # either way it keeps this much, since a loss on few groups is noisy
_READINGS = 12
_SPARE_COMPONENTS = 3
_FAINTEST = 0.02  # of a confounder's variance; a fainter component is mostly the meter's noise


@dataclass(frozen=True)
class Solution:
    network: Network
    weights: Weights
    held_task: np.ndarray
    """`z_task` of the mixture's held-out rows, and likewise below, from layers that had not seen them."""
    held_errors: np.ndarray


def solve(features: np.ndarray, channels: int, examples: Examples, mixture: Mixture) -> Solution:
    encoder, head, held_task = task_code(mixture, features)
    task = apply(encoder, features)
    task[mixture.rows] = held_task  # the decoder must learn from codes as noisy as new recordings' will be
    sources = columns(channels, "levels", "shapes", "roughness")
    inputs = features[:, sources].astype(float)
    rebuilt = features[:, : REBUILT_PER_CHANNEL * channels].astype(float)
    values, present = split_missing(examples.confounders)
    confounders = values + (1 - present) * present_mean(values, present, 0)
    confounders = confounders[:, confounders.var(axis=0) > _FAINTEST][:, :_READINGS]

    def fit(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rest = _confounder_code(inputs[rows], task[rows], confounders[rows])
        return rest, ridge(np.hstack([task[rows], apply(rest, inputs[rows])]), rebuilt[rows], 1e-3)

    gate: dict[str, np.ndarray] = {}
    if head.shape[1] == 1:
        code = np.hstack([task, apply(_confounder_code(inputs, task, confounders), inputs)])
        truth = (mixture.truth.target - head[1]) / head[0]
        gate = fit_gate(code[mixture.rows], truth, min(2, confounders.shape[1]))
    if gate:
        task = task * apply(gate["encoder.gain"], code) + apply(gate["encoder.offset"], code)
        held_task = task[mixture.rows]

    rest, decoder = fit(np.arange(len(features)))
    held_errors = np.zeros(rebuilt.shape)
    for fold in np.unique(examples.folds):
        held = examples.folds == fold
        fold_rest, fold_decoder = fit(~held)
        code = np.hstack([task[held], apply(fold_rest, inputs[held])])
        held_errors[held] = (apply(fold_decoder, code).clip(-CLIP, CLIP) - rebuilt[held]) ** 2

    whole_rest = np.zeros((len(encoder), rest.shape[1]))
    whole_rest[np.append(sources, -1)] = rest
    layers = {"encoder.code": np.hstack([encoder, whole_rest]), "head.out": head, "decoder.code": decoder, **gate}
    weights = as_weights(layers) | {"decoder.offset": np.zeros(rebuilt.shape[1], np.float32)}
    network = Network(
        1, features.shape[1], head.shape[1], encoder.shape[1], rest.shape[1], rebuilt.shape[1], gated=bool(gate)
    )
    return Solution(network, weights, held_task, held_errors[mixture.rows])


def task_code(mixture: Mixture, features: np.ndarray, least: int = 1) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The encoder of the narrowest code that answers as well as the mixture, its head, and the held-out codes.

    A direction that the task does not need is room for the confounder to hide in.
    """
    outputs = apply(mixture.reader, features)
    centre = outputs.mean(axis=0)
    variances, axes = np.linalg.eigh((outputs - centre).T @ (outputs - centre))
    kept, axes, centred = np.cumsum(variances[::-1]), axes[:, ::-1], mixture.outputs - centre
    widest = max(1, len(centre) - 1)  # logits sum to zero
    narrowest = min(widest, max(least, 1 + int(np.sum(kept < _KEPT_VARIANCE * kept[-1]))))
    widths = np.unique(np.geomspace(narrowest, widest, 8).round().astype(int))
    heads = [np.vstack([axes[:, :width].T, centre]) for width in widths]
    if widths[0] == 1 < widest:
        heads[0] = _calibrated_by_boundary(heads[0], centred @ axes[:, :1], mixture.truth)
    candidates = [apply(head, centred @ axes[:, : len(head) - 1]) for head in heads]
    loss, scale = mixture.truth.loss(np.stack(candidates, axis=-1))
    # A class that was never held out has no say in the loss, which then cannot vouch for a cut.
    as_good = (loss <= _LOSS_TOLERANCE * loss[-1]) & mixture.truth.target.any(axis=0).all()
    narrowed = [apply(head, (outputs - centre) @ axes[:, : len(head) - 1]).argmax(axis=1) for head in heads]
    choice = int(np.argmax(as_good | (np.mean(narrowed == narrowed[-1], axis=1) >= _AGREEMENT)))
    axes = axes[:, : widths[choice]]
    encoder = mixture.reader @ axes
    encoder[-1] -= centre @ axes
    return encoder, scale[choice] * heads[choice], centred @ axes


def _calibrated_by_boundary(head: np.ndarray, task: np.ndarray, truth: HeldOut) -> np.ndarray:
    """On a line, give each pair of neighbours a confidence of its own, as low doses lie closer than high ones."""
    head, target = head * truth.loss(apply(head, task)[:, :, None])[1], truth.target
    order, calibrated = np.argsort(head[0]), np.zeros_like(head)
    for pair in pairwise(order):
        boundary, rows = head[:, pair[1]] - head[:, pair[0]], target[:, pair].any(axis=1)
        if target[:, pair].any(axis=0).all():
            logits = apply(boundary[:, None] * [-0.5, 0.5], task[rows])
            scale = HeldOut(target[rows][:, pair], np.ones(logits.shape, bool)).loss(logits[:, :, None])[1][0]
            boundary *= np.clip(scale, 0.2, 5) ** (rows.sum() / (rows.sum() + 20))
        calibrated[:, pair[1]] = calibrated[:, pair[0]] + boundary
    return calibrated - calibrated.mean(axis=1, keepdims=True)


def _confounder_code(inputs: np.ndarray, task: np.ndarray, confounders: np.ndarray) -> np.ndarray:
    """A layer that reads the confounders from the sensors, and then the most that they and the task leave over."""
    readings = ridge(inputs, confounders, 2e-4)
    code = np.hstack([task, apply(readings, inputs)])
    left = inputs - apply(ridge(code, inputs, 1e-3), code)
    spare = np.linalg.eigh(left.T @ left)[1][:, ::-1][:, : min(_SPARE_COMPONENTS, inputs.shape[1] // 3)]
    return np.hstack([readings, np.vstack([spare, -inputs.mean(axis=0) @ spare])])
