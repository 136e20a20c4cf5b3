"""The forward pass of a quantity's default model."""

from dataclasses import dataclass

import numpy as np

from cirl.model.core.arrays import Array
from cirl.model.core.parts import Dense, Encoding, Part
from cirl.model.linear.quantity.curve import Curve
from cirl.model.linear.quantity.features import Inputs, TimeCourses
from cirl.model.preprocessing.bins import Imputer
from cirl.model.preprocessing.preprocessor import Responses


@dataclass(frozen=True, eq=False)
class QuantityFeatures(Part):
    """Standardised bins to the three blocks of `Inputs`, side by side."""

    centre: np.ndarray
    spread: np.ndarray
    """(channels, 1) each. They undo the standardising, since a logarithm needs the true zero."""
    linear: TimeCourses
    logarithmic: TimeCourses
    axes: np.ndarray

    def __call__(self, bins: Array) -> Array:
        change = self.centre + bins * self.spread
        linear = self.linear(change)
        return bins.__array_namespace__().concat([linear, self.logarithmic(change), linear @ self.axes], axis=1)

    @property
    def width(self) -> int:
        return len(self.axes)


@dataclass(frozen=True, eq=False)
class QuantityEncoder(Part):
    """`z_task` is one number a quantity: its standardised reading from the sensors alone."""

    imputer: Imputer
    features: QuantityFeatures
    curves: tuple[Curve, ...]
    confounder: Dense

    def __call__(self, responses: Responses, with_errors: bool = False) -> Encoding:
        bins = self.imputer(responses.bins, responses.bins_present)
        features = self.features(bins)
        inputs = Inputs.of(features, self.features.width)
        task = bins.__array_namespace__().stack([curve(inputs) for curve in self.curves], axis=1)
        return Encoding(task, self.confounder(inputs.linear), features, bins)

    def mean_response(self) -> np.ndarray:
        return self.imputer.mean[0]
