"""The forward pass is written against the array API: NumPy runs it to predict, JAX to train and export."""

from collections.abc import Callable
from typing import Any

import numpy as np

Array = Any
Weights = dict[str, Array]


def part(weights: Weights, prefix: str) -> Weights:
    """The weights whose names start with `prefix`."""
    return {name: value for name, value in weights.items() if name.startswith(prefix)}


def inverse_or_zero(spread: np.ndarray, least: float | np.ndarray = 1e-9) -> np.ndarray:
    """1 / spread, and 0 for what never varied in training, so that it is ignored when it varies later."""
    return np.divide(1, spread, out=np.zeros_like(spread), where=spread > least)


def present_mean(values: Array, present: Array, axis: int | tuple[int, ...]) -> Array:
    """The mean where `present` is 1, or 0 where nothing is. `values` are 0 elsewhere."""
    xp = values.__array_namespace__()
    return xp.sum(values, axis=axis, keepdims=True) / xp.maximum(xp.sum(present, axis=axis, keepdims=True), 1.0)


def split_missing(values: Array) -> tuple[Array, Array]:
    """Values with 0 for NaN, and a mask of 1 where they were present."""
    xp = values.__array_namespace__()
    missing = xp.isnan(values)
    return xp.where(missing, 0.0, values), xp.astype(~missing, values.dtype)


def softmax(logits: Array, axis: int = -1) -> Array:
    xp = logits.__array_namespace__()
    odds = xp.exp(logits - xp.max(logits, axis=axis, keepdims=True))
    return odds / xp.sum(odds, axis=axis, keepdims=True)


def chunks(raw: np.ndarray, values_at_once: int = 1 << 19) -> list[np.ndarray]:
    """Views of a few recordings each, which bound the memory that intermediate results take."""
    size = max(1, values_at_once // raw[0].size)
    return [raw[start : start + size] for start in range(0, len(raw), size)]


def sample(values: np.ndarray, most: int = 4000) -> np.ndarray:
    """Evenly spaced rows, and enough of them for any statistic of the inputs."""
    return values[:: -(-len(values) // most)]


def in_chunks(function: Callable[[np.ndarray], Any], values: np.ndarray, values_at_once: int = 1 << 19) -> Any:
    """`function` of each of `chunks(values)`, joined again. It returns an array or a named tuple of arrays."""
    return joined([function(chunk) for chunk in chunks(values, values_at_once)])


def joined(batches: list[Any]) -> Any:
    """Batches of an array, or of a named tuple of arrays and Nones, as one."""
    first = batches[0]
    if len(batches) == 1 or first is None:
        return first
    if isinstance(first, tuple):
        return type(first)(*(joined(list(field)) for field in zip(*batches, strict=True)))
    return np.concatenate(batches)
