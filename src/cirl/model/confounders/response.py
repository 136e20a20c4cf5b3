"""`g(c)`: how the sensors respond to the confounders alone.

It is a ridge regression within each class, so an odour that is itself moist keeps whatever tells it from water.
Training on `x - g(c) + g(c')`, with `c'` from any recording, makes label and confounder independent.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cirl.model.core.arrays import present_mean, sample, split_missing

_RIDGE = 5e-4  # a share of a confounder's variance


def label_basis(target: np.ndarray, knots: int = 0) -> np.ndarray:
    """An orthonormal basis of all that the label explains. `target` is one-hot classes, or columns of doses."""
    if target.shape[1] > 1 and np.isin(target, (0, 1)).all():
        seen = target[:, target.any(axis=0)]
        return seen / np.sqrt(seen.sum(axis=0))
    # A dose's response may bend: a parabola, or with `knots` a quadratic spline.
    bends = np.maximum(target - np.quantile(target, np.linspace(0, 1, knots + 2)[1:-1], axis=0)[:, None], 0) ** 2
    powers = np.column_stack([target**2, target, np.ones(len(target)), *bends])
    directions, sizes, _ = np.linalg.svd(powers, full_matrices=False)
    return directions[:, sizes > 1e-8 * sizes[0]]


def residuals(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """What an orthonormal basis leaves unexplained."""
    basis = basis.astype(values.dtype)
    return values - basis @ (basis.T @ values)


@dataclass(frozen=True)
class ConfounderResponse:
    """The regression on one set of recordings, ready for any values measured on them."""

    confounders: np.ndarray
    """(recordings, k), centred, with nothing missing."""
    regression: np.ndarray
    """(k, recordings): takes any values to their slopes on the confounders."""
    basis: np.ndarray

    @classmethod
    def fit(cls, confounders: np.ndarray, basis: np.ndarray, trust: np.ndarray | float = 1.0) -> Self:
        """`basis` is from `label_basis`. `trust` scales each confounder's slopes, as `carry_over` measures it."""
        confounders = _imputed(confounders, basis)
        within = residuals(confounders, basis)
        gram = within.T @ within + _RIDGE * len(within) * np.eye(within.shape[1])
        regression = np.reshape(trust, (-1, 1)) * np.linalg.solve(gram, within.T)
        return cls(confounders.astype(np.float32), regression.astype(np.float32), basis)

    def slopes(self, values: np.ndarray) -> np.ndarray:
        """(k, columns), for values of (recordings, columns)."""
        return self.regression @ values

    def covariance_root(self, slopes: np.ndarray) -> np.ndarray:
        """Rows whose Gram matrix is the covariance of `g(c)`."""
        return np.linalg.qr(self.confounders, mode="r") @ slopes / len(self.confounders) ** 0.5

    def explained_share(self, values: np.ndarray) -> float:
        """The share of the variance of `values` within classes that `g` explains."""
        within = sample(values) - sample(self.basis) @ (self.basis.T.astype(values.dtype) @ values)
        left = within - sample(residuals(self.confounders, self.basis)) @ self.slopes(values)
        return max(0.0, 1 - float(np.vdot(left, left)) / (float(np.vdot(within, within)) + 1e-12))

    def error_inflation(self) -> float:
        """How much the error in `g` adds to the class means' own: 0 with no tie, and large with a close one."""
        tied = self.basis.T @ self.confounders
        return float(np.sum((tied @ self.regression) ** 2)) / max(self.basis.shape[1] - 1, 1)

    def swapped(self, recordings: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
        """Two copies of these rows: as they would be under another's confounders, and under their mirror image."""
        slopes = self.slopes(recordings.reshape(len(recordings), -1))
        own, other = self.confounders[rows], self.confounders[rng.permutation(len(recordings))[: len(rows)]]
        chosen = recordings[rows]
        return [chosen + ((sign * other - own) @ slopes).reshape(chosen.shape) for sign in (1, -1)]


def carry_over(values: np.ndarray, confounders: np.ndarray, target: np.ndarray, folds: np.ndarray) -> float:
    """The share of `g` that holds in groups that it was not fitted to, from 0 to 1.

    With few sessions, the drift between them can pass for a response to humidity, and removing that does harm.
    """
    basis = label_basis(target)
    within, observed = residuals(_imputed(confounders, basis), basis), residuals(values, basis)
    agreement = energy = 0.0
    for fold in np.unique(folds) if folds.max() > folds.min() else ():
        seen = folds != fold
        slopes = ConfounderResponse.fit(confounders[seen], label_basis(target[seen])).slopes(values[seen])
        expected = within[~seen].astype(values.dtype) @ slopes
        agreement += float(np.vdot(expected, observed[~seen]))
        energy += float(np.vdot(expected, expected))
    return float(np.clip(agreement / (energy + 1e-12), 0, 1))


def _imputed(confounders: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Centred. A missing value becomes what its label leads one to expect, and so teaches the regression nothing."""
    values, present = split_missing(confounders)
    values = (values - present_mean(values, present, 0)) * present
    for column in np.flatnonzero(~present.all(axis=0)):
        known = present[:, column] > 0
        values[~known, column] = basis[~known] @ np.linalg.lstsq(basis[known], values[known, column])[0]
    return values - values.mean(axis=0)
