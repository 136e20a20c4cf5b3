"""What a default model keeps of its training data, so that it can be adapted without them: means and a covariance."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from cirl.model.arrays import Weights
from cirl.model.features import columns
from cirl.model.linear import with_intercept
from cirl.model.views import MAX_WIDTH, some

_FACTORS = 48


def remember(
    summary: np.ndarray, inputs: np.ndarray, target: np.ndarray, channels: int, rng: np.random.Generator
) -> Weights:
    design = with_intercept(target)
    averaging = np.linalg.pinv(design)
    chosen = some(columns(channels, "windows", "roughness", "shapes", "extremes"), MAX_WIDTH, rng)
    noise = (inputs[:, chosen] - design @ (averaging @ inputs[:, chosen])) / np.sqrt(len(inputs))
    _, sizes, directions = randomized_svd(noise, min(_FACTORS, *noise.shape), n_iter=1, random_state=0)
    return {
        "memory.means": (averaging @ summary).astype(np.float32),
        "memory.columns": chosen.astype(np.int32),
        "memory.noise": (sizes[:, None] * directions).astype(np.float32),
    }
