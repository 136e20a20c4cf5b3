"""Regularised linear algebra, always through the smaller of a matrix's two Gram matrices."""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh

from cirl.model.core.parts import Dense


def solve_shrunk(rows: np.ndarray, right: np.ndarray, shrinkages: Iterable[float]) -> list[np.ndarray]:
    """`(rows' rows + shrinkage)^-1 right` for each shrinkage."""
    wide, right = rows.shape[1] > len(rows), right.astype(rows.dtype)
    gram, side = (rows @ rows.T, rows @ right) if wide else (rows.T @ rows, right)
    solutions = []
    for shrinkage in shrinkages:
        shrunk = gram.astype(float)
        shrunk.flat[:: len(gram) + 1] += shrinkage + 4 * np.finfo(gram.dtype).eps * np.trace(gram)  # past its rounding
        factor = cho_factor(shrunk.T, overwrite_a=True, check_finite=False)
        solved = cho_solve(factor, side, check_finite=False).astype(rows.dtype)
        solutions.append((right - rows.T @ solved) / float(shrinkage) if wide else solved)
    return solutions


def stacked(blocks: Iterable[np.ndarray]) -> np.ndarray:
    """Rows with the Gram matrix of all these rows. Many are folded into a few as they come, to save memory."""
    kept: list[np.ndarray] = []
    for block in blocks:
        if sum(map(len, kept)) > max(4096, 2 * block.shape[1]):
            variances, axes = np.linalg.eigh(sum((each.T @ each).astype(float) for each in kept))
            kept = [(axes * np.sqrt(variances.clip(0))).T.astype(block.dtype)]
        kept.append(block)
    return np.vstack(kept)


def ridge(inputs: np.ndarray, outputs: np.ndarray, penalty: float) -> Dense:
    """Ridge regression with an intercept. The penalty is added to the inputs' covariance."""
    mean = inputs.mean(axis=0, dtype=float)
    rows = (inputs - mean) / np.sqrt(len(inputs))
    (weight,) = solve_shrunk(rows, rows.T @ outputs / np.sqrt(len(inputs)), [penalty])
    return Dense(weight, outputs.mean(axis=0) - mean @ weight)


def principal_axes(rows: np.ndarray, count: int) -> np.ndarray:
    """(columns, at most `count`): the directions of unit length that carry most of the rows' energy."""
    wide = rows.shape[1] > len(rows)
    gram = (rows @ rows.T if wide else rows.T @ rows).astype(float)
    vectors = eigh(gram, subset_by_index=(max(0, len(gram) - count), len(gram) - 1), check_finite=False)[1][:, ::-1]
    axes = rows.T @ vectors if wide else vectors
    return axes / (np.linalg.norm(axes, axis=0) + 1e-30)
