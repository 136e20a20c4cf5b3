"""Linear layers as one matrix, the last row the bias."""

import numpy as np


def ridge(inputs: np.ndarray, outputs: np.ndarray, penalty: float) -> np.ndarray:
    centred = inputs - inputs.mean(axis=0)
    gram = centred.T @ centred / len(inputs) + (penalty + 0.1 / len(inputs)) * np.eye(inputs.shape[1])
    weight = np.linalg.solve(gram, centred.T @ outputs / len(inputs))
    return np.vstack([weight, outputs.mean(axis=0) - inputs.mean(axis=0) @ weight])


def apply(layer: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    return inputs @ layer[:-1] + layer[-1]
