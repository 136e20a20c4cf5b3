"""The training loop. Rates, loss weights and counts are inputs of its compiled epoch, so folds and trials share one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from sklearn.metrics import f1_score

from cirl.jobs import stop_if_cancelled
from cirl.model.core.arrays import Array, Weights, split_missing
from cirl.model.neural.layers import Product
from cirl.model.neural.losses import Batch, losses, task_loss
from cirl.model.neural.network import Network
from cirl.model.neural.precision import fastest_product

BATCH_SIZE = 32
_ROUND_LENGTH = 1024  # XLA updates a vector of an odd length one value at a time, which is seven times as slow
_TERMS = ("reconstruction", "task", "confounder", "reconstruction_weight", "task_weight", "adversary_weight")
_WEIGHT_BOUNDS = np.array([[0.5, 0.5, 0.1], [2.0, 2.0, 0.5]], np.float32)  # the paper's search ranges
_ADAM = optax.scale_by_adam(eps=1e-7)  # it treats each weight apart, so one serves the network and its adversary


@dataclass(frozen=True)
class Schedule:
    epochs: int
    patience: int | None
    learning_rate: float
    loss_weights: tuple[float, float, float]
    """Of the reconstruction, the task and the adversary."""
    balance: bool = False
    """Let the loss weights follow the gradients' norms."""


@dataclass(frozen=True)
class _Layout:
    """Named arrays as one vector, whose update compiles and runs faster than that of fifty arrays."""

    shapes: tuple[tuple[str, tuple[int, ...]], ...]

    @classmethod
    def of(cls, weights: Weights) -> Self:
        return cls(tuple((name, value.shape) for name, value in weights.items()))

    def pack(self, weights: Weights, xp: Array = jnp) -> Array:
        padding = xp.zeros(-sum(prod(shape) for _, shape in self.shapes) % _ROUND_LENGTH, np.float32)
        return xp.concat([*(weights[name].ravel() for name, _ in self.shapes), padding])

    def unpack(self, vector: Array) -> Weights:
        ends = np.cumsum([prod(shape) for _, shape in self.shapes])
        return {
            name: vector[end - prod(shape) : end].reshape(shape)
            for (name, shape), end in zip(self.shapes, ends, strict=True)
        }


class _State(NamedTuple):
    learned: Array
    running: Array  # the means and variances of batch normalisation
    optimiser: optax.ScaleByAdamState
    loss_weights: Array


class _Program(NamedTuple):
    """All that a compiled epoch is specific to, besides the shapes of the data."""

    network: Network
    learned: _Layout
    running: _Layout
    balance: bool
    product: Product

    def weights(self, state: _State) -> Weights:
        """As NumPy arrays, without the adversary's."""
        weights = self.learned.unpack(np.array(state.learned)) | self.running.unpack(np.array(state.running))
        return {name: value for name, value in weights.items() if not name.startswith("adversary.")}


