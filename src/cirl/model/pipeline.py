"""The whole forward pass, from raw values to an answer and a status. Prediction and export both run this."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cirl.model import features, safety
from cirl.model.arrays import Array, Weights, chunks, present_mean, softmax
from cirl.model.neural.network import Network
from cirl.model.scaling import scale


class Encoded(NamedTuple):
    task: Array
    rest: Array
    inputs: Array  # (batch, steps, channels), as the network reads them
    present: Array
    swing: Array  # (batch,)


class Verdict(NamedTuple):
    answer: Array  # (batch, classes) probabilities, or (batch, 1) quantities
    status: Array  # (batch,) positions in `safety.STATUSES`
    faults: Array  # (batch, channels), 1 where faulty
    novelty: Array  # (batch,), unfamiliar above 0


@dataclass(frozen=True)
class InferencePipeline:
    """A fitted model of raw (batch, channels, steps) values, NaN where missing, as NumPy or JAX arrays."""

    channels: int
    steps: int
    baseline: int
    network: Network
    weights: Weights = field(repr=False)

    @property
    def reads_features(self) -> bool:
        return not self.network.filters

    def encode(self, raw: Array) -> Encoded:
        xp, weights = raw.__array_namespace__(), self._weights_for(raw)
        values, present = scale(weights, raw, self.baseline, self.reads_features)
        bins = features.pool(values, present)
        if self.reads_features:
            inputs = features.extract(weights, *bins)[:, None, :]
            present = xp.ones_like(inputs[:, :, :1])
        else:
            inputs, present = xp.permute_dims(values, (0, 2, 1)), xp.permute_dims(present, (0, 2, 1))
        return Encoded(
            *self.network.encode(weights, inputs, xp.max(present, axis=2)), inputs, present, safety.swing(*bins)
        )

    def answer(self, task: Array) -> Array:
        """Probabilities, or the quantity, from `z_task` alone."""
        weights = self._weights_for(task)
        output = self.network.answer(weights, task)
        return (
            softmax(output) if self.network.outputs > 1 else output * weights["target.spread"] + weights["target.mean"]
        )

    def errors(self, encoded: Encoded) -> Array | None:
        """The decoder's mean squared error (batch, rebuilt channels), if there is a decoder."""
        if not self.network.rebuilt:
            return None
        task, rest, inputs, present, _ = encoded
        xp = task.__array_namespace__()
        rebuilt = self.network.decode(self._weights_for(task), task, rest, xp.max(present, axis=2))
        if self.reads_features:
            rebuilt = xp.clip(rebuilt, -features.CLIP, features.CLIP)
        error = rebuilt - inputs[:, :, : self.network.rebuilt]
        return present_mean(error * error * present, present, 1)[:, 0]

    def verdict(self, raw: Array) -> Verdict:
        xp, weights = raw.__array_namespace__(), self._weights_for(raw)
        encoded = self.encode(raw)
        faults = safety.sensor_faults(weights, raw)
        novelty = safety.novelty(weights, encoded.task, self.errors(encoded))
        novelty = xp.maximum(novelty, safety.stillness(weights, encoded.swing))
        status = xp.where(xp.max(faults, axis=1) > 0, 2, xp.where(novelty <= 0, 0, 1))
        return Verdict(self.answer(encoded.task), status, faults, novelty)

    def batches(self, raw: np.ndarray) -> list[np.ndarray]:
        """`raw` a few recordings at a time, with room for the widest layer."""
        widest = max(self.network.filters, default=0) // self.channels + 1
        return chunks(raw, (1 << 18) // widest)

    def _weights_for(self, values: Array) -> Weights:
        return self._doubles if values.dtype == np.float64 else self.weights

    @cached_property
    def _doubles(self) -> Weights:
        return {name: value.astype(float) if value.dtype.kind == "f" else value for name, value in self.weights.items()}
