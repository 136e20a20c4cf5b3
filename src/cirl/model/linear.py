"""Linear layers as one matrix, the last row the bias."""

import numpy as np

from cirl.model.arrays import Weights, in_float32


def ridge(inputs: np.ndarray, outputs: np.ndarray, penalty: float) -> np.ndarray:
    centred = inputs - inputs.mean(axis=0)
    gram = centred.T @ centred / len(inputs) + (penalty + 0.1 / len(inputs)) * np.eye(inputs.shape[1])
    weight = np.linalg.solve(gram, centred.T @ outputs / len(inputs))
    return np.vstack([weight, outputs.mean(axis=0) - inputs.mean(axis=0) @ weight])


def apply(layer: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """A layer with further axes is several layers, and gives an output for each."""
    return np.tensordot(inputs, layer[:-1], 1) + layer[-1]


def layer_of(weights: Weights, name: str) -> np.ndarray:
    return np.vstack([weights[f"{name}.weight"], weights[f"{name}.bias"]])


def as_weights(layers: dict[str, np.ndarray]) -> Weights:
    """The inverse of `layer_of`, for layers by name."""
    weights = {}
    for name, layer in layers.items():
        weights[f"{name}.weight"], weights[f"{name}.bias"] = layer[:-1], layer[-1]
    return in_float32(weights)


def with_intercept(target: np.ndarray) -> np.ndarray:
    """Columns that span a mean for each class, or a line through a quantity."""
    return target if target.shape[1] > 1 else np.vander(target[:, 0], 2)
