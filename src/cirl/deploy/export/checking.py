"""Comparing an export's answers with the library's."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cirl.deploy.export.probes import probes
from cirl.errors import CirlError
from cirl.model import CIRLEstimator
from cirl.model.inputs import padded
from cirl.model.pipeline import InferencePipeline, Verdict
from cirl.model.safety import STATUSES

TOLERANCE = 1e-4
_NEAR_THRESHOLD = 1e-2  # rounding may put such a novelty on either side of 0


@dataclass(frozen=True)
class Agreement:
    """How closely an export agrees with the library, and on what."""

    difference: float
    """The largest difference in a probability, or in a quantity as a share of its size."""
    recordings: int
    statuses: tuple[str, ...]


@dataclass(frozen=True)
class Reference:
    """Probe recordings, and the library's verdict on them."""

    raw: np.ndarray
    expected: Verdict
    scale: np.ndarray
    """What a difference in each answer is measured against."""

    @classmethod
    def of(cls, model: CIRLEstimator) -> Self:
        pipeline, (ordinary, damaged) = model.pipeline_, probes(model)
        with np.errstate(over="ignore"):
            raw = np.concatenate([ordinary, damaged]).astype(np.float32)
            expected, single = (_verdict(pipeline, raw, precision) for precision in (np.float64, np.float32))
        scale = np.ones_like(expected.answer)
        if "target.spread" in pipeline.weights:
            scale = np.maximum(np.abs(expected.answer), pipeline.weights["target.spread"])
        # Where float32 alone changes the library's answer to a damaged recording, no export could match it.
        steady = (np.abs(single.answer - expected.answer) < TOLERANCE / 10 * scale).all(axis=1)
        steady[: len(ordinary)] = True
        steady &= (single.faults == expected.faults).all(axis=1) & (np.abs(expected.novelty) > _NEAR_THRESHOLD)
        return cls(raw, expected, scale).only(steady)

    @property
    def allowed(self) -> np.ndarray:
        return (TOLERANCE * self.scale).astype(np.float32)

    def only(self, rows: np.ndarray) -> Self:
        return type(self)(self.raw[rows], Verdict(*(each[rows] for each in self.expected)), self.scale[rows])

    def few(self) -> Self:
        """The first recording, which is undecided between two classes where one was found, and one of each status."""
        return self.only(np.unique([0, 1, *np.unique(self.expected.status, return_index=True)[1]]))

    def agreement(self, what: str, found: Verdict) -> Agreement:
        """Raises `CirlError` unless `found` is what the library gives."""
        expected = self.expected
        difference = float(np.max(np.abs(found.answer - expected.answer) / self.scale))
        faults = {
            f"its answers differ by {difference:.1e}, past the limit of {TOLERANCE:.0e}": not difference <= TOLERANCE,
            "it gives another status": (found.status != expected.status).any(),
            "it finds other channels faulty": (found.faults != expected.faults).any(),
            "it gives another novelty": not np.allclose(found.novelty, expected.novelty, 1e-2, _NEAR_THRESHOLD),
        }
        if any(faults.values()):
            raise CirlError(
                f"The {what} does not answer as the model does: {max(faults, key=faults.__getitem__)}. Nothing was "
                "written. If a channel moves only in its sixth digit, float32 cannot hold it: train without it. "
                "Otherwise this is a fault in cirl."
            )
        return Agreement(difference, len(self.raw), tuple(STATUSES[code] for code in np.unique(expected.status)))


def _verdict(pipeline: InferencePipeline, raw: np.ndarray, precision: type) -> Verdict:
    verdicts = [pipeline.verdict(each.astype(precision)) for each in pipeline.batches(padded(raw, pipeline.steps))]
    return Verdict(*map(np.concatenate, zip(*verdicts, strict=True)))
