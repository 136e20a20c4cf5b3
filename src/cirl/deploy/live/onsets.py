"""Finding an exposure in the signal itself, where no column names the phases."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cirl.model.inputs import as_traces, padded
from cirl.model.pipeline import InferencePipeline

_DEPARTURE = 4.0  # times the ambient phase's own spread, as a root mean square over the channels
_LEAST_SPREAD = 0.02  # of training's spread, so that one count of a quiet sensor is no exposure
_RISEN, _RISING = 0.4, 0.1  # shares of the peak
_REACH = 3  # steps


class Found(NamedTuple):
    """Where a recording starts. Without `exposure`, only that none starts before there."""

    start: int
    exposure: bool


class OnsetDetector:
    def __init__(self, pipeline: InferencePipeline) -> None:
        self._pipeline, self._baseline, self._steps = pipeline, pipeline.baseline, pipeline.steps
        self._ahead = min(max(3, pipeline.baseline // 3), pipeline.steps - pipeline.baseline)
        self.slack = max(2, min(pipeline.baseline, pipeline.steps - pipeline.baseline) // 2)
        """How late an exposure may be noticed."""
        self._reach = min(_REACH, self.slack, (pipeline.steps - pipeline.baseline) // 4)
        self._unit = pipeline.scaler.gain / np.abs(pipeline.scaler.typical)
        mean = pipeline.mean_response()
        self._mean_onset = max(pipeline.baseline, self._onset(mean)) if mean.any() else pipeline.baseline
        self._last: tuple[np.ndarray, float] | None = None

    def forget(self) -> None:
        self._last = None

    def find(self, raw: np.ndarray, in_step: bool, closed: bool) -> Found:
        """The next recording in `raw` (channels, steps). `in_step` says that one may well start at its first step."""
        values = _filled(raw) * self._unit
        departures = self._departures(values)
        for start in np.flatnonzero(departures).tolist():
            course = values[:, start : start + self._steps - self.slack]
            if course.shape[1] < self._steps - self.slack and not closed:
                return Found(max(0, start - self._mean_onset), False)
            aligned = start + self._onset(course) - self._mean_onset
            if in_step and aligned <= self._reach:
                return Found(0, True)
            if not self._is_recovery(course):
                near = np.arange(aligned - self._reach, aligned + self._reach + 1).clip(0)
                return self._best_fit(raw, np.union1d(near, np.zeros(int(in_step), int)), closed)
        return Found(max(0, len(departures) - self._mean_onset - self.slack), False)

    def remember(self, raw: np.ndarray) -> None:
        """Note a recording's ambient level and peak, since the way back to that level is no new exposure."""
        course = _filled(raw) * self._unit
        level = self._level(course)
        self._last = level[:, 0], float(np.linalg.norm(course - level, axis=0).max())

    def _best_fit(self, raw: np.ndarray, starts: np.ndarray, closed: bool) -> Found:
        """A model notices a shift of one step, so of these starts it gets the one that it finds least novel."""
        span = self._steps - 2 * self._reach  # so that the choice delays no answer
        if starts[-1] + span > raw.shape[1] and not closed:
            return Found(int(starts[0]), False)
        starts = starts[starts < raw.shape[1]]
        candidates = padded(as_traces([raw[:, start : start + span] for start in starts]), self._steps)
        return Found(int(starts[np.argmin(self._pipeline.verdict(candidates.astype(float)).novelty)]), True)

    def _departures(self, values: np.ndarray) -> np.ndarray:
        """For each start, whether a steady ambient phase from there is followed by a lasting change."""
        span = self._baseline + self._ahead
        if values.shape[1] < span:
            return np.zeros(0, bool)
        windows = sliding_window_view(values, span, axis=1)
        ambient, later = windows[:, :, : self._baseline], windows[:, :, max(self._baseline, span - 3) :]
        spread = np.maximum(ambient.std(axis=2, keepdims=True), _LEAST_SPREAD)
        sizes = np.mean(((later - ambient.mean(axis=2, keepdims=True)) / spread) ** 2, axis=0)
        return sizes.min(axis=1) > _DEPARTURE**2

    def _onset(self, course: np.ndarray) -> int:
        """The step at which the rise leaves the ambient level. Training's mean course is timed in the same way."""
        distance = np.linalg.norm(course - self._level(course), axis=0)
        lasting = np.minimum(distance, np.roll(distance, -1))
        risen = int(np.argmax(lasting >= _RISEN * lasting.max()))
        quiet = max(_RISING * lasting.max(), 1.5 * np.median(distance[: self._baseline]))
        return int(np.flatnonzero(np.r_[True, distance[:risen] <= quiet])[-1])

    def _is_recovery(self, course: np.ndarray) -> bool:
        if self._last is None:
            return False
        (level, peak), here = self._last, self._level(course)[:, 0]
        away, move = here - level, course[:, min(self._baseline + self._ahead, course.shape[1]) - 1] - here
        return bool(
            np.linalg.norm(away) > peak / 4 and -away @ move > 0.7 * np.linalg.norm(away) * np.linalg.norm(move)
        )

    def _level(self, course: np.ndarray) -> np.ndarray:
        return np.median(course[:, : self._baseline], axis=1, keepdims=True)


def _filled(raw: np.ndarray) -> np.ndarray:
    """A missing value repeats the one before it."""
    present = np.abs(raw) < 1e38
    latest = np.maximum.accumulate(np.where(present, np.arange(raw.shape[1]), present.argmax(axis=1)[:, None]), axis=1)
    return np.take_along_axis(np.where(present, raw, 0), latest, axis=1)
