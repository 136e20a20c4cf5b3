"""Sensors that are stuck, railed, dead or missing."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import and_
from typing import NamedTuple, Self

import numpy as np

from cirl.model.core.arrays import Array, in_chunks
from cirl.model.core.parts import Part
from cirl.model.monitoring.dead_sensors import LEAST_STEPS, DeadSensorTest, Extent, extent_of, trimmed_range

_MISSING = 0.25  # of a recording
_REPEATS = 0.1  # of a recording, beyond what the channel repeats in health; twice that if it repeats at all


class Symptoms(NamedTuple):
    """Each (batch, channels)."""

    repeats: Array
    """The share of the recording for which the reading stands still."""
    missing: Array
    whole: Array
    """Whether no reading is missing."""
    extent: Extent


@dataclass(frozen=True, eq=False)
class FaultDetector(Part):
    """Each channel's limits in health."""

    repeats: np.ndarray
    missing: np.ndarray
    low: np.ndarray
    high: np.ndarray
    alive: np.ndarray
    dead: DeadSensorTest | None = None

    @classmethod
    def fit(cls, raw: np.ndarray, alive: np.ndarray, any_dose: bool = False, any_gain: bool = False) -> Self:
        """With `any_dose`, a recording of one step may read as high as it likes. With `any_gain`, no level is wrong."""
        symptoms, (recordings, _, steps) = in_chunks(_symptoms, raw, 1 << 16), raw.shape
        # Quantiles, so that a few faulty recordings in training do not excuse the fault.
        median, mostly, often = np.quantile(symptoms.repeats, [0.5, 0.9, 0.98], axis=0, method="lower")
        margin = np.maximum(_REPEATS * (1 + (often > 0)), 2.5 / steps) + 2 / recordings
        repeats = often + 0.5 * (often - median) + margin
        repeats = np.where((mostly < 0.5) & (steps >= 16), np.minimum(repeats, 0.9), repeats)
        mostly, often = np.quantile(symptoms.missing, [0.9, 0.98], axis=0, method="lower")
        missing = np.maximum(_MISSING, np.minimum(often, mostly + 0.4) + 0.1)
        low, high = _rails(symptoms)
        if steps == 1:  # a single reading is always flat, so only its level can tell a rail from a strong sample
            room = 1e20 if any_dose else 2 * (high - low)
            low, high = np.where(low > 0, 0.01 * low, low - room), high + room
        if any_gain:
            low, high = np.full_like(low, -3e38), np.full_like(high, 3e38)
        dead = DeadSensorTest.fit(_with_readings(symptoms), raw, any_gain) if steps >= LEAST_STEPS else None
        return cls(repeats, missing, low, high, alive.astype(float), dead).astype(np.float32)

    def __call__(self, raw: Array) -> Array:
        """(batch, channels): 1 where a channel that was alive in training is at fault."""
        missing, stuck, dead = self._findings(_symptoms(raw))
        return raw.__array_namespace__().astype(missing | stuck | dead, raw.dtype) * self.alive

    def reasons(self, raw: np.ndarray, channels: tuple[str, ...]) -> list[str]:
        """For each recording, what is wrong with its first few faulty channels."""
        symptoms = _symptoms(raw)
        missing, stuck, dead = self._findings(symptoms)

        def reason(row: int, at: int) -> str:
            if missing[row, at]:
                return f"{channels[at]} is missing for {symptoms.missing[row, at]:.0%} of the recording"
            if dead[row, at] or symptoms.repeats[row, at] == 1:
                return f"{channels[at]} stays at {symptoms.extent.high[row, at]:.6g}"
            return f"{channels[at]} stands still for {symptoms.repeats[row, at]:.0%} of the recording"

        faulty = (missing | stuck | dead) & (self.alive > 0)
        return ["; ".join(reason(row, at) for at in np.flatnonzero(found)[:3]) for row, found in enumerate(faulty)]

    def admitting(self, raw: np.ndarray) -> Self:
        """Limits that also hold the levels of these healthy recordings."""
        low, high = _rails(in_chunks(_symptoms, raw))
        return replace(self, low=np.minimum(self.low, low), high=np.maximum(self.high, high))

    def _findings(self, symptoms: Symptoms) -> tuple[Array, Array, Array]:
        low, high, _ = symptoms.extent
        # A coarse or short recording is often flat in health, but not at a level far from all that training saw.
        dead = symptoms.whole & (low == high) & ((low < self.low) | (high > self.high))
        if self.dead:
            dead = dead | self.dead(symptoms.extent)
        return symptoms.missing > self.missing, symptoms.repeats > self.repeats, dead


def _symptoms(raw: Array) -> Symptoms:
    xp, steps = raw.__array_namespace__(), raw.shape[2]
    absent = xp.isnan(raw)
    count = steps - xp.sum(xp.astype(absent, raw.dtype), axis=2)
    expected = xp.maximum(xp.max(count, axis=1, keepdims=True), steps * 2 / 3)  # some padding is no fault
    # A coarse meter often repeats itself once, and seldom for seven steps.
    lags = (1, 3, 6) if steps >= 24 else (1,)
    repeats = 0.0 * count
    if steps > 1:
        same = reduce(and_, (raw[:, :, : -lags[-1]] == raw[:, :, lag : steps - lags[-1] + lag] for lag in lags))
        repeats = xp.sum(xp.astype(same, raw.dtype), axis=2) / xp.maximum(count - float(lags[-1]), 1.0)
    return Symptoms(repeats, 1.0 - count / expected, count == steps, extent_of(raw, absent))


def _with_readings(symptoms: Symptoms) -> Extent:
    """The extents in double precision, with a channel's median ones where it has no reading."""
    low, high, three_valued = symptoms.extent
    there = symptoms.missing < 1
    low, high = (np.where(there, each, np.ma.median(np.ma.array(each, mask=~there), axis=0)) for each in (low, high))
    return Extent(low.astype(float), high.astype(float), three_valued & there)


def _rails(symptoms: Symptoms) -> tuple[np.ndarray, np.ndarray]:
    """The levels beyond which a flat reading is a rail or a floor."""
    least, greatest = trimmed_range(*_with_readings(symptoms)[:2])
    span = greatest - least
    return np.where(least > 0, np.maximum(least - span, 0.1 * least), least - span), greatest + span
