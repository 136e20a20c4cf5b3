"""What the latest readings say of the sensors. Each function takes (rows, channels) values, NaN where missing."""

import numpy as np
import pandas as pd

from cirl.recordings.quality.faults import RAILS

FAULT_ROWS = 30
"""How many of the latest rows `fault` should see."""
_MISSING_ROWS, _RAILED_ROWS = 3, 4
_SETTLED = 0.002  # of a sensor's level
_RECOVERED, _STILL = 0.1, 0.02  # of its response


def fault(values: np.ndarray, kind: str) -> str | None:
    """`missing`, `railed` or `flat`, for one channel. A humidity or temperature meter is often flat in health."""
    if np.isnan(values[-_MISSING_ROWS:]).all():
        return "missing"
    latest, rails = values[-_RAILED_ROWS:], {"sensor": (0, *RAILS), "humidity": (0, 100)}.get(kind, ())
    if len(latest) == _RAILED_ROWS and latest[0] in rails and np.ptp(latest) == 0:
        return "railed"
    return "flat" if kind == "sensor" and len(values) >= 2 * _RAILED_ROWS and np.ptp(values) == 0 else None


def is_steady(recent: np.ndarray) -> bool:
    """Whether no sensor drifts by more than its noise, or a small share of its level."""
    return not (_drift(recent) > np.fmax(2 * _noise(recent), _SETTLED * np.abs(_level(recent)))).any()


def unrecovered(ambient: np.ndarray, sample: np.ndarray, recent: np.ndarray) -> np.ndarray:
    """Which sensors are neither back near their ambient level, nor at rest at least halfway there."""
    level, noise = _level(ambient), _noise(ambient)
    response = np.fmax.reduce(np.abs(sample - level))
    left = np.abs(_level(recent[-5:]) - level)
    resting = (left < response / 2) & (_drift(recent) <= np.fmax(noise, _STILL * response))
    return (left > np.fmax(_RECOVERED * response, 4 * noise)) & ~resting


def _level(values: np.ndarray) -> np.ndarray:
    return pd.DataFrame(values).mean().to_numpy()


def _drift(values: np.ndarray) -> np.ndarray:
    return np.abs(_level(values[len(values) // 2 :]) - _level(values[: len(values) // 2]))


def _noise(values: np.ndarray) -> np.ndarray:
    """From the steps between rows, so that a slow drift does not count."""
    return pd.DataFrame(values).diff().std().to_numpy() / np.sqrt(2)
