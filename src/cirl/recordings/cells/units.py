"""Units of measurement, so that `950 mV` beside `1.0 V` reads as what it is."""

import re

import numpy as np

from cirl.recordings.cells.names import folded, words_of

# Each unit's size within its kind, in lower case. No gas sensor has milliohms, so `mω` is megohms.
_KINDS: tuple[dict[str, float], ...] = (
    {"v": 1, "mv": 1e-3, "μv": 1e-6},
    {"ω": 1, "kω": 1e3, "mω": 1e6},
    {"%": 1e4, "ppm": 1, "ppb": 1e-3},
    {"pa": 1, "hpa": 100, "mbar": 100, "kpa": 1e3},
    {"hz": 1, "khz": 1e3, "mhz": 1e6},
    {"s": 1, "ms": 1e-3},
    {"°c": 1, "°f": 5 / 9},
    {"l": 1, "ml": 1e-3, "μl": 1e-6},
    {"g": 1, "mg": 1e-3, "μg": 1e-6},
    {"g/l": 1, "mg/ml": 1, "mg/l": 1e-3, "μg/ml": 1e-3, "μg/l": 1e-6, "mg/m3": 1e-6, "μg/m3": 1e-9},
)
_SPELLINGS = (("ohms?", "ω"), ("volts?", "v"), ("^u", "μ"), ("deg ?|º", "°"), ("^sec$", "s"), ("pct|percent", "%"))
DOSE_UNIT = r"[mμu]?(?:l|g(?:/(?:m?l|m3))?)"
"""Units that only a label or a manifest is expected to have."""


def unit_of(text: str) -> str:
    """One spelling for each unit that can be converted; empty for any other text."""
    text = folded(text)
    for spelling, unit in _SPELLINGS:
        text = re.sub(spelling, unit, text)
    return text if any(text in kind for kind in _KINDS) else ""


def unit_in_name(name: str, temperature: bool = False) -> str:
    """The unit in a column name such as `MQ2 (mV)` or `gas_kohm`."""
    words = words_of(name).split()
    if temperature and (scale := re.search(r"(?:\b|temp|deg)([cf])\W*$", folded(name).replace("_", " "))):
        return f"°{scale[1]}"
    endings = [*re.findall(r"[(\[]([^()\[\]]+)[)\]]", name)[-1:], *words[1:][-1:]]
    return next(filter(None, map(unit_of, endings)), "")


def convertible(unit: str, other: str) -> bool:
    return any(unit in kind and other in kind for kind in _KINDS)


def converted(values: np.ndarray, unit: str, wanted: str) -> np.ndarray:
    """The values in another unit of their kind; unchanged if it is of another kind."""
    if unit == wanted or not convertible(unit, wanted):
        return values
    sizes = next(kind for kind in _KINDS if unit in kind)
    return (values - 32 * (unit == "°f")) * sizes[unit] / sizes[wanted] + 32 * (wanted == "°f")
