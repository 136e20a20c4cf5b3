"""From `z_task` to an answer."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cirl.model.arrays import Array, softmax
from cirl.model.family import Readout
from cirl.model.parts import Part


@dataclass(frozen=True, eq=False)
class ClassHead(Part):
    readout: Readout
    log_priors: np.ndarray
    """Added to the logits for the probabilities."""
    decision_bias: np.ndarray
    """Added to the logits for the answer, which need not be the most probable class."""

    def __call__(self, task: Array) -> tuple[Array, Array]:
        """The probabilities (batch, classes), and the position of the class to answer."""
        logits = self.readout(task)
        return softmax(logits + self.log_priors), task.__array_namespace__().argmax(logits + self.decision_bias, axis=1)

    def columns(self, answer: np.ndarray, choice: Any, refused: np.ndarray, classes: Any) -> dict[str, Any]:
        """Of `assess`: `prediction`, and those that follow `status`."""
        prediction = classes.astype(object)[choice]
        prediction[refused] = "unknown"
        return {"prediction": prediction, **{f"p_{name}": each for name, each in zip(classes, answer.T, strict=True)}}


@dataclass(frozen=True, eq=False)
class QuantityHead(Part):
    readout: Readout
    mean: np.ndarray
    spread: np.ndarray

    def __call__(self, task: Array) -> tuple[Array, None]:
        return self.readout(task) * self.spread + self.mean, None

    def columns(self, answer: np.ndarray, choice: Any, refused: np.ndarray, classes: Any) -> dict[str, Any]:
        return {"prediction": np.where(refused, np.nan, answer[:, 0])}
