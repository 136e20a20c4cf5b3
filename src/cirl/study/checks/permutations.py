"""Rearrangements of a confounder that keep its tie to the label and break every other.

They give the null distribution of the partial confounder test (Spisak, "Statistical quantification of confounding
bias in predictive modelling", arXiv:2111.00814). Each function returns `(DRAWS, rows)` positions.
"""

from collections.abc import Callable

import numpy as np
from sklearn.linear_model import LogisticRegression

from cirl.study.probes import residuals
from cirl.study.units import members

DRAWS = 999
_SWEEPS = 30


def shuffles(strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Within each stratum. Given a class, this is the conditional permutation with no model of the confounder."""
    orders = np.empty((DRAWS, len(strata)), int)
    for rows in members(strata):
        orders[:, rows] = rng.permuted(np.tile(rows, (DRAWS, 1)), axis=1)
    return orders


def rotations(strata: np.ndarray, when: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each stratum shifted round in time, which keeps the likeness of neighbouring windows."""
    orders = np.empty((DRAWS, len(strata)), int)
    for rows in members(strata):
        rows = rows[np.argsort(when[rows], kind="stable")]
        orders[:, rows] = rows[(np.arange(len(rows)) + rng.integers(len(rows), size=(DRAWS, 1))) % len(rows)]
    return orders


def conditional_shuffles(
    confounder: np.ndarray, basis: np.ndarray, categorical: bool, rng: np.random.Generator
) -> np.ndarray:
    """Given a numeric label: drawn in proportion to their likelihood, by swapping pairs in a Markov chain.

    The chains all leave from one hub, itself reached from the observed order, so that order is one draw like them.
    """
    log_density = _categorical_density(confounder, basis) if categorical else _normal_density(confounder, basis)

    def walk(orders: np.ndarray) -> np.ndarray:
        for _ in range(_SWEEPS):
            left, right = rng.permutation(len(basis))[: len(basis) // 2 * 2].reshape(2, -1)
            at_left, at_right = orders[:, left], orders[:, right]
            kept = log_density(at_left, left) + log_density(at_right, right)
            swapped = log_density(at_right, left) + log_density(at_left, right)
            swap = rng.logistic(size=kept.shape) < swapped - kept
            orders[:, left], orders[:, right] = np.where(swap, at_right, at_left), np.where(swap, at_left, at_right)
        return orders

    return walk(np.tile(walk(np.arange(len(basis))[None]), (DRAWS, 1)))


def permutation_p(observed: float, null: np.ndarray) -> float:
    return float(1 + np.sum(null >= observed - 1e-12)) / (1 + len(null))


Density = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""The log density of one row's confounder under another row's label."""


def _normal_density(confounder: np.ndarray, basis: np.ndarray) -> Density:
    left = residuals(confounder, basis)[:, 0]
    value, expected, variance = confounder[:, 0], confounder[:, 0] - left, np.mean(left**2)
    return lambda giver, taker: -0.5 * (value[giver] - expected[taker]) ** 2 / variance


def _categorical_density(one_hot: np.ndarray, basis: np.ndarray) -> Density:
    category = np.unique(one_hot.argmax(1), return_inverse=True)[1]
    table = LogisticRegression(C=100, max_iter=2000).fit(basis, category).predict_log_proba(basis)
    return lambda giver, taker: table[taker, category[giver]]
