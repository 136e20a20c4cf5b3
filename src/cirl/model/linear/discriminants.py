"""Linear discriminants that are blind to the confounder.

For a linear reader, the average over all swaps of the confounder is exact: take `g(c)` out of the class means, and add
its covariance to the noise. That added term is what the best ridge adversary could find in the reader's output.
"""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import gen_batches

from cirl.model.confounders.response import ConfounderResponse
from cirl.model.core.parts import Dense
from cirl.model.core.ridge import principal_axes, solve_shrunk, stacked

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
    classes, response, groups = labelling.classes, labelling.response, labelling.groups
    weights = (labelling.weights / labelling.weights.sum()).astype(features.dtype)
    confounders = response.confounders if response else np.empty((len(features), 0), features.dtype)
    slopes = response.slopes(features) if response else np.empty((0, features.shape[1]), features.dtype)
    averaging = _averaging(classes, weights)
    means = _product(averaging, features) - averaging @ confounders @ slopes

    noise = [adversary_weight**0.5 * response.covariance_root(slopes)] if response else []
    if groups is not None:
        # The differences between sessions count twice, since the next session will bring new ones.
        shared = np.flatnonzero(np.bincount(groups) > 1)
        by_group = _averaging(groups, weights)[shared]
        offsets = _product(by_group, features) - by_group @ (averaging.T != 0) @ means - by_group @ confounders @ slopes
        noise.append(np.sqrt(np.bincount(groups, weights), dtype=features.dtype)[shared, None] * offsets)
    within = (
        np.sqrt(weights[rows, None]) * (features[rows] - means[classes[rows]] - confounders[rows] @ slopes)
        for rows in gen_batches(len(features), 4096)
    )
    origin = means.mean(axis=0)

    layers = []
    for directions in solve_shrunk(stacked(chain(noise, within)), (means - origin).T, shrinkages):
        separation = ((means - origin) @ directions).astype(float)
        scatter = features @ directions - (means @ directions)[classes] - confounders @ (slopes @ directions)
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


def _product(averaging: csr_array, features: np.ndarray) -> np.ndarray:
    """A few columns at a time, since SciPy would copy a slice of the features whole."""
    return np.hstack([averaging @ features[:, columns] for columns in gen_batches(features.shape[1], 256)])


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
