"""Telling when columns with no telling name may be humidity, temperature or pressure, and not sensors."""

import re
from dataclasses import dataclass

import numpy as np

from cirl.recordings.cells.names import key
from cirl.recordings.cells.numerals import resolution
from cirl.recordings.columns.logs import Logs
from cirl.recordings.notes import Notes
from cirl.recordings.recordings import some

_NAMELESS = re.compile(r"(column|col|field|value|val|var)?\d{1,2}")
_MOST_METERS = 4


@dataclass(frozen=True)
class _Spread:
    name: str
    low: float
    median: float
    high: float
    resolution: float
    swing: float
    """Its range within a file, as a share of its level."""

    @property
    def is_mild(self) -> bool:
        return self.low > -40 and self.median > 5 and self.high <= 125

    @property
    def is_pressure(self) -> bool:
        hectopascals = self.low > 800 and self.high < 1080 and self.resolution < 1  # whole numbers may be an ADC's
        return (hectopascals or (self.low > 80_000 and self.high < 108_000)) and self.swing < 0.003


def possibly_weather(logs: Logs, candidates: list[str], notes: Notes) -> dict[str, str]:
    """Stop at a few neighbouring columns that are in the range of a weather meter, and unlike the others."""
    if not all(_NAMELESS.fullmatch(key(name)) for name in candidates):
        return {}
    spreads = [spread for name in candidates if (spread := _spread(logs, name))]
    moving = [spread for spread in spreads if spread.high > spread.low]
    for size in range(min(_MOST_METERS, len(moving) - 1), 0, -1):
        for start in range(len(moving) - size + 1):
            meters, others = moving[start : start + size], moving[:start] + moving[start + size :]
            if _stand_apart(meters, others, at_an_end=start in (0, len(moving) - size)):
                names = [meter.name for meter in meters]
                question = (
                    f"does not name its columns, and {some(names)} may be temperature, pressure or humidity. "
                    "Name all the columns with --columns, or the sensors with --channels."
                )
                notes.doubt(logs.place, question, "they are not used")
                constant = {spread.name: "constant" for spread in spreads if spread not in moving}
                return constant | dict.fromkeys(names, "perhaps temperature, pressure or humidity")
    return {}


def _spread(logs: Logs, name: str) -> _Spread | None:
    values = logs.numbers(name)
    values = np.where(np.abs(values) < 1e15, values, np.nan)
    sample = values[~np.isnan(values)]
    if not len(sample := sample[:: len(sample) // 10_000 + 1]):
        return None
    low, median, high = np.percentile(sample, [1, 50, 99])
    lowest, highest = logs.extremes(values)
    swing = np.nanmedian(highest - lowest) / max(abs(median), 1e-30)
    return _Spread(name, low, median, high, float(resolution(sample)), swing)


def _stand_apart(meters: list[_Spread], others: list[_Spread], at_an_end: bool) -> bool:
    mild = [meter for meter in meters if meter.is_mild]
    if not mild or not all(meter.is_mild or meter.is_pressure for meter in meters):
        return False
    if len(mild) < len(meters):
        return not any(other.is_pressure for other in others)
    level = np.median([abs(other.median) for other in others])
    other_scale = not any(other.is_mild for other in others) and not 5 <= level <= (
        200 if len(mild) > 1 else 15 * mild[0].high
    )
    coarser = min(meter.resolution for meter in meters) > max(other.resolution for other in others)
    steadier = len(meters) > 1 and 3 * max(meter.swing for meter in meters) < min(other.swing for other in others)
    if not at_an_end:
        return len(meters) > 1 and (other_scale or coarser)
    return bool(other_scale or coarser or steadier)
