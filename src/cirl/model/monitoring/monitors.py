"""Each recording's status."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cirl.model.arrays import Array
from cirl.model.family import Learned
from cirl.model.monitoring.code_novelty import CodeNovelty, swing
from cirl.model.monitoring.faults import FaultDetector
from cirl.model.parts import Encoding, Part
from cirl.model.preprocessing.preprocessor import Responses
from cirl.model.training_set import TrainingSet

STATUSES = ("ok", "unfamiliar", "sensor-fault")


@dataclass(frozen=True, eq=False)
class Monitors(Part):
    faults: FaultDetector
    novelty: CodeNovelty

    @classmethod
    def fit(cls, data: TrainingSet, learned: Learned) -> Self:
        """`data` holds the recordings that were learned from. A quantity's all count as one class."""
        rows, encoding, classes = learned.held_out.rows, learned.encoding, data.target.argmax(axis=1)
        task = encoding.task.copy()
        task[rows] = learned.held_out.task
        centres = np.array([task[classes == each].mean(axis=0) for each in range(data.target.shape[1])])
        errors = None if encoding.errors is None else encoding.errors[rows]
        novelty = CodeNovelty.fit(task[rows], errors, classes[rows], centres, swing(*learned.bins))
        return cls(FaultDetector.fit(data.raw, learned.preprocessor.scaler.alive), novelty)

    def __call__(self, raw: Array, responses: Responses, encoding: Encoding) -> tuple[Array, Array, Array]:
        """The status, the faulty channels and the novelty."""
        xp = raw.__array_namespace__()
        faults, novelty = self.faults(raw), self.novelty(responses, encoding)
        return xp.where(xp.max(faults, axis=1) > 0, 2, xp.where(novelty <= 0, 0, 1)), faults, novelty
