"""The three losses of one batch."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from cirl.model.core.arrays import Array, Weights, split_missing
from cirl.model.neural.layers import Product, plain_product
from cirl.model.neural.network import Network


class Batch(NamedTuple):
    """Training arrays with a row a recording. NaN marks padding and missing values."""

    x: Array  # (recordings, steps, channels)
    target: Array  # (recordings, outputs): one-hot, or the standardised quantity
    weight: Array  # (recordings,): class weights
    traces: Array  # (recordings, steps, traces), standardised
    values: Array  # (recordings, values): numbers and one-hot categories


def losses(
    network: Network,
    weights: Weights,
    batch: Batch,
    kept: list[Array],
    reversal: Array,
    product: Product = plain_product,
) -> tuple[Array, Weights]:
    """The reconstruction, task and confounder losses, and the batch's normalisation statistics.

    `kept` holds a dropout mask for each layer of the head. The adversary minimises the confounder loss.
    Its gradient reaches the encoder times `-reversal`.
    """
    seen: Weights = {}
    x, present = split_missing(batch.x)
    steps_present = present.max(axis=2)
    task, rest = network.encode(weights, x, steps_present, seen, product)
    masks = iter(kept)

    def drop(hidden: Array) -> Array:
        return hidden * next(masks) / (1 - network.dropout)

    reconstruction = confounder = jnp.zeros(())
    if network.rebuilt:
        rebuilt = network.decode(weights, task, rest, steps_present, seen, product)
        reconstruction = _squared_error(rebuilt, batch.x[:, :, : network.rebuilt])
    if batch.traces.size or batch.values.size:
        frozen = jax.lax.stop_gradient(task)
        reversed_task = frozen - reversal * (task - frozen)
        traces, values = network.guess_confounders(weights, reversed_task, batch.traces.shape[2], batch.traces.shape[1])
        confounder = _squared_error(traces, batch.traces) + _squared_error(values, batch.values)
    answer = task_loss(network.answer(weights, task, drop), batch.target, batch.weight)
    return jnp.stack([reconstruction, answer, confounder]), seen


def task_loss(output: Array, target: Array, weight: Array) -> Array:
    """Class-weighted cross-entropy or, for a single output, the squared error."""
    xp = output.__array_namespace__()
    if target.shape[1] == 1:
        each = (output - target) ** 2
    else:
        logits = output - xp.max(output, axis=1, keepdims=True)
        each = target * (xp.log(xp.sum(xp.exp(logits), axis=1, keepdims=True)) - logits)
    return weight @ each.sum(axis=1) / xp.maximum(weight.sum(), 1e-9)


def _squared_error(guess: Array, truth: Array) -> Array:
    truth, present = split_missing(truth)
    return jnp.sum(present * (guess - truth) ** 2) / jnp.maximum(present.sum(), 1.0)
