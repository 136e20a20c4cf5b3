"""Unfamiliar recordings, from the distance to the nearest class and from a decoder's error."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cirl.model.core.arrays import Array, inverse_or_zero, present_mean
from cirl.model.core.parts import Encoding, Part
from cirl.model.preprocessing.preprocessor import Responses

_REFUSED = 0.02
_STILL = 0.04  # a fifth of the amplitude of the stillest training recordings


@dataclass(frozen=True, eq=False)
class CodeNovelty(Part):
    whitening: np.ndarray
    classes: np.ndarray
    """Each class's mean code, whitened."""
    tightness: np.ndarray
    centre: np.ndarray
    gain: np.ndarray
    threshold: np.ndarray
    least_swing: np.ndarray
    error_gain: np.ndarray | None = None

    @classmethod
    def fit(
        cls, task: np.ndarray, errors: np.ndarray | None, classes: np.ndarray, centres: np.ndarray, swings: np.ndarray
    ) -> Self:
        """From held-out recordings' codes, decoder errors and classes, every class's mean code, and all `swing`s."""
        offsets = task - centres[classes]
        covariance = offsets.T @ offsets / len(task)
        floor = (0.1 + len(covariance) / len(task)) * np.trace(covariance) / len(covariance) + 1e-4 * task.var() + 1e-9
        whitening = np.linalg.inv(np.linalg.cholesky(covariance + floor * np.eye(len(covariance)))).T
        squares = np.mean((offsets @ whitening) ** 2, axis=1)
        own = np.bincount(classes, squares, len(centres)) + 5 * squares.mean() + 1e-9
        tightness = (np.bincount(classes, minlength=len(centres)) + 5) / own
        error_gain = None if errors is None else inverse_or_zero(errors.mean(axis=0) + 0.1 * errors.mean())
        least_swing = np.array([_STILL * np.quantile(swings, 0.005, method="lower")])
        unset = np.zeros(1)
        novelty = cls(whitening, centres @ whitening, tightness, unset, unset, unset, least_swing, error_gain)
        distances = novelty._distances(task, errors)
        novelty = replace(novelty, centre=distances.mean(axis=0), gain=inverse_or_zero(distances.std(axis=0), 1e-6))
        return replace(novelty, threshold=np.array([threshold(novelty._score(task, errors))])).astype(np.float32)

    def __call__(self, responses: Responses, encoding: Encoding) -> Array:
        """(batch,): how unlike training a recording is. It is unfamiliar above 0."""
        xp = encoding.task.__array_namespace__()
        return xp.maximum(self._score(encoding.task, encoding.errors) - self.threshold, self._stillness(responses))

    def reasons(self, responses: Responses, encoding: Encoding, channels: tuple[str, ...], names: list[str]) -> list:
        """For each recording, what is strange about it."""
        still = self._stillness(responses) > self._score(encoding.task, encoding.errors) - self.threshold
        distances = (self._distances(encoding.task, encoding.errors) - self.centre) * self.gain
        # The decoder's errors run over the channels, once or once for each kind of feature.
        errors = np.abs(present_mean(responses.bins, responses.bins_present, 2)[:, :, 0])
        if encoding.errors is not None:
            errors = (encoding.errors * self.error_gain).reshape(len(errors), -1, len(channels)).sum(axis=1)
        causes = ("its code is far from those of training", "the sensors' pattern is unlike training's")
        return [
            "the sensors barely respond, as in clean air" if quiet else f"{causes[cause]}, above all in {channels[at]}"
            for quiet, cause, at in zip(still, distances.argmax(axis=1), errors.argmax(axis=1), strict=True)
        ]

    def admitting(self, responses: Responses, encoding: Encoding, classes: np.ndarray | None) -> Self:
        """With limits that these recordings pass, if the present ones refuse many."""
        if np.mean(self(responses, encoding) > 0) <= 0.25:
            return self
        least_swing = np.minimum(self.least_swing, _STILL * swing(responses.bins, responses.bins_present).min())
        wider = np.maximum(self.threshold, threshold(self._score(encoding.task, encoding.errors)))
        return replace(self, threshold=wider, least_swing=least_swing)

    def _stillness(self, responses: Responses) -> Array:
        """Both codes may take clean air for a weak sample, so a recording that barely responds is unfamiliar too."""
        return self.threshold * (1.0 - swing(responses.bins, responses.bins_present) / self.least_swing)

    def _score(self, task: Array, errors: Array | None) -> Array:
        xp = task.__array_namespace__()
        return xp.sum(xp.maximum((self._distances(task, errors) - self.centre) * self.gain, 0.0) ** 2, axis=1)

    def _distances(self, task: Array, errors: Array | None) -> Array:
        """How far `z_task` is from the nearest class, and the recording from the decoder's rebuilding of it."""
        xp, code = task.__array_namespace__(), task @ self.whitening
        if len(self.classes) > 64:  # the differences from every class would not fit in memory
            squares = xp.mean(code * code, axis=1, keepdims=True) - code @ self.classes.T * (2 / code.shape[1])
            squares = xp.maximum(squares + np.mean(self.classes**2, axis=1), 0.0)
        else:
            squares = xp.mean((code[:, None, :] - self.classes) ** 2, axis=2)
        distances = [xp.min(squares * self.tightness, axis=1)]
        if errors is not None:
            distances.append(xp.mean(errors * self.error_gain, axis=1))
        return (xp.stack(distances, axis=1) + 1e-6) ** (1 / 3)  # the cube root of a chi-square is close to normal


def swing(values: Array, present: Array) -> Array:
    """(batch,): how much pooled recordings move, as the mean of their channels' variances."""
    xp = values.__array_namespace__()
    deviation = (values - present_mean(values, present, 2)) * present
    return xp.mean(deviation * deviation, axis=(1, 2)) + 1e-9


def threshold(scores: np.ndarray) -> float:
    """The score that 2% of new ordinary recordings should pass. With too few to show it, extend their tail."""
    ordered, rank = np.sort(scores), (1 - _REFUSED) * (len(scores) + 1)
    tail = ordered[len(ordered) * 3 // 4 :]
    extended = tail[0] + np.mean(tail - tail[0]) * np.log(0.25 / _REFUSED)
    seen = np.interp(rank - 1, np.arange(len(ordered)), ordered)
    return float(max(seen, extended, 6.0) * (1 + 20 / len(scores)))
