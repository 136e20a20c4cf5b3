"""Comparing an export's answers with the library's."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cirl.deploy.export.probes import meter_probes, probes
from cirl.errors import CirlError
from cirl.model import CIRLEstimator
from cirl.model.data.inputs import padded
from cirl.model.inference.heads import QuantityHead
from cirl.model.inference.pipeline import InferencePipeline, Verdict
from cirl.model.monitoring.monitors import STATUSES

TOLERANCE = 1e-4
_NEAR_THRESHOLD = 1e-2  # rounding may put such a novelty on either side of 0
FLOAT32_ADVICE = (
    "If a channel moves only in its sixth digit, float32 cannot hold it: train without it. "
    "Otherwise this is a fault in cirl."
)


@dataclass(frozen=True)
class Agreement:
    """How closely an export agrees with the library, and on what."""

    difference: float
    """The largest difference in a probability, or in a quantity as a share of its size."""
    recordings: int
    statuses: tuple[str, ...]


@dataclass(frozen=True)
class Reference:
    """Test recordings, and the library's verdict on them."""

    inputs: dict[str, np.ndarray]
    """The arguments of the pipeline's `verdict`, in order."""
    expected: dict[str, np.ndarray]
    scale: np.ndarray
    """What a difference in each answer is measured against."""

    @classmethod
    def of(cls, model: CIRLEstimator) -> Self:
        pipeline, (ordinary, damaged) = model.pipeline_, probes(model)
        with np.errstate(over="ignore"):
            raw = np.concatenate([ordinary, damaged]).astype(np.float32)
            inputs = {"raw": raw}
            if pipeline.meter:
                inputs["confounder"] = meter_probes(pipeline.meter, len(raw), pipeline.steps)
            expected, single = (_verdict(pipeline, inputs, precision) for precision in (np.float64, np.float32))
        scale = np.ones_like(expected.answer)
        if isinstance(pipeline.head, QuantityHead):
            scale = np.maximum(np.abs(expected.answer), pipeline.head.spread)
        # Where float32 alone changes the library's answer to a damaged recording, no export could match it.
        steady = (np.abs(single.answer - expected.answer) < TOLERANCE / 10 * scale).all(axis=1)
        steady[: len(ordinary)] = True
        steady &= (single.faults == expected.faults).all(axis=1) & (np.abs(expected.novelty) > _NEAR_THRESHOLD)
        fields = {name: values for name, values in expected._asdict().items() if values is not None}
        return cls(inputs, fields, scale).only(steady)

    def allowed(self, name: str) -> np.ndarray:
        """How far each value of this output may be from the library's."""
        expected = self.expected[name]
        if name in ("status", "faults") or expected.dtype.kind != "f":
            return np.zeros(expected.shape)
        if name == "novelty":
            return _NEAR_THRESHOLD * (1 + np.abs(expected))
        if expected.shape == self.scale.shape:
            return TOLERANCE * np.fmax(self.scale, np.abs(expected))
        return TOLERANCE * np.fmax(np.abs(expected).T, self.scale.max(axis=1)).T

    def only(self, rows: np.ndarray) -> Self:
        inputs, expected = ({name: each[rows] for name, each in part.items()} for part in (self.inputs, self.expected))
        return type(self)(inputs, expected, self.scale[rows])

    def few(self) -> Self:
        """The first recording, which is undecided between two classes where one was found, and one of each status."""
        return self.only(np.unique([0, 1, *np.unique(self.expected["status"], return_index=True)[1]]))

    def agreement(self, what: str, found: dict[str, np.ndarray]) -> Agreement:
        """Raises `CirlError` unless `found` is what the library gives."""
        for name, expected in self.expected.items():
            values = found[name].reshape(expected.shape).astype(float)
            if not np.isclose(values, expected, 0, np.nan_to_num(self.allowed(name)), equal_nan=True).all():
                raise CirlError(
                    f"The {what} does not answer as the model does: its {name} differs by "
                    f"{np.nanmax(np.abs(values - expected)):.1e}. Nothing was written. {FLOAT32_ADVICE}"
                )
        answer, status = self.expected["answer"], self.expected["status"]
        difference = float(np.max(np.abs(found["answer"].reshape(answer.shape) - answer) / self.scale))
        return Agreement(difference, len(status), tuple(STATUSES[code] for code in np.unique(status)))


def _verdict(pipeline: InferencePipeline, inputs: dict[str, np.ndarray], precision: type) -> Verdict:
    raw, *others = inputs.values()
    recordings = zip(padded(raw, pipeline.steps), *others, strict=True)
    verdicts = [pipeline.verdict(*(each[None].astype(precision) for each in recording)) for recording in recordings]
    fields: Any = [None if each[0] is None else np.concatenate(each) for each in zip(*verdicts, strict=True)]
    return type(verdicts[0])(*fields)
