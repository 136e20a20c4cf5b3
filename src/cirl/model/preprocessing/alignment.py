"""Moving each exposure to the step at which training's exposures began."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from cirl.model.core.arrays import Array, in_chunks, present_mean, split_missing
from cirl.model.core.parts import Part
from cirl.model.core.shortcuts import only_if
from cirl.model.preprocessing.scaling import AmbientScaler

_REACH = 0.15  # of the length: a tenth, and room for the spread of training's own onsets
_RISEN = 0.25  # of the peak response; where the ambient phase itself gets this far, there is no exposure


class _Exposure(NamedTuple):
    onset: Array
    peak: Array


@dataclass(frozen=True, eq=False)
class OnsetAligner(Part):
    """The onset is the step at which the sensors' summed response first passes a share of its peak."""

    onset: int
    """The median in training."""
    earliest: int
    latest: int
    """The bounds of a shift, in steps."""
    lead: int
    """How many steps are ambient air even in the earliest exposure."""
    relative: np.ndarray
    """(channels, 1): each channel's weight where its response is relative to its ambient level, and else 0."""
    absolute: np.ndarray
    """Likewise where it is not."""

    @classmethod
    def fit(cls, raw: np.ndarray, scaler: AmbientScaler) -> Self | None:
        """None where the exposures share no onset, as in windows of a continuous log."""
        reach = int(_REACH * raw.shape[2])
        if reach < (1 if scaler.baseline else 3):  # a few steps with no ambient phase are a heater scan, or features
            return None
        divides = scaler.divides if scaler.baseline else np.zeros_like(scaler.divides)
        absolute = scaler.gain * (1 - divides) / np.abs(scaler.typical)
        aligner = cls(0, 0, reach, max(2, scaler.baseline - reach), scaler.gain * divides, absolute)
        found = in_chunks(aligner._find, raw)
        strong = found.peak >= np.median(found.peak)  # blanks have no onset to agree on
        early, median, late = np.quantile(found.onset[strong], [0.1, 0.5, 0.9], method="lower").tolist()
        if late - early > reach:
            return None
        return replace(aligner, onset=median, earliest=-min(reach, max(0, (scaler.baseline or median) - 1)))

    def __call__(self, raw: Array) -> Array:
        """Steps that a shift brings in from beyond either end are missing."""
        xp, steps = raw.__array_namespace__(), raw.shape[2]
        onset = self._find(raw).onset
        shift = xp.where(onset < self.lead - 1, 0, xp.clip(onset - self.onset, self.earliest, self.latest))

        def shifted() -> Array:
            source = shift[:, None, None] + np.arange(steps, dtype=np.int32)
            inside = xp.clip(source, 0, steps - 1)
            return xp.where(source == inside, xp.take_along_axis(raw, inside, axis=2), np.nan)

        return only_if(shift != 0, shifted, lambda: raw)

    def _find(self, raw: Array) -> _Exposure:
        xp = raw.__array_namespace__()
        ambient = present_mean(*split_missing(raw[:, :, : self.lead]), 2)
        size, change = xp.abs(ambient), xp.abs(raw - ambient)
        weight = self.relative * (size > 0) / xp.maximum(size, 1e-30) + self.absolute
        response = xp.sum(xp.where(xp.isnan(change), 0.0, change) * weight, axis=1)
        lasting = xp.minimum(response[:, :-1], response[:, 1:])  # one spike is no exposure
        peak = xp.max(lasting, axis=1, keepdims=True)
        return _Exposure(xp.argmax(xp.astype(lasting >= _RISEN * peak, raw.dtype), axis=1), peak[:, 0])
