"""What a measured humidity adds to the sensors' own reading."""

from dataclasses import dataclass

import numpy as np

from cirl.model.confounders.meter import Meter
from cirl.model.core.arrays import Array
from cirl.model.core.parts import Encoding, Part
from cirl.model.linear.quantity.curve import Curve
from cirl.model.linear.quantity.features import Inputs


@dataclass(frozen=True, eq=False)
class MeterCorrection(Part):
    """Moves `z_task` towards a second curve, which reads the measured confounders beside the sensors."""

    meter: Meter
    width: int
    curves: tuple[Curve | None, ...]
    """None for a quantity that the meter did not help."""
    shares: np.ndarray

    def __call__(self, encoding: Encoding, traces: Array) -> tuple[Array, Array]:
        """The corrected `z_task`, and (batch,) 1 where the meter was believed. Elsewhere `z_task` is as it was."""
        xp, task = traces.__array_namespace__(), encoding.task
        levels, believed = self.meter(traces)
        inputs = Inputs.of(encoding.features, self.width, levels)
        metered = xp.stack([curve(inputs) if curve else task[:, at] for at, curve in enumerate(self.curves)], axis=1)
        return xp.where(believed[:, None] > 0, task + self.shares * (metered - task), task), believed
