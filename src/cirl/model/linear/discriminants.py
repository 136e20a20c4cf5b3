"""Linear discriminants that are blind to the confounder.

For a linear reader, the average over all swaps of the confounder is exact: take `g(c)` out of the class means, and add
its covariance to the noise. That added term is what the best ridge adversary could find in the reader's output.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import gen_batches

from cirl.model.confounders.response import ConfounderResponse
from cirl.model.core.parts import Dense
from cirl.model.core.ridge import principal_axes, solve_shrunk

_SPREAD_PRIOR = 30.0  # recordings; a class's own spread is half believed once it has this many


@dataclass(frozen=True)
class Labelling:
    """What every discriminant needs to know of the recordings that it is fitted to."""

    classes: np.ndarray
    """Numbered from 0, with none absent."""
    weights: np.ndarray
    response: ConfounderResponse | None
    """None without invariance, as are the groups."""
    groups: np.ndarray | None


def fit_discriminants(
    features: np.ndarray, labelling: Labelling, adversary_weight: float, shrinkages: list[float]
) -> list[Dense]:
    """Two layers of logits for each shrinkage: the usual one, and one that puts the classes on a line, as doses lie."""
    classes, response = labelling.classes, labelling.response
    weights = (labelling.weights / labelling.weights.sum()).astype(features.dtype)
    averaging, noise = _averaging(classes, weights), []
    means = averaging @ features
    if response:
        slopes = response.slopes(features)
        means -= averaging @ response.confounders @ slopes
        noise.append(adversary_weight**0.5 * response.covariance_root(slopes))
    # One array, filled in place, since it is as large as all the features.
    groups = np.empty(0, int) if labelling.groups is None else np.flatnonzero(np.bincount(labelling.groups) > 1)
    rows = np.vstack([features, np.zeros((len(groups), features.shape[1]), features.dtype), *noise])
    within, roots = rows[: len(features)], np.sqrt(weights)[:, None]
    for block in gen_batches(len(features), 1024):
        within[block] -= means[classes[block]] + (response.confounders[block] @ slopes if response else 0)
    if labelling.groups is not None:
        # The differences between sessions count twice, since the next session will bring new ones.
        sizes = np.sqrt(np.bincount(labelling.groups, weights))[groups, None]
        rows[len(within) :][: len(groups)] = sizes * (_averaging(labelling.groups, weights)[groups] @ within)
    origin = means.mean(axis=0)
    means = means - origin
    within *= roots

    layers = []
    for directions in solve_shrunk(rows, means.T, shrinkages):
        separation, scatter = (means @ directions).astype(float), within @ directions / roots
        for mixing in (Dense(np.eye(len(means)), -0.5 * np.diag(separation)), _on_a_line(separation, scatter, classes)):
            weight, bias = mixing.weight - mixing.weight.mean(axis=1, keepdims=True), mixing.bias - mixing.bias.mean()
            logits = (separation[classes] + scatter) @ weight + bias
            size = np.sqrt(weights @ np.mean(logits**2, axis=1)) + 1e-9  # so that discriminants can be averaged
            weight = directions @ (weight / size).astype(features.dtype)
            layers.append(Dense(weight, (bias / size - origin @ weight).astype(features.dtype)))
    return layers


def _averaging(labels: np.ndarray, weights: np.ndarray) -> csr_array:
    shares = (weights / np.bincount(labels, weights)[labels]).astype(weights.dtype)
    return csr_array((shares, (labels, np.arange(len(labels)))))


def _on_a_line(separation: np.ndarray, scatter: np.ndarray, classes: np.ndarray) -> Dense:
    """Logits from the best single direction, with each boundary nearer to the tighter of its two classes."""
    axis = principal_axes(separation, 1)[:, 0]
    position, errors = separation @ axis, (scatter @ axis) ** 2
    variance = (np.bincount(classes, errors) + _SPREAD_PRIOR * errors.mean()) / (np.bincount(classes) + _SPREAD_PRIOR)
    order = np.argsort(position)
    position, spread = position[order], np.sqrt(variance[order] + 1e-12)
    widths = spread[:-1] + spread[1:]
    steepness = np.diff(position) / (widths / 2) ** 2
    boundaries = (position[:-1] * spread[1:] + position[1:] * spread[:-1]) / widths
    slope, bias = np.zeros((2, len(order)))
    slope[order[1:]], bias[order[1:]] = np.cumsum(steepness), -np.cumsum(steepness * boundaries)
    return Dense(np.outer(axis, slope), bias)
