"""Each recording's status."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cirl.model.core.arrays import Array
from cirl.model.core.parts import Encoding, Part
from cirl.model.data.training_set import TrainingSet
from cirl.model.family import Learned
from cirl.model.monitoring.code_novelty import CodeNovelty, swing
from cirl.model.monitoring.faults import FaultDetector
from cirl.model.monitoring.levels import UsualLevels, sensor_levels
from cirl.model.monitoring.sensor_novelty import SensorNovelty
from cirl.model.preprocessing.preprocessor import Responses

STATUSES = ("ok", "unfamiliar", "sensor-fault", "beyond-calibration")
UNANSWERED = ("unfamiliar", "sensor-fault")


@dataclass(frozen=True, eq=False)
class Monitors(Part):
    faults: FaultDetector
    novelty: SensorNovelty | CodeNovelty
    levels: UsualLevels | None = None

    @classmethod
    def fit(cls, data: TrainingSet, learned: Learned, classes: bool) -> Self:
        """`data` holds the recordings that were learned from, which are of `classes` or of a quantity."""
        scaler, novelty = learned.preprocessor.scaler, None
        if learned.encoding.bins is not None:
            novelty = SensorNovelty.fit(data, learned.encoding, learned.held_out, scaler.spread, classes)
        return cls(
            FaultDetector.fit(data.raw, scaler.alive, any_dose=not classes, any_gain=data.baseline > 0),
            novelty or _code_novelty(learned, data.strata * classes),
            UsualLevels.fit(sensor_levels(data.raw), data.strata),
        )

    def __call__(self, raw: Array, responses: Responses, encoding: Encoding) -> tuple[Array, Array, Array]:
        """The status, the faulty channels and the novelty."""
        xp = raw.__array_namespace__()
        faults, novelty = self.faults(raw), self.novelty(responses, encoding)
        return xp.where(xp.max(faults, axis=1) > 0, 2, xp.where(novelty <= 0, 0, 1)), faults, novelty

    def admitting(self, raw: np.ndarray, responses: Responses, encoding: Encoding, classes: np.ndarray | None) -> Self:
        """Monitors to which these healthy recordings, and others like them, are familiar too."""
        levels = self.levels and self.levels.including(UsualLevels.fit(sensor_levels(raw)))
        novelty = self.novelty.admitting(responses, encoding, classes)
        return type(self)(self.faults.admitting(raw), novelty, levels).astype(np.float32)


def _code_novelty(learned: Learned, classes: np.ndarray) -> CodeNovelty:
    rows, encoding = learned.held_out.rows, learned.encoding
    task = encoding.task.copy()
    task[rows] = learned.held_out.task
    centres = np.array([task[classes == each].mean(axis=0) for each in np.unique(classes)])
    errors = None if encoding.errors is None else encoding.errors[rows]
    return CodeNovelty.fit(task[rows], errors, classes[rows], centres, swing(*learned.bins))
