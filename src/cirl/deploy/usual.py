"""What a model remembers of the course of its training recordings."""

import numpy as np

from cirl.model.chain import Chain
from cirl.model.features import MAX_BINS


def usual_course(chain: Chain) -> np.ndarray:
    """The training recordings' mean standardised response (channels, steps), or 0 where the model keeps none."""
    if "features.usual" not in chain.weights:
        return np.zeros((chain.channels, chain.steps))
    return np.repeat(chain.weights["features.usual"][0], -(-chain.steps // MAX_BINS), axis=1)[:, : chain.steps]
