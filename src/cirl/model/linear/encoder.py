"""The default model's forward pass."""

from dataclasses import dataclass

import numpy as np

from cirl.model.core.parts import Dense, Encoding, Part
from cirl.model.preprocessing.bins import Imputer
from cirl.model.preprocessing.features import FeatureExtractor
from cirl.model.preprocessing.preprocessor import Responses


@dataclass(frozen=True, eq=False)
class LinearEncoder(Part):
    """Features of each recording, and one linear layer for each code."""

    imputer: Imputer
    features: FeatureExtractor
    task: Dense
    confounder: Dense
    """Reads the linear features alone, which stand last."""

    def __call__(self, responses: Responses, with_errors: bool = False) -> Encoding:
        bins = self.imputer(responses.bins, responses.bins_present)
        features = self.features(bins)
        linear = features[:, features.shape[1] - len(self.confounder.weight) :]
        return Encoding(self.task(features), self.confounder(linear), features, bins)

    def mean_response(self) -> np.ndarray:
        return self.imputer.mean[0]
