"""Fresh models that try to read a confounder from a frozen code.

Two models' codes lie in different spaces, so a probe is fitted and tested on the codes of one model.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from cirl.model.confounders.response import label_basis
from cirl.study.metrics import ratio

_MOST_ROWS = 400
_PENALTIES = np.logspace(-3, 3, 13)


class ProbeScore(NamedTuple):
    mse: float
    """Of the target standardised on the training rows."""
    r2: float


def probe(train_code: np.ndarray, train_target: np.ndarray, test_code: np.ndarray) -> np.ndarray:
    """Predict a `(rows, k)` target by kernel ridge, with a linear and an RBF kernel added together.

    The penalty is chosen by leave-one-out error on the training rows, of which an even sample of 400 is used.
    """
    rows = np.linspace(0, len(train_code) - 1, min(len(train_code), _MOST_ROWS)).astype(int)
    code, target = train_code[rows].astype(float), train_target[rows].astype(float)
    centre, scale, level = code.mean(0), code.std(0) * np.sqrt(code.shape[1]), target.mean(0)
    scale[scale <= 1e-6 * np.abs(code).max(0)] = np.inf  # a constant, give or take rounding
    seen, new = (code - centre) / scale, (test_code - centre) / scale

    def kernel(points: np.ndarray) -> np.ndarray:
        return points @ seen.T + np.exp(-cdist(points, seen, "sqeuclidean"))

    values, vectors = np.linalg.eigh(kernel(seen))
    rotated = vectors.T @ (target - level)
    inverse = 1 / (np.maximum(values, 0)[:, None] + _PENALTIES)
    weights = np.stack([vectors @ (column[:, None] * rotated) for column in inverse.T])
    left_out = weights / (vectors**2 @ inverse).T[:, :, None]
    best = np.argmin((left_out**2).sum(1), axis=0)
    return kernel(new) @ weights[best, :, np.arange(len(best))].T + level


def probe_score(
    train_code: np.ndarray, train_target: np.ndarray, test_code: np.ndarray, test_target: np.ndarray
) -> ProbeScore:
    """How well a probe reads a target, such as a humidity trace, on held-out rows. Targets hold no NaN."""
    seen, new = train_target.reshape(len(train_code), -1), test_target.reshape(len(test_code), -1)
    error = np.mean((new - probe(train_code, seen, test_code)) ** 2)
    return ProbeScore(float(ratio(error, seen.var(0).mean())), float(1 - ratio(error, new.var(0).mean())))


def smooth_basis(values: np.ndarray) -> np.ndarray:
    """Orthonormal curves of a quantity, with more bends where there are more recordings to pin them."""
    return label_basis(ratio(values - values.mean(), values.std(), 0)[:, None], knots=min(len(values) // 25, 5))


def residuals(values: np.ndarray, basis: np.ndarray, train: np.ndarray | slice = slice(None)) -> np.ndarray:
    """What a basis leaves of `values`, by least squares on the `train` rows. It need not be orthonormal on those."""
    left = values - basis @ np.linalg.lstsq(basis[train], values[train], rcond=1e-6)[0]
    return np.where(np.abs(left) > 1e-9 * np.abs(values).max(0), left, 0)  # rounding error is not a remainder
