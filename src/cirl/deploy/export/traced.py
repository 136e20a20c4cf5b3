"""What both exports are made from."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from cirl.deploy.export.checking import Agreement, Reference
from cirl.deploy.export.graph import Node
from cirl.deploy.export.tracing import trace
from cirl.model import CIRLEstimator
from cirl.model.arrays import Array
from cirl.model.pipeline import Verdict
from cirl.model.safety import STATUSES
from cirl.output import write_files

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Export:
    """Files that have been checked, ready to write."""

    files: dict[Path, str | bytes]
    agreement: Agreement | None
    """None for C where there is no compiler to check it with."""
    flash: int | None = None
    """For C, the most bytes that a Cortex-M4 needs, and likewise `ram`."""
    ram: int | None = None

    def write(self) -> "Export":
        write_files(self.files)
        return self


class TracedModel:
    """A model's graph, its description and its check, each worked out once."""

    def __init__(self, model: CIRLEstimator) -> None:
        check_is_fitted(model)
        self.model = model

    @cached_property
    def outputs(self) -> list[Node]:
        """In the order of `Verdict`."""
        pipeline = self.model.pipeline_

        def verdict(raw: Array) -> Verdict:
            xp = raw.__array_namespace__()
            return pipeline.verdict(xp.where(xp.isfinite(raw), raw, np.nan))  # as the library takes its input

        return trace(verdict, (1, pipeline.channels, pipeline.steps))

    @cached_property
    def reference(self) -> Reference:
        return Reference.of(self.model)

    @property
    def description(self) -> dict[str, Any]:
        model = self.model
        return {
            "channels": list(model.channels_),
            "classes": np.asarray(getattr(model, "classes_", [])).tolist(),
            "statuses": list(STATUSES),
            "steps": model.pipeline_.steps,
            "baseline": model.pipeline_.baseline,
            "step_seconds": model.step_seconds_,
            "sample_rate_hz": model.step_seconds_ and 1 / model.step_seconds_,
        }
