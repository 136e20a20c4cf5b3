"""One linear reader of one view of the features, with its adversary solved in closed form.

A ridge adversary, fitted within each class, finds `g(c)`: the features' response to the confounder alone. Training
on `x - g(c) + g(c')`, with `c'` from any recording, makes label and confounder independent. For a linear reader,
the average over all such swaps is exact: take `g(c)` out of the class means and add its covariance to the noise.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from cirl.model.arrays import present_mean, split_missing
from cirl.model.linear import with_intercept

_ADVERSARY_RIDGE = 5e-4  # a share of the confounder's variance
_GROUP_PRIOR = 60.0  # recordings; a group's own offset is half believed once it has this many
_SPREAD_PRIOR = 30.0  # recordings; likewise for a class's own spread


@dataclass(frozen=True)
class Design:
    """What is known of the training recordings, in the form that every member shares."""

    target: np.ndarray
    """(recordings, classes) one-hot, or (recordings, 1) standardised."""
    confounders: np.ndarray
    """(recordings, k), centred, with nothing missing."""
    groups: np.ndarray
    """(recordings, groups), centred indicators."""
    labels: np.ndarray
    """An orthonormal basis of all that the label explains."""
    adversary: np.ndarray
    """(k + groups, recordings): takes any features to their response to the confounders and the groups."""

    @classmethod
    def of(cls, target: np.ndarray, confounders: np.ndarray, groups: np.ndarray, conditional: bool) -> Self:
        labels = label_basis(target) if conditional else np.full((len(target), 1), len(target) ** -0.5)
        confounders = _filled(confounders, target)
        confounders, groups = confounders - confounders.mean(axis=0), groups - groups.mean(axis=0)
        within = np.hstack([confounders, groups])
        within = within - labels @ (labels.T @ within)
        ridge = [_ADVERSARY_RIDGE * len(target)] * confounders.shape[1] + [_GROUP_PRIOR] * groups.shape[1]
        return cls(target, confounders, groups, labels, np.linalg.solve(within.T @ within + np.diag(ridge), within.T))

    def swaps(self, recordings: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
        """Two copies of the recordings, as they would be under another's confounders and under their mirror image."""
        flat = recordings.reshape(len(recordings), -1)
        adversary = self.adversary[: self.confounders.shape[1]]
        response = self.confounders.astype(flat.dtype) @ (adversary.astype(flat.dtype) @ flat)
        # Believe g as far as it explains more than chance would, or its own noise would pass for humidity.
        before, after = (
            np.sum(each**2, dtype=float) - np.sum((self.labels.T @ each) ** 2) for each in (flat, flat - response)
        )
        freedom = len(flat) - self.labels.shape[1]
        left = max(freedom - np.trace(adversary @ self.confounders), 1)
        response *= np.clip(1 - (after / left) / max(before / max(freedom, 1), 1e-12), 0, 1)
        other = response[rng.permutation(len(flat))]
        return [(flat - response + sign * other).reshape(recordings.shape) for sign in (1, -1)]

    @property
    def tied(self) -> np.ndarray:
        """(recordings, k): the part of the confounders that the label explains."""
        return self.labels @ (self.labels.T @ self.confounders)

    @property
    def extrapolation(self) -> float:
        """How much the error in `g` adds to the error in the class means: 0 with no tie, and large with a close one."""
        adversary = self.adversary[: self.confounders.shape[1]]
        return float(np.sum((self.tied.T @ self.tied) * (adversary @ adversary.T))) / max(self.labels.shape[1] - 1, 1)

    def borrowed(self, answers: np.ndarray) -> np.ndarray:
        """What held-out `answers` (recordings, outputs, members) owe to the tie of label to confounder.

        A member is blind to the `g` that it was trained against, and not to the error in it. Only a fresh adversary
        shows that, and it is believed as far as what it finds exceeds its own noise.
        """
        flat, adversary = answers.reshape(len(answers), -1), self.adversary[: self.confounders.shape[1]]
        slopes = adversary @ flat
        owed, left = self.tied @ slopes, flat - self.confounders @ slopes
        left -= self.labels @ (self.labels.T @ left)
        signal, noise = (np.sum(each.reshape(answers.shape) ** 2, axis=(0, 1)) for each in (owed, left))
        freedom = max(len(flat) - self.labels.shape[1] - len(adversary), 1)
        chance = noise / freedom * self.extrapolation * max(self.labels.shape[1] - 1, 1)
        return owed.reshape(answers.shape) * np.clip(1 - chance / (signal + 1e-12), 0, 1)


def label_basis(target: np.ndarray) -> np.ndarray:
    basis = target if target.shape[1] > 1 else np.vander(target[:, 0], 3)  # a dose's response may bend
    directions, sizes, _ = np.linalg.svd(basis, full_matrices=False)
    return directions[:, sizes > 1e-8 * sizes[0]]


