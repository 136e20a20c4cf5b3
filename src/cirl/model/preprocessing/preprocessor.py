"""The steps that come before any encoder."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cirl.model.core.arrays import Array, chunks, sample
from cirl.model.core.parts import Part
from cirl.model.preprocessing.alignment import OnsetAligner
from cirl.model.preprocessing.bins import pool
from cirl.model.preprocessing.first_sample import FirstSampleFilter
from cirl.model.preprocessing.scaling import AmbientScaler


class Responses(NamedTuple):
    """Standardised responses with 0 where missing, and masks of 1 where they are present."""

    values: Array
    """(batch, channels, steps)"""
    present: Array
    bins: Array
    """(batch, channels, bins)"""
    bins_present: Array


@dataclass(frozen=True, eq=False)
class Preprocessor(Part):
    scaler: AmbientScaler
    first_sample: FirstSampleFilter | None = None
    aligner: OnsetAligner | None = None

    @classmethod
    def fit(cls, raw: np.ndarray, baseline: int, logarithmic: bool = True) -> Self:
        first_sample = FirstSampleFilter.fit(raw)
        cleaned = first_sample(sample(raw)) if first_sample else sample(raw)
        scaler = AmbientScaler.fit(cleaned, baseline, logarithmic)
        return cls(scaler, first_sample, OnsetAligner.fit(cleaned, scaler))

    def __call__(self, raw: Array) -> Responses:
        values, present = self.scaler(self.cleaned(raw))
        return Responses(values, present, *pool(values, present))

    def cleaned(self, raw: Array) -> Array:
        """Raw values without a wild first sample, and with their onset aligned."""
        for step in (self.first_sample, self.aligner):
            raw = step(raw) if step else raw
        return raw

    def binned(self, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The bins of any number of recordings and their mask, in little memory."""
        shape = (len(raw), *self(raw[:1]).bins.shape[1:])
        bins, present, start = np.empty(shape, raw.dtype), np.empty(shape, np.uint8), 0
        for chunk in chunks(raw):
            rows, start = slice(start, start + len(chunk)), start + len(chunk)
            bins[rows], present[rows] = self(chunk)[2:]
        return bins, present
