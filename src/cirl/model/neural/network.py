"""The paper's network: an encoder with a split code, a decoder, a head and an adversary."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cirl.model.core.arrays import Array, Weights
from cirl.model.core.parts import Part
from cirl.model.neural.layers import (
    Product,
    batch_norm,
    convolve,
    convolve_transposed,
    dense,
    leaky_relu,
    plain_product,
)

_ADVERSARY_FRAMES = 16  # its last hidden layer is read as this many frames, which a transposed convolution stretches


@dataclass(frozen=True)
class Network(Part):
    """The sizes of the network, whose input is (batch, steps, channels)."""

    steps: int
    channels: int
    outputs: int
    task_width: int
    confounder_width: int
    rebuilt: int
    """How many leading channels the decoder rebuilds; 0 for no decoder."""
    filters: tuple[int, ...] = ()
    head: tuple[int, ...] = ()
    dropout: float = 0.0
    adversary: tuple[int, ...] = (128, 256)

    @property
    def padded_steps(self) -> int:
        """Every stride then divides evenly, which saves copying the wide layers."""
        return self.steps + -self.steps % 2 ** len(self.filters)

    def _pad(self, array: Array) -> Array:
        xp, extra = array.__array_namespace__(), self.padded_steps - self.steps
        return xp.concat([array, *[xp.zeros_like(array[:, :1])] * extra], axis=1) if extra else array

    def encode(
        self, weights: Weights, x: Array, present: Array, seen: Weights | None = None, product: Product = plain_product
    ) -> tuple[Array, Array]:
        """`z_task` and `z_confounder`. `present` is (batch, steps), and 0 for padding."""
        xp, x, present = x.__array_namespace__(), self._pad(x), self._pad(present)
        for depth in range(len(self.filters)):
            rows = convolve(weights[f"encoder.{depth}.kernel"], x, product)
            x = self._activate(weights, f"encoder.{depth}", rows, present[:, :: 2 ** (depth + 1)], seen)
        code = dense(weights, "encoder.code", xp.reshape(x, (-1, x.shape[1] * x.shape[2])))
        return code[:, : self.task_width], code[:, self.task_width :]

    def decode(
        self,
        weights: Weights,
        task: Array,
        rest: Array,
        present: Array,
        seen: Weights | None = None,
        product: Product = plain_product,
    ) -> Array:
        xp, present = task.__array_namespace__(), self._pad(present)
        x = dense(weights, "decoder.code", xp.concat([task, rest], axis=1) if self.confounder_width else task)
        for depth in reversed(range(len(self.filters))):
            rows = xp.reshape(x, (-1, self.filters[depth]))
            x = self._activate(weights, f"decoder.{depth}", rows, present[:, :: 2 ** (depth + 1)], seen)
            x = convolve_transposed(weights[f"decoder.{depth}.kernel"], x, product)
        return xp.reshape(x, (-1, self.padded_steps, self.rebuilt))[:, : self.steps] + weights["decoder.offset"]

    def answer(self, weights: Weights, task: Array, drop: Callable[[Array], Array] | None = None) -> Array:
        """Logits, or the standardised quantity, from `z_task` alone."""
        for depth in range(len(self.head)):
            task = leaky_relu(dense(weights, f"head.{depth}", task))
            task = drop(task) if drop else task
        return dense(weights, "head.out", task)

    def guess_confounders(self, weights: Weights, task: Array, traces: int, steps: int) -> tuple[Array, Array]:
        """The adversary's traces (batch, steps, traces), and its numbers and categories (batch, values)."""
        xp = task.__array_namespace__()
        # Without this the encoder could raise the adversary's loss without bound by inflating the code.
        x = (task - xp.mean(task, axis=0)) / xp.sqrt(xp.var(task, axis=0) + 1e-5)
        for depth in range(len(self.adversary)):
            x = leaky_relu(dense(weights, f"adversary.{depth}", x))
        frames = dense(weights, "adversary.trace", xp.reshape(x, (-1, x.shape[1] // _ADVERSARY_FRAMES)))
        stretched = xp.reshape(frames, (len(x), _ADVERSARY_FRAMES * -(-steps // _ADVERSARY_FRAMES), traces))
        return stretched[:, :steps], dense(weights, "adversary.values", x)

    @staticmethod
    def _activate(weights: Weights, name: str, rows: Array, present: Array, seen: Weights | None) -> Array:
        xp = rows.__array_namespace__()
        flat = xp.reshape(present, (-1,))
        active = leaky_relu(batch_norm(weights, name, rows, flat, seen)) * flat[:, None]
        return xp.reshape(active, (-1, present.shape[1], rows.shape[1]))

    def initial_weights(self, rng: np.random.Generator) -> Weights:
        weights: Weights = {}
        widths, code = (self.channels, *self.filters), self.task_width + self.confounder_width
        last_steps = self.padded_steps // 2 ** len(self.filters)
        for depth, (narrow, wide) in enumerate(pairwise(widths)):
            weights |= {f"encoder.{depth}.kernel": _glorot(rng, 3 * narrow, wide), **_norm(f"encoder.{depth}", wide)}
        weights |= _dense(rng, "encoder.code", last_steps * widths[-1], code)
        head = (self.task_width, *self.head)
        for depth, sizes in enumerate(pairwise(head)):
            weights |= _dense(rng, f"head.{depth}", *sizes)
        weights |= _dense(rng, "head.out", head[-1], self.outputs)
        if self.rebuilt:
            widths = (self.rebuilt, *self.filters)
            weights |= _dense(rng, "decoder.code", code, last_steps * widths[-1])
            weights["decoder.offset"] = np.zeros(self.rebuilt, np.float32)
            for depth, (narrow, wide) in enumerate(pairwise(widths)):
                weights |= {
                    f"decoder.{depth}.kernel": _glorot(rng, wide, 3 * narrow),
                    **_norm(f"decoder.{depth}", wide),
                }
        return weights

    def initial_adversary(self, rng: np.random.Generator, traces: int, steps: int, values: int) -> Weights:
        weights: Weights = {}
        for depth, sizes in enumerate(pairwise((self.task_width, *self.adversary))):
            weights |= _dense(rng, f"adversary.{depth}", *sizes)
        stride = -(-steps // _ADVERSARY_FRAMES)
        weights |= _dense(rng, "adversary.trace", self.adversary[-1] // _ADVERSARY_FRAMES, stride * traces)
        return weights | _dense(rng, "adversary.values", self.adversary[-1], values)


def _glorot(rng: np.random.Generator, inputs: int, outputs: int) -> np.ndarray:
    bound = np.sqrt(6 / (inputs + outputs))
    return rng.uniform(-bound, bound, (inputs, outputs)).astype(np.float32)


def _dense(rng: np.random.Generator, name: str, inputs: int, outputs: int) -> Weights:
    return {f"{name}.weight": _glorot(rng, inputs, outputs), f"{name}.bias": np.zeros(outputs, np.float32)}


def _norm(name: str, width: int) -> Weights:
    starts = {"gain": 1, "shift": 0, "mean": 0, "variance": 1}
    return {f"{name}.{role}": np.full(width, start, np.float32) for role, start in starts.items()}
