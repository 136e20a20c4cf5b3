"""What a family of models gives the estimators. There are two: `linear`, the default, and `neural`, the paper's."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from cirl.model.confounders.meter import Meter
from cirl.model.core.arrays import Array
from cirl.model.core.parts import Encoding
from cirl.model.preprocessing.preprocessor import Preprocessor, Responses


class Encoder(Protocol):
    """A fitted part that takes responses to the two codes."""

    def __call__(self, responses: Responses, with_errors: bool = False) -> Encoding: ...

    def mean_response(self) -> np.ndarray | None:
        """(channels, bins): the mean of training's standardised responses, if the encoder keeps it."""


class Readout(Protocol):
    """A fitted part that takes `z_task` to logits for equally likely classes, or to a standardised quantity."""

    def __call__(self, task: Array, /) -> Array: ...


class Correction(Protocol):
    """A fitted part that mends a quantity's `z_task` with the measured confounders, and says where it did."""

    @property
    def meter(self) -> Meter: ...

    def __call__(self, encoding: Encoding, traces: Array, /) -> tuple[Array, Array]: ...


@dataclass(frozen=True)
class HeldOut:
    """Training recordings as answered by weights that had not seen them."""

    rows: np.ndarray
    task: np.ndarray
    outputs: np.ndarray
    """The readout's. A class that those weights had not seen has a very low logit."""
    unseen: bool = True
    """False where nothing could be held out, and these are the fitted model's own answers."""


@dataclass(frozen=True)
class Learned:
    preprocessor: Preprocessor
    encoder: Encoder
    readout: Readout
    rows: np.ndarray
    """The recordings of the training set that were learned from. The others are outliers."""
    encoding: Encoding
    """Of those recordings, as are the rows of `held_out`."""
    bins: tuple[np.ndarray, np.ndarray]
    """Their binned responses, and the mask of the bins that hold anything."""
    held_out: HeldOut
    history: dict[str, np.ndarray] = field(default_factory=dict)
    view_weights: dict[str, float] = field(default_factory=dict)
