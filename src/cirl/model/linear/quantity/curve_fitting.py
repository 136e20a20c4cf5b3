"""Fitting one calibration curve, with its members weighted by their answers for held-out groups."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from cirl.model.core.parts import Dense
from cirl.model.linear.quantity.curve import BendTerms, Curve, Lines
from cirl.model.linear.quantity.features import KNEE, Inputs
from cirl.model.linear.quantity.regression import Fold, Ridge

# Each line has a twin with a larger penalty, which leans less on faint directions, since they drift.
_SMOOTHING = 10.0
_FEW_FEATURES = 64  # with more there are more faint directions, and the smoothing grows in proportion
_HEADROOM = 0.5  # how far a logarithm may pass the largest in training
_LANDMARKS = 64
_GAINS = 3  # main components
_BEND_PENALTY = 0.007
_BEND_SHARPNESS = 4.0  # a bend changes the error little, so its evidence counts for more


@dataclass(frozen=True)
class Calibrating:
    """One quantity's training recordings. The last fold holds them all."""

    target: np.ndarray
    zero: float
    """Where the quantity's zero lies on the target's scale."""
    weights: np.ndarray
    folds: list[Fold]
    shrinkage: float
    sharpness: float

    def held_out(self, answers: list[np.ndarray]) -> np.ndarray:
        """From every fold's answers for all rows, each row's answer by the fold that did not learn from it."""
        found = answers[-1].copy()
        for answer, fold in zip(answers, self.folds, strict=True):
            found[~fold.rows] = answer[~fold.rows]
        return found

    def losses(self, answers: np.ndarray) -> np.ndarray:
        """The mean squared error of each column of answers."""
        return np.average((answers - self.target[:, None]) ** 2, axis=0, weights=self.weights) + 1e-12

    def shares(self, answers: np.ndarray, emphasis: float = 1.0) -> np.ndarray:
        """A weight for each column of held-out answers, in proportion to `loss ** -sharpness`."""
        losses = self.losses(answers)
        shares = np.maximum((losses / losses.min()) ** (-emphasis * self.sharpness), 1e-9)
        return shares / shares.sum()


def fit_curve(
    task: Calibrating, inputs: Inputs, bases: tuple[np.ndarray, np.ndarray], rng: np.random.Generator
) -> tuple[Curve, np.ndarray]:
    """The curve, and its held-out answers. `bases` are the main axes of the sensors' linear and logged features."""
    origin, unit = min(task.zero, float(task.target.min())), float(task.target.std()) or 1.0
    task, measured = replace(task, target=(task.target - origin) / unit), inputs.linear.shape[1] - len(bases[0])
    linear, logarithmic = (block_diag(basis, np.eye(measured)) for basis in bases)

    lines = [_fit_lines(task, inputs.take(fold.rows), fold, linear, logarithmic) for fold in task.folds]
    answers = [each(inputs) for each in lines]
    weights = task.shares(task.held_out(answers))
    mixed = [each @ weights for each in answers]

    terms, whitening = _bend_terms(inputs.place, mixed[-1], measured, rng)
    bends, bent = [], []
    for line, fold in zip(mixed, task.folds, strict=True):
        values, left = terms(inputs.place, line), task.target - line
        bends.append(Ridge.of(values[fold.rows], fold, whitening).layer(left[fold.rows], _BEND_PENALTY))
        bent.append(line + bends[-1](values)[:, 0])
    share = task.shares(np.column_stack([task.held_out(mixed), task.held_out(bent)]), _BEND_SHARPNESS)[1]

    curves = [
        Curve(each, weights, terms, Dense(share * bend.weight, share * bend.bias), 0.0, origin, unit)
        for each, bend in zip(lines, bends, strict=True)
    ]
    bound = float(np.abs(np.subtract(*curves[-1].straight_and_bent(inputs))).max())
    curves = [replace(curve, bound=bound) for curve in curves]
    return curves[-1], task.held_out([curve(inputs) for curve in curves])


def _fit_lines(task: Calibrating, inputs: Inputs, fold: Fold, linear: np.ndarray, logarithmic: np.ndarray) -> Lines:
    quantity, offset = task.target[fold.rows], KNEE * float(task.target.mean()) or 1.0
    targets = quantity, np.log(quantity + offset)

    smoothings = 1.0, _SMOOTHING * max(1.0, linear.shape[1] / _FEW_FEATURES)

    def layer(features: np.ndarray, basis: np.ndarray) -> Dense:
        ridge = Ridge.of(features, fold, basis)
        pairs = [ridge.layer(each, task.shrinkage * ridge.leave_one_out(each)[0], smoothings) for each in targets]
        return Dense(np.hstack([pair.weight for pair in pairs]), np.hstack([pair.bias for pair in pairs]))

    ceiling = float(targets[1].max()) + _HEADROOM
    return Lines(layer(inputs.linear, linear), layer(inputs.logarithmic, logarithmic), offset, ceiling)


def _bend_terms(
    place: np.ndarray, line: np.ndarray, measured: int, rng: np.random.Generator
) -> tuple[BendTerms, np.ndarray]:
    """The terms, and the basis in which ridge on the bumps is kernel ridge regression (Nyström's method)."""
    scale, middle = 1 / (float(np.linalg.norm(place) / np.sqrt(len(place))) or 1.0), float(line.mean())
    landmarks = rng.permutation(np.column_stack([scale * place, line - middle]))[:_LANDMARKS]
    columns = np.arange(place.shape[1], dtype=np.int32)
    terms = BendTerms(scale, middle, landmarks, columns[(columns < _GAINS) | (columns >= len(columns) - measured)])
    sizes, axes = np.linalg.eigh(terms.bumps(landmarks))
    return terms, block_diag(axes / np.sqrt(np.maximum(sizes, 1e-4)), np.eye(len(terms.gains)))
