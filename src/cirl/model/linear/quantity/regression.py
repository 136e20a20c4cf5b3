"""Ridge regression against an adversary, in closed form.

The adversary is a ridge regression of the output on the confounders, among recordings of the same quantity. What it
explains is a quadratic form in the weights, so adding that to the squared error leaves one linear system.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cirl.model.confounders.response import ConfounderResponse, label_basis, residuals
from cirl.model.core.parts import Dense

_TIED = 2.0  # if the confounder's tie to the quantity reverses, its tied part moves by twice its size
_PENALTIES = np.logspace(-6, 1, 22)


class Fold(NamedTuple):
    """The recordings that one fit learns from."""

    rows: np.ndarray
    """A mask."""
    weights: np.ndarray
    """Of those rows. They sum to 1."""
    adversary: np.ndarray
    """(k, rows): the squares of `adversary @ output` sum to what the adversary explains, times its strength."""

    @classmethod
    def of(
        cls, rows: np.ndarray, weights: np.ndarray, confounders: np.ndarray, given: np.ndarray, strength: float
    ) -> "Fold":
        """The adversary is `given` the quantity, so that a gas that is itself moist is not held against the model."""
        basis = label_basis(given[rows, None])
        response = ConfounderResponse.fit(confounders[rows], basis)
        within = residuals(response.confounders.astype(float), basis)
        root = np.linalg.qr(within + _TIED * (response.confounders - within), mode="r")
        return cls(rows, weights[rows] / weights[rows].sum(), np.sqrt(strength) * root @ response.regression)


@dataclass(frozen=True)
class Ridge:
    """One decomposition of a fold's features, which serves every target and penalty."""

    weights: np.ndarray
    centre: np.ndarray
    axes: np.ndarray
    variances: np.ndarray
    rotated: np.ndarray
    """The centred features along the axes, times the roots of the weights."""

    @classmethod
    def of(cls, features: np.ndarray, fold: Fold, basis: np.ndarray | None = None) -> Self:
        """With a `basis` (features, k), the penalty falls on the k coefficients of its columns."""
        centre = fold.weights @ features
        scaled = (features - centre) * np.sqrt(fold.weights)[:, None]
        scaled = scaled if basis is None else scaled @ basis
        explained = fold.adversary @ scaled
        variances, axes = np.linalg.eigh(scaled.T @ scaled + explained.T @ explained)
        rotated = scaled @ axes
        return cls(fold.weights, centre, axes if basis is None else basis @ axes, np.maximum(variances, 0), rotated)

    def leave_one_out(self, target: np.ndarray) -> tuple[float, np.ndarray]:
        """The penalty with the least leave-one-out error, and each recording's error under it."""
        scaled, shrunk = self._scaled(target), 1 / (self.variances[:, None] + _PENALTIES)
        leverage = self.weights[:, None] + self.rotated**2 @ shrunk
        fitted = self.rotated @ (shrunk * (scaled @ self.rotated)[:, None])
        errors = (scaled[:, None] - fitted) / np.maximum(1 - leverage, 1e-12)
        best = np.argmin(np.sum(errors**2, axis=0))
        return float(_PENALTIES[best]), errors[:, best] / np.sqrt(self.weights)

    def layer(self, target: np.ndarray, penalty: float, smoothings: tuple[float, ...] = (1.0,)) -> Dense:
        """An output for each smoothing, which multiplies the penalty but leaves the answers' slope as it was."""
        covariance = self._scaled(target) @ self.rotated
        smooth = covariance[:, None] / (self.variances[:, None] + penalty * np.array(smoothings))
        slope = np.sum(covariance**2 / (self.variances + penalty))
        weight = self.axes @ smooth * slope / np.maximum(covariance @ smooth, 1e-30)
        return Dense(weight, self.weights @ target - self.centre @ weight)

    def _scaled(self, target: np.ndarray) -> np.ndarray:
        return (target - self.weights @ target) * np.sqrt(self.weights)
