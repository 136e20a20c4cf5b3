"""What every export is made from."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from cirl.deploy.export.checking import Agreement, Reference
from cirl.deploy.export.graph import Node
from cirl.deploy.export.tracing import trace
from cirl.model import CIRLEstimator
from cirl.model.core.arrays import Array
from cirl.model.inference.heads import ClassHead, QuantityHead
from cirl.model.monitoring.monitors import STATUSES
from cirl.output import write_files

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Export:
    """Files that have been checked against their model.

    Attributes
    ----------
    files : dict
        Each file's path and content.
    agreement : Agreement or None
        How closely the files answer as the model does. None for C where there is no compiler to check it with.
    flash, ram : int or None
        For C, the most bytes that a Cortex-M4 needs.
    boards : dict
        For an Arduino library, whether it fits each of some common boards.
    """

    files: dict[Path, str | bytes]
    agreement: Agreement | None
    flash: int | None = None
    ram: int | None = None
    boards: dict[str, bool] = field(default_factory=dict)

    def write(self) -> "Export":
        write_files(self.files)
        return self


class TracedModel:
    """A model's graph, its description and its reference answers, each worked out once.

    The exports follow these alone. Each array of `reference.inputs` is an input, and all but `raw` may be left out,
    which makes them NaN. Each field of the pipeline's verdict that is not None is an output.
    """

    def __init__(self, model: CIRLEstimator) -> None:
        check_is_fitted(model)
        self.model = model

    @cached_property
    def reference(self) -> Reference:
        return Reference.of(self.model)

    @property
    def inputs(self) -> dict[str, tuple[int, ...]]:
        """The shapes for one recording."""
        return {name: (1, *values.shape[1:]) for name, values in self.reference.inputs.items()}

    @cached_property
    def outputs(self) -> dict[str, Node]:
        def verdict(raw: Array, *others: Array) -> Any:
            # The library, too, takes an infinite value for a missing one. Infinity times 0 is NaN.
            found = self.model.pipeline_.verdict(raw, *(each + 0.0 * each for each in others))
            return found._replace(faults=found.faults > 0)

        return {name: node for name, node in trace(verdict, self.inputs)._asdict().items() if node is not None}

    @property
    def description(self) -> dict[str, Any]:
        model, head = self.model, self.model.pipeline_.head
        weights = np.exp((head.decision_bias - head.log_priors).astype(float)) if isinstance(head, ClassHead) else []
        return {
            "channels": list(model.channels_),
            "classes": np.asarray(getattr(model, "classes_", [])).tolist(),
            "decision_weights": list(map(float, weights)),
            "quantities": list(head.names) if isinstance(head, QuantityHead) else [],
            "coverage": head.coverage if isinstance(head, QuantityHead) and head.intervals else None,
            "confounders": list(model.confounders_used_),
            "statuses": list(STATUSES),
            "steps": model.pipeline_.steps,
            "baseline": model.pipeline_.baseline,
            "step_seconds": model.step_seconds_,
            "sample_rate_hz": model.step_seconds_ and 1 / model.step_seconds_,
        }