def train(
    network: Network,
    weights: Weights,
    data: Batch,
    held_out: np.ndarray,
    schedule: Schedule,
    rng: np.random.Generator,
    on_epoch: Callable[[Weights, dict[str, float]], None] | None = None,
) -> tuple[Weights, dict[str, np.ndarray]]:
    """Train on the rows not `held_out`. Return the weights of the best epoch on the others, or else of the last."""
    weights = weights | network.initial_adversary(rng, data.traces.shape[2], data.traces.shape[1], data.values.shape[1])
    running = _Layout.of({name: value for name, value in weights.items() if name.endswith((".mean", ".variance"))})
    learned = _Layout.of({name: value for name, value in weights.items() if name not in dict(running.shapes)})
    program = _Program(network, learned, running, schedule.balance, fastest_product())
    # Built in NumPy, since each eager JAX call on a new shape would compile a program of its own.
    start = learned.pack(weights, np)
    optimiser = optax.ScaleByAdamState(np.int32(0), np.zeros_like(start), np.zeros_like(start))
    state = _State(start, running.pack(weights, np), optimiser, np.array(schedule.loss_weights, np.float32))
    state, on_device = jax.device_put((state, data))

    rows, held = np.flatnonzero(~held_out), np.flatnonzero(held_out)
    batches, most_batches = (-(-count // BATCH_SIZE) for count in (len(rows), len(held_out)))
    history: list[dict[str, float]] = []
    best, best_merit, best_epoch = state, -np.inf, 0
    for epoch in range(schedule.epochs):
        stop_if_cancelled()
        order = np.resize(rng.permutation(rows), (most_batches, BATCH_SIZE))  # the last batch wraps round
        kept = [rng.random((*order.shape, width), np.float32) >= network.dropout for width in network.head]
        state, terms = _epoch(program, state, on_device, order, kept, batches, np.float32(schedule.learning_rate))
        history.append(dict(zip(_TERMS, terms.tolist(), strict=True)))
        if len(held):
            loss, score = _validate(program, state, data, held)
            history[-1] |= {"validation_loss": loss, "validation_score": score}
        if on_epoch:
            on_epoch(program.weights(state), history[-1])
        if not len(held) or schedule.patience is None:
            best = state
        elif (merit := score - 1e-3 * loss) > best_merit:  # a small validation set's F1 often ties
            best, best_merit, best_epoch = state, merit, epoch
        elif epoch - best_epoch >= schedule.patience:
            break
    return program.weights(best), {name: np.array([row[name] for row in history]) for name in history[0]}


@partial(jax.jit, static_argnums=0)
def _epoch(
    program: _Program, state: _State, data: Batch, order: Array, kept: list[Array], batches: Array, rate: Array
) -> tuple[_State, Array]:
    """Train on the first `batches` rows of `order`. `kept` holds their dropout masks."""

    def step(index: Array, carry: tuple[_State, Array]) -> tuple[_State, Array]:
        batch = Batch(*(array[order[index]] for array in data))
        state, terms = _step(program, carry[0], batch, [masks[index] for masks in kept], rate)
        return state, carry[1] + terms

    with jax.default_matmul_precision("highest"):  # a GPU would otherwise round faint signals away
        state, total = jax.lax.fori_loop(0, batches, step, (state, jnp.zeros(3, jnp.float32)))
    return state, jnp.concat([total / batches, state.loss_weights])


def _step(program: _Program, state: _State, batch: Batch, kept: list[Array], rate: Array) -> tuple[_State, Array]:
    loss_weights = state.loss_weights
    terms, pull_back, statistics = jax.vjp(
        lambda learned: losses(program.network, learned, batch, kept, loss_weights[2], program.product),
        program.learned.unpack(state.learned),
        has_aux=True,
    )
    (gradient,) = pull_back(loss_weights.at[2].set(1.0))  # the adversary's weight acts at the reversal alone
    if program.balance:
        norms = jnp.stack([_network_norm(*pull_back(term)) for term in jnp.eye(3, dtype=terms.dtype)])
        norms = norms.at[2].divide(jnp.maximum(loss_weights[2], 1e-9))
        wanted = jnp.clip(norms / (_network_norm(gradient) + 1e-9), *_WEIGHT_BOUNDS)
        loss_weights = jnp.where(loss_weights > 0, 0.98 * loss_weights + 0.02 * wanted, 0.0)
    update, optimiser = _ADAM.update(program.learned.pack(gradient), state.optimiser)
    momentum = jnp.maximum(0.1, 1 / optimiser.count.astype(jnp.float32))
    running = state.running + momentum * (program.running.pack(statistics) - state.running)
    return _State(state.learned - rate * update, running, optimiser, loss_weights), terms


def _network_norm(gradient: Weights) -> Array:
    return optax.tree.norm([value for name, value in gradient.items() if not name.startswith("adversary.")])


def _validate(program: _Program, state: _State, data: Batch, rows: np.ndarray) -> tuple[float, float]:
    """The task loss, and macro F1 or, for a quantity, 1 less the squared error."""
    batches = np.resize(rows, (-(-len(rows) // BATCH_SIZE), BATCH_SIZE))
    output = np.concat([_outputs(program, state, data.x[batch]) for batch in batches])[: len(rows)]
    with np.errstate(all="ignore"):  # training that diverged has a loss of NaN
        loss = float(task_loss(output, data.target[rows], data.weight[rows]))
    if program.network.outputs == 1:
        return loss, 1 - loss
    return loss, float(f1_score(data.target[rows].argmax(axis=1), output.argmax(axis=1), average="macro"))


@partial(jax.jit, static_argnums=0)
def _outputs(program: _Program, state: _State, x: Array) -> Array:
    """In float32, as the stored model will answer."""
    network, weights = program.network, program.learned.unpack(state.learned) | program.running.unpack(state.running)
    x, present = split_missing(x)
    with jax.default_matmul_precision("highest"):
        return network.answer(weights, network.encode(weights, x, present.max(axis=2))[0])
