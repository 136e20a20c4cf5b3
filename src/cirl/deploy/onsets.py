"""Finding an exposure in the signal, where no column names the phases. `watch` runs this, and C is traced from it."""

from typing import NamedTuple

import numpy as np

from cirl.model.core.arrays import Array, present_mean
from cirl.model.inference.pipeline import InferencePipeline

_DEPARTURE = 4.0  # times the ambient phase's own spread, as a root mean square over the channels
_LEAST_SPREAD = 0.02  # of training's spread, so that one count of a quiet sensor is no exposure
_RISEN, _RISING = 0.4, 0.1  # shares of the peak
_LARGEST = 1e6  # of training's spread; keeps the squares of a wild value within float32


class Finding(NamedTuple):
    """Each has a leading axis of 1."""

    skip: Array
    """How many of the window's first steps belong to no recording. 0 if the window is one."""
    exposure: Array
    """Whether a new exposure begins in the window, wherever that is."""
    memory: Array
    """What to remember if the window is answered: its ambient levels, and then the size of its response."""


class OnsetDetector:
    """Slides a window of the model's length over a stream, until an exposure begins where it did in training."""

    def __init__(self, pipeline: InferencePipeline) -> None:
        self._steps, self._baseline = steps, baseline = pipeline.steps, pipeline.baseline
        correction = pipeline.unit.gain if pipeline.unit else 1  # of a model that was moved to another device
        self._unit = (correction * pipeline.scaler.gain / np.abs(pipeline.scaler.typical)).astype(np.float32)
        self._slack = max(1, min(steps // 10, baseline // 2, (steps - baseline) // 2))
        self._lead = max(1, baseline - self._slack)
        """The steps that are ambient air even before an early exposure."""
        mean = pipeline.mean_response()[None]
        onset = self._onset(_size(mean - mean[:, :, : self._lead].mean(axis=2, keepdims=True)))[0]
        self._target = int(np.clip(onset[0, 0], baseline, steps - 1))
        self._lead = max(1, self._target - self._slack)

    @property
    def no_memory(self) -> np.ndarray:
        return np.zeros((1, len(self._unit) + 1), np.float32)

    def __call__(self, window: Array, memory: Array, fresh: Array) -> Finding:
        """`window` is raw (1, channels, steps), and `memory` that of the last window that was answered.

        `fresh` (1, 1) is 1 where nothing has been skipped since a recording or the stream began. The window is then
        taken as it is, as a file would be, even if its exposure comes a little late.
        """
        xp = window.__array_namespace__()
        known = xp.isfinite(window)
        present = xp.astype(known, window.dtype)
        values = xp.clip(xp.where(known, window, 0.0) * self._unit, -_LARGEST, _LARGEST)
        level = present_mean(values[:, :, : self._lead], present[:, :, : self._lead], 2)
        change = (values - level) * present * xp.max(present[:, :, : self._lead], axis=2, keepdims=True)
        onset, peak = self._onset(_size(change))

        # Soon after the onset, a steady drift has moved by less than the threshold, however steep it is.
        ahead = max(3, self._baseline // 3)
        later = xp.minimum(onset[:, :, None] + np.arange(ahead - 3, ahead, dtype=np.int32), self._steps - 1)
        move = xp.take_along_axis(change, later, axis=2)
        variance = present_mean(change[:, :, : self._lead] ** 2, present[:, :, : self._lead], 2)
        departure = xp.mean(move**2 / xp.maximum(variance, _LEAST_SPREAD**2), axis=1)
        departs = xp.min(departure, axis=1, keepdims=True) > _DEPARTURE**2

        exposure = departs & ~_is_recovery(memory[:, :-1, None] - level, move[:, :, -1:], peak, memory[:, -1:])
        late, early = onset > self._target + xp.where(fresh > 0, self._slack, 0), onset < self._target - self._slack
        skip = xp.where(late, onset - self._target, xp.where(exposure & ~early, 0, self._slack))
        return Finding(skip, exposure & ~early, xp.concat([level[:, :, 0], peak], axis=1))

    def _onset(self, distance: Array) -> tuple[Array, Array]:
        """The step after the last quiet one before the rise, and the peak. One spike is no rise."""
        xp, count = distance.__array_namespace__(), np.arange(self._steps, dtype=np.int32)
        lasting = xp.minimum(distance, xp.concat([distance[:, 1:], distance[:, -1:]], axis=1))
        peak = xp.max(lasting, axis=1, keepdims=True)
        risen = xp.argmax(lasting >= _RISEN * peak, axis=1, keepdims=True)
        noise = xp.mean(distance[:, : self._lead], axis=1, keepdims=True)
        quiet = (distance <= xp.maximum(_RISING * peak, 1.5 * noise)) & (count < risen)
        return xp.max(xp.where(quiet, count + 1, 0), axis=1, keepdims=True), peak


def _is_recovery(way_back: Array, move: Array, peak: Array, last_peak: Array) -> Array:
    """Whether the sensors are still well off the last ambient level, and head back to it but not far past it."""
    xp = move.__array_namespace__()
    away, along = _size(way_back), xp.sum(way_back * move, axis=1)
    return (last_peak > 0) & (away > last_peak / 4) & (along > 0.7 * away * _size(move)) & (peak < 1.5 * away)


def _size(change: Array) -> Array:
    xp = change.__array_namespace__()
    return xp.sqrt(xp.sum(change * change, axis=1))
