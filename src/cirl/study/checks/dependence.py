"""Whether a model's output depends on a confounder once the label is known."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import block_diag, coo_array

from cirl.study.checks.permutations import conditional_shuffles, permutation_p, rotations, shuffles
from cirl.study.dataset import Dataset
from cirl.study.dataset.features import Confounder
from cirl.study.metrics import ratio
from cirl.study.probes import residuals
from cirl.study.units import crossed, members, numbered


class Dependence(NamedTuple):
    share: float
    """Of the variance that the label leaves, less what chance alone would give."""
    p: float


class _Level(NamedTuple):
    """The rows of one comparison, with the rearrangements under which it should look no different."""

    output: np.ndarray
    confounder: np.ndarray
    classes: np.ndarray
    orders: np.ndarray


def partial_confounder_test(
    dataset: Dataset, rows: np.ndarray, answers: np.ndarray, confounder: Confounder, measure: np.ndarray
) -> list[Dependence]:
    """How much of the answers' variance a confounder explains, given the label. A result for each level."""
    basis, values = dataset.label_basis[rows], measure[rows]
    answers, left = residuals(answers, basis), residuals(values, basis)
    total = np.sum(answers**2)
    if not left.any():
        return []
    if dataset.regression and dataset.units.kind == "recording":
        orders = conditional_shuffles(values, basis, confounder.categories is not None, np.random.default_rng(0))
        explained = [np.sum((_axes(values[order] - (values - left)).T @ answers) ** 2) for order in orders]
        return [_judged(np.sum((_axes(left).T @ answers) ** 2), np.array(explained), total)]

    def explained_at(level: _Level) -> Callable[[np.ndarray], float]:
        # A slope for each class: humidity may push one class up and its neighbour down.
        parts = members(level.classes)
        axes = block_diag([coo_array(_axes(level.confounder[part])) for part in parts], format="csr").T
        place = np.concatenate(parts)
        return lambda order: np.sum((axes @ level.output[order[place]]) ** 2)

    levels = _levels(dataset, rows, answers, left, confounder)
    return [_judged(*_observed_and_null(explained_at(level), level), total) for level in levels]


def reading_test(
    dataset: Dataset, rows: np.ndarray, read: np.ndarray, truth: np.ndarray, confounder: Confounder
) -> list[Dependence]:
    """How much of a confounder's variance a probe's reading explains. Both are already free of the label."""

    def explained_at(level: _Level) -> Callable[[np.ndarray], float]:
        size = np.sum(level.output**2) or 1
        return lambda order: max(0, np.vdot(level.output[order], level.confounder)) ** 2 / size

    levels = _levels(dataset, rows, read, truth, confounder)
    return [_judged(*_observed_and_null(explained_at(level), level), np.sum(truth**2)) for level in levels]


def _levels(
    dataset: Dataset, rows: np.ndarray, output: np.ndarray, values: np.ndarray, confounder: Confounder
) -> Iterator[_Level]:
    """Recordings of one group are alike for many reasons, so compare them within groups, and groups as wholes."""
    rng, units = np.random.default_rng(0), dataset.units
    classes = np.zeros(len(rows), int) if dataset.regression else dataset.y[rows]
    if units.kind == "recording" or dataset.nested_in_units(confounder):
        yield _Level(output, values, classes, shuffles(dataset.strata[rows], rng))
        return

    unit = numbered(units.unit[rows])
    cell = crossed(unit, classes)
    inside = values - _means(values, cell)[cell]
    if np.sum(inside**2) > 0.05 * np.sum(values**2):
        if units.position.max() > 0:
            orders = rotations(cell, units.log[rows] * len(dataset.y) + units.position[rows], rng)
        else:
            orders = shuffles(cell, rng)
        yield _Level(output - _means(output, cell)[cell], inside, classes, orders)

    # Where each unit holds one class, units change places within that class.
    kinds = classes[np.unique(unit, return_index=True)[1]] * (cell.max() == unit.max())
    weight = np.sqrt(np.bincount(unit))[:, None]
    between = _means(values, unit)
    if np.sum((between * weight) ** 2) > 0.05 * np.sum(values**2):
        basis = np.eye(kinds.max() + 1)[kinds]
        whole = [residuals(means, basis) * np.sqrt(np.mean(weight**2)) for means in (_means(output, unit), between)]
        yield _Level(whole[0], whole[1], kinds, shuffles(kinds, rng))


def _means(values: np.ndarray, partition: np.ndarray) -> np.ndarray:
    totals = np.zeros((partition.max() + 1, values.shape[1]))
    np.add.at(totals, partition, values)
    return totals / np.bincount(partition)[:, None]


def _axes(values: np.ndarray) -> np.ndarray:
    """Orthonormal columns with the same span; those that the values do not fill are zero."""
    vectors, sizes, _ = np.linalg.svd(values, full_matrices=False)
    return vectors * (sizes > 1e-8 * sizes.max())


def _observed_and_null(statistic: Callable[[np.ndarray], float], level: _Level) -> tuple[float, np.ndarray]:
    return statistic(np.arange(len(level.output))), np.array([statistic(order) for order in level.orders])


def _judged(observed: float, null: np.ndarray, total: float) -> Dependence:
    share = ratio(observed - null.mean(), total - null.mean(), 0) if total > 1.001 * null.mean() else 0
    return Dependence(float(np.clip(share, 0, 1)), permutation_p(observed, null))
