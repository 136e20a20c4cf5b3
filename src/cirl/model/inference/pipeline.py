"""The whole forward pass, from raw values to an answer and a status. Prediction and export both run this."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from cirl.model.confounders.meter import Meter
from cirl.model.core.arrays import Array, chunks
from cirl.model.core.parts import Encoding, Part
from cirl.model.data.inputs import without_absurd
from cirl.model.family import Encoder
from cirl.model.inference.heads import ClassHead, QuantityHead
from cirl.model.inference.memory import ClassMemory
from cirl.model.monitoring.monitors import STATUSES, Monitors
from cirl.model.preprocessing.bins import bin_width
from cirl.model.preprocessing.preprocessor import Preprocessor
from cirl.model.preprocessing.scaling import AmbientScaler
from cirl.model.preprocessing.unit_correction import UnitCorrection


class Verdict(NamedTuple):
    answer: Array  # (batch, classes) probabilities, or (batch, quantities)
    status: Array  # (batch,) positions in `STATUSES`
    faults: Array  # (batch, channels), 1 where faulty
    novelty: Array  # (batch,), unfamiliar above 0
    choice: Array | None = None  # (batch,) positions of the classes to answer
    lower: Array | None = None  # (batch, quantities): the ends of the intervals
    upper: Array | None = None
    confounder_used: Array | None = None  # (batch,), 1 where the answer used the measured confounder


@dataclass(frozen=True, eq=False, repr=False)
class InferencePipeline(Part):
    """A fitted model of raw (batch, channels, steps) values, NaN where missing, as NumPy or JAX arrays."""

    steps: int
    preprocessor: Preprocessor
    encoder: Encoder
    head: ClassHead | QuantityHead
    monitors: Monitors | None = None
    """None only while a network is still in training."""
    memory: ClassMemory | None = None
    """For adapting a default classifier. No answer depends on it."""
    unit: UnitCorrection | None = None

    @property
    def scaler(self) -> AmbientScaler:
        return self.preprocessor.scaler

    @property
    def channels(self) -> int:
        return len(self.scaler.gain)

    @property
    def baseline(self) -> int:
        return self.scaler.baseline

    @property
    def meter(self) -> Meter | None:
        """What reads the measured confounders, where the answers make use of them."""
        correction = self.head.correction if isinstance(self.head, QuantityHead) else None
        return correction.meter if correction else None

    @cached_property
    def in_double(self) -> Self:
        """The library answers in double precision, so that an answer does not depend on how the batch was cut."""
        return self.astype(np.float64)

    def as_first_unit(self, raw: Array) -> Array:
        """Raw values as the unit that the model was trained on would have given them."""
        return self.unit(raw) if self.unit else raw

    def encode(self, raw: Array) -> Encoding:
        return self.encoder(self.preprocessor(self.as_first_unit(raw)))

    def verdict(self, raw: Array, confounder: Array | None = None) -> Verdict:
        """`confounder` is the input of `meter`, for a model that has one."""
        assert self.monitors
        raw = self.as_first_unit(without_absurd(raw))
        responses = self.preprocessor(raw)
        encoding = self.encoder(responses, with_errors=True)
        status, faults, novelty = self.monitors(raw, responses, encoding)
        if isinstance(self.head, ClassHead):
            answer, choice = self.head(encoding.task)
            return Verdict(answer, status, faults, novelty, choice)
        answer, lower, upper, beyond, used = self.head.reading(encoding, confounder)
        if beyond is not None:  # a larger dose than any in training is unfamiliar too, but it is answered
            healthy = status != STATUSES.index("sensor-fault")
            status = raw.__array_namespace__().where(beyond & healthy, STATUSES.index("beyond-calibration"), status)
        return Verdict(answer, status, faults, novelty, None, lower, upper, used)

    def reasons(self, raw: np.ndarray, status: str, channels: tuple[str, ...], classes: list[str]) -> list[str]:
        """Why each of these recordings is `unfamiliar`, or has a `sensor-fault`."""
        assert self.monitors
        raw = self.as_first_unit(raw)
        if status == "sensor-fault":
            return self.monitors.faults.reasons(raw, channels)
        responses = self.preprocessor(raw)
        return self.monitors.novelty.reasons(responses, self.encoder(responses, with_errors=True), channels, classes)

    def mean_response(self) -> np.ndarray:
        """The mean of training's standardised responses (channels, steps), or no response if the model keeps none."""
        bins = self.encoder.mean_response()
        if bins is None:
            return np.where(np.arange(self.steps) < self.baseline, -self.scaler.centre * self.scaler.gain, 0)
        return np.repeat(bins, bin_width(self.steps), axis=1)[:, : self.steps]

    def batches(self, raw: np.ndarray) -> list[np.ndarray]:
        """`raw` a few recordings at a time, which bounds the memory that the widest layer takes."""
        return chunks(raw, min(1 << 17, 64 * raw[0].size))
