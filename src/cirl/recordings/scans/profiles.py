"""Which heater profile a sensor runs. Scans of two profiles measure different things, and are never compared."""

from copy import deepcopy
from typing import Any

import numpy as np

from cirl.recordings.cells.names import distinct

# The share of a scan's time that two runs of one profile may spend differently. Bosch's own profiles differ by more.
_SAME_RHYTHM = 0.35


class Profiles:
    """The profiles met so far, starting with a model's, each under a name that stays its own."""

    def __init__(self, trained: dict[str, dict[str, Any]]) -> None:
        self.known = deepcopy(trained)
        """For each name its `steps`, its `heating` if a file states it, its `sensors` and the `gaps` between steps."""
        self._trained = trained

    def trained_steps(self, sensor: str) -> int:
        """The length of the shortest profile that this sensor ran in training, or 0."""
        return min((each["steps"] for each in self._trained.values() if sensor in each["sensors"]), default=0)

    def name_of(self, stated: str | None, heating: list[list[float]], sensor: str, gaps: np.ndarray) -> str:
        """`gaps` holds the mean time from each step to the next. They tell profiles apart where no file names them."""
        fits = {name: each for name, each in self.known.items() if each["steps"] == len(gaps) + 1}
        named = [name for name, each in fits.items() if stated and each["stated"] == stated]
        found = [name for name in named if not (heating and fits[name]["heating"]) or fits[name]["heating"] == heating]
        if not named:
            apart = {name: self._difference(name, gaps) for name in fits if not (stated and fits[name]["stated"])}
            found = [name for name in apart if apart[name] < _SAME_RHYTHM]
            found.sort(key=lambda name: (sensor not in fits[name]["sensors"], apart[name]))
        name = found[0] if found else distinct([*self.known, stated or f"profile {len(self.known) + 1}"])[-1]
        new = {"stated": stated, "steps": len(gaps) + 1, "heating": heating, "gaps": gaps.tolist(), "sensors": []}
        if sensor not in (sensors := self.known.setdefault(name, new)["sensors"]):
            sensors.append(sensor)
        return name

    def _difference(self, name: str, gaps: np.ndarray) -> float:
        theirs = np.array(self.known[name]["gaps"])
        if not (gaps.any() and theirs.any()):
            return 0.0
        if name in self._trained or self.known[name]["stated"]:  # that clock may have had another unit
            theirs = theirs * gaps.sum() / theirs.sum()
        return float(np.abs(gaps - theirs).sum() / max(gaps.sum(), theirs.sum()))