def _filled(confounders: np.ndarray, target: np.ndarray) -> np.ndarray:
    """A missing value becomes what its label leads one to expect, so that it teaches the adversary nothing."""
    values, present = split_missing(confounders)
    mean = present_mean(values, present, 0)[0]
    basis = with_intercept(target)
    for column in np.flatnonzero(~present.all(axis=0)):
        known = present[:, column] > 0
        slopes = np.linalg.lstsq(basis[known], values[known, column] - mean[column])[0]
        values[~known, column] = mean[column] + basis[~known] @ slopes
    return values


def fit_members(
    features: np.ndarray, design: Design, strength: float, shrinkages: tuple[float, ...], ordered: bool
) -> np.ndarray:
    """Readers as (features + 1, outputs, members), the last row their biases.

    Each shrinkage gives one and, if `ordered`, a second that puts the classes on one line, as doses lie.
    """
    target, count = design.target, design.confounders.shape[1]
    origin = features.mean(axis=0)
    slopes = design.adversary @ features
    clean = features - origin - design.confounders @ slopes[:count]
    averaging = (target / (target**2).sum(axis=0)).T  # gives class means, or the slope on a quantity
    means = averaging @ clean - averaging @ design.groups @ slopes[count:]
    swaps = np.sqrt(strength) * np.linalg.qr(design.confounders, mode="r") @ slopes[:count]
    noise = np.vstack([clean - target @ means, swaps]) / np.sqrt(len(target))
    return discriminate(clean, origin, target, means, noise, shrinkages, ordered)


def discriminate(
    clean: np.ndarray,
    origin: np.ndarray,
    target: np.ndarray,
    means: np.ndarray,
    noise: np.ndarray,
    shrinkages: tuple[float, ...],
    ordered: bool = False,
) -> np.ndarray:
    """Readers of `means` under the covariance `noise' noise`, scaled on `clean`. All are relative to `origin`."""
    if target.shape[1] > 1:
        middle = means.mean(axis=0)
        origin, clean, means = origin + middle, clean - middle, means - middle
    readers = []
    for directions in _discriminants(noise, means, shrinkages):
        if target.shape[1] == 1:
            score = clean @ directions
            readers.append((directions * np.vdot(score, target) / (np.vdot(score, score) + 1e-30), np.zeros(1)))
            continue
        readers.append(_unit_logits(clean, directions, -0.5 * np.einsum("kd,dk->k", means, directions)))
        if ordered:
            readers.append(_unit_logits(clean, *_on_a_line(clean, target, means, directions)))
    return np.stack([np.vstack([weight, bias - origin @ weight]) for weight, bias in readers], axis=-1)


def _discriminants(noise: np.ndarray, means: np.ndarray, shrinkages: tuple[float, ...]) -> list[np.ndarray]:
    """`(noise' noise + shrinkage)^-1 means'`, through whichever Gram matrix is the smaller."""
    wide = noise.shape[1] > len(noise)
    gram, right = (noise @ noise.T, noise @ means.T) if wide else (noise.T @ noise, means.T)
    solutions = []
    for shrinkage in shrinkages:
        shrunk = gram.copy()
        shrunk.flat[:: len(gram) + 1] += shrinkage
        solved = cho_solve(cho_factor(shrunk.T, overwrite_a=True, check_finite=False), right, check_finite=False)
        solutions.append((means.T - noise.T @ solved) / shrinkage if wide else solved)
    return solutions


def _on_a_line(
    clean: np.ndarray, target: np.ndarray, means: np.ndarray, directions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Logits from the best single direction, with each boundary nearer to the tighter of its two classes."""
    direction = directions @ np.linalg.eigh(means @ directions)[1][:, -1]
    position = means @ direction
    errors = (clean @ direction - target @ position) ** 2
    spread = np.sqrt((errors @ target + _SPREAD_PRIOR * errors.mean()) / (target.sum(axis=0) + _SPREAD_PRIOR) + 1e-12)
    order = np.argsort(position)
    position, spread = position[order], spread[order]
    widths = spread[:-1] + spread[1:]
    steepness = np.diff(position) / (widths / 2) ** 2
    boundaries = (position[:-1] * spread[1:] + position[1:] * spread[:-1]) / widths
    slope, bias = np.zeros((2, len(order)))
    slope[order[1:]], bias[order[1:]] = np.cumsum(steepness), -np.cumsum(steepness * boundaries)
    return np.outer(direction, slope), bias


def _unit_logits(clean: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centre and scale the logits, so that members can be averaged."""
    weight, bias = weight - weight.mean(axis=1, keepdims=True), bias - bias.mean()
    size = np.sqrt(np.mean((clean @ weight + bias) ** 2)) + 1e-9
    return weight / size, bias / size
