"""Recordings of any length as a few bins, and spans of those bins."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from cirl.model.core.arrays import Array, chunks, present_mean, sample
from cirl.model.core.parts import Part
from cirl.model.core.shortcuts import only_if

MAX_BINS = 64
_QUARTERS_OF = np.array([[0, 1, 2, 3], [0, 1, 0, 1], [2, 3, 2, 3], [0] * 4, [1] * 4, [2] * 4, [3] * 4])


def bin_width(steps: int) -> int:
    return -(-steps // MAX_BINS)


def pool(values: Array, present: Array) -> tuple[Array, Array]:
    """Means over at most `MAX_BINS` equal bins, and the mask of the bins that hold anything."""
    xp = values.__array_namespace__()
    _, channels, steps = values.shape
    size = bin_width(steps)
    if size == 1:
        return values, present

    def sums(array: Array) -> Array:
        if steps % size:
            array = xp.concat([array, xp.zeros_like(array[:, :, : -steps % size])], axis=2)
        return xp.reshape(
            xp.reshape(array, (-1, size)) @ np.ones((size, 1), np.float32), (-1, channels, -(-steps // size))
        )

    counts = sums(present)
    return sums(values) / xp.maximum(counts, 1.0), xp.minimum(counts, 1.0)


@dataclass(frozen=True, eq=False)
class Imputer(Part):
    """An empty bin follows the training mean, at the level and the amplitude of the rest of its channel."""

    mean: np.ndarray
    """(1, channels, bins)"""
    course: np.ndarray
    """(bins,): the shape in time along which recordings differ most, of unit length."""

    @classmethod
    def fit(cls, bins: np.ndarray, present: np.ndarray) -> Self:
        bins, present = sample(bins), sample(present).astype(bins.dtype)
        flat = cls(present_mean(bins, present, 0), np.zeros(bins.shape[2], np.float32))
        return replace(flat, course=main_shapes(flat(bins, present) - flat.mean, 1)[:, 0])

    def __call__(self, bins: Array, present: Array) -> Array:
        return only_if(present < 1, lambda: self._filled(bins, present), lambda: bins)

    def _filled(self, bins: Array, present: Array) -> Array:
        xp = bins.__array_namespace__()
        deviation = bins - self.mean * present
        level, course = (
            present_mean(deviation, present, 2),
            self.course - present_mean(self.course * present, present, 2),
        )
        swing = course * present
        # The constant holds the amplitude back where little of the course is shown.
        size = xp.sum(deviation * swing, axis=2, keepdims=True) / (xp.sum(swing * swing, axis=2, keepdims=True) + 0.01)
        return bins + (1.0 - present) * (self.mean + level + size * course)

    def of_all(self, bins: np.ndarray, present: np.ndarray) -> np.ndarray:
        """Any number of recordings, in little memory."""
        if present.all():
            return bins
        pairs = zip(chunks(bins), chunks(present), strict=True)
        return np.concatenate([self(values, mask.astype(bins.dtype)) for values, mask in pairs])


def main_courses(bins: np.ndarray, count: int) -> np.ndarray:
    """(bins, count): the courses in time that carry most of the traces' energy."""
    rows = bins.reshape(-1, bins.shape[2])
    courses = np.linalg.eigh((rows.T @ rows).astype(float))[1][:, ::-1][:, :count]
    return np.pad(courses, ((0, 0), (0, count - courses.shape[1]))).astype(np.float32)


def main_shapes(bins: np.ndarray, count: int) -> np.ndarray:
    """The main courses of what is left when each trace's own mean is taken away."""
    shapes = main_courses(bins - bins.mean(axis=2, keepdims=True), count)
    return shapes - shapes.mean(axis=0)


def differences(rows: Array) -> Array:
    return rows[:, 1:] - rows[:, :-1] if rows.shape[1] > 1 else 0.0 * rows


def extremes(rows: Array) -> tuple[Array, Array]:
    """The least and the greatest values (rows, 7) of the whole, its halves and its quarters."""
    xp = rows.__array_namespace__()
    quarters = rows[:, _quarters(rows.shape[1])]
    least, greatest = xp.min(quarters, axis=2)[:, _QUARTERS_OF], xp.max(quarters, axis=2)[:, _QUARTERS_OF]
    return xp.min(least, axis=2), xp.max(greatest, axis=2)


@cache
def span_means(steps: int, *counts: int) -> np.ndarray:
    """The matrix that averages each span, for each way of cutting `steps` into `count` spans."""
    inside = np.array([np.isin(range(steps), _span(steps, count, k)) for count in counts for k in range(count)]).T
    return (inside / inside.sum(axis=0)).astype(np.float32)


@cache
def _quarters(steps: int) -> np.ndarray:
    return np.array([np.resize(_span(steps, 4, quarter), -(-steps // 4)) for quarter in range(4)])


def _span(steps: int, count: int, which: int) -> range:
    start = which * steps // count
    return range(start, max(start + 1, (which + 1) * steps // count))
