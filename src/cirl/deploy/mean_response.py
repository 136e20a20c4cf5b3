"""The mean response of a model's training recordings."""

import numpy as np

from cirl.model.features import MAX_BINS
from cirl.model.pipeline import InferencePipeline


def mean_response(pipeline: InferencePipeline) -> np.ndarray:
    """The training recordings' mean standardised response (channels, steps), or 0 where the model keeps none."""
    if "features.usual" not in pipeline.weights:
        return np.zeros((pipeline.channels, pipeline.steps))
    return np.repeat(pipeline.weights["features.usual"][0], -(-pipeline.steps // MAX_BINS), axis=1)[:, : pipeline.steps]
