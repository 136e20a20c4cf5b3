"""The training loop, compiled whole. Rates, loss weights and counts are data, so folds and trials share one program."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from cirl.model.arrays import Array, Weights, part, split_missing
from cirl.model.neural.losses import Batch, losses, task_loss
from cirl.model.neural.network import Network

BATCH_SIZE = 32
_LOSSES = ("reconstruction", "task", "confounder", "validation_loss", "validation_score")
HISTORY = (*_LOSSES, "reconstruction_weight", "task_weight", "adversary_weight")
_EPOCHS_A_CALL = 8  # Python hears Ctrl-C between calls
_WEIGHT_BOUNDS = np.array([[0.5, 0.5, 0.1], [2.0, 2.0, 0.5]], np.float32)  # the paper's search ranges
_ADAM = optax.scale_by_adam(eps=1e-7)


@dataclass(frozen=True)
class Schedule:
    epochs: int
    patience: int | None
    learning_rate: float
    loss_weights: tuple[float, float, float]
    """Of the reconstruction, the task and the adversary."""
    balance: bool = False
    """Let the loss weights follow the gradients' norms."""


class _State(NamedTuple):
    learned: Weights
    running: Weights
    optimisers: Any
    loss_weights: Array
    step: Array
    epoch: Array
    best: Weights
    best_merit: Array
    best_epoch: Array


class _Job(NamedTuple):
    train: Batch
    held: Batch
    count: Array
    key: Array
    learning_rate: Array
    patience: Array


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
    running = {name: value for name, value in weights.items() if name.endswith((".mean", ".variance"))}
    learned = {name: value for name, value in weights.items() if name not in running}
    stops_early = held_out.any() and schedule.patience is not None
    job = _Job(
        train=_rows(data, np.flatnonzero(~held_out)),
        held=_rows(data, np.flatnonzero(held_out)),
        count=np.int32((~held_out).sum()),
        key=np.uint32(rng.integers(2**32)),
        learning_rate=np.float32(schedule.learning_rate),
        patience=np.int32((stops_early and schedule.patience) or schedule.epochs),
    )
    # Built in NumPy, since each eager JAX call on a new shape would compile a program of its own.
    shapes = jax.eval_shape(lambda: [_ADAM.init(player) for player in _players(learned)])
    optimisers = jax.tree.map(lambda shape: np.zeros(shape.shape, shape.dtype), shapes)
    zero, loss_weights = np.int32(0), np.array(schedule.loss_weights, np.float32)
    start = _State(learned, running, optimisers, loss_weights, zero, zero, weights, np.float32(-np.inf), zero)
    state, job = jax.device_put((start, job))
    history: list[np.ndarray] = []
    while len(history) < schedule.epochs and len(history) - int(state.best_epoch) < int(job.patience):
        until = min(schedule.epochs, len(history) + (1 if on_epoch else _EPOCHS_A_CALL))
        state, rows = _run(network, schedule.balance, state, job, np.int32(until))
        history.extend(np.asarray(rows)[: int(state.epoch) - len(history)])
        if on_epoch:
            on_epoch(_kept(state.learned | state.running), dict(zip(HISTORY, history[-1].tolist(), strict=True)))
    curves = dict(zip(HISTORY, np.array(history).T, strict=True))
    curves = {name: curve for name, curve in curves.items() if held_out.any() or not name.startswith("validation")}
    return _kept(state.best if stops_early else state.learned | state.running), curves


def _kept(weights: Weights) -> Weights:
    return {name: np.array(value) for name, value in weights.items() if not name.startswith("adversary.")}


def _rows(data: Batch, rows: np.ndarray) -> Batch:
    """These rows, padded with weightless ones to a round count, so that folds have the same shapes."""
    unit = max(BATCH_SIZE, 2 ** (len(rows).bit_length() - 2))
    size = -(-len(rows) // unit) * unit
    taken = Batch(*(array[np.resize(rows, size)] for array in data))
    return taken._replace(weight=taken.weight * (np.arange(size) < len(rows)))


def _players(weights: Weights) -> tuple[Weights, Weights]:
    adversary = part(weights, "adversary.")
    return {name: value for name, value in weights.items() if name not in adversary}, adversary


@partial(jax.jit, static_argnums=(0, 1))
def _run(network: Network, balance: bool, state: _State, job: _Job, until: Array) -> tuple[_State, Array]:
    first = state.epoch

    def going(carry: tuple[_State, Array]) -> Array:
        return (carry[0].epoch < until) & (carry[0].epoch - carry[0].best_epoch < job.patience)

    def epoch(carry: tuple[_State, Array]) -> tuple[_State, Array]:
        state, row = _epoch(network, balance, carry[0], job)
        return state, carry[1].at[carry[0].epoch - first].set(row)

    with jax.default_matmul_precision("highest"):  # a GPU would otherwise round faint signals away
        return jax.lax.while_loop(going, epoch, (state, jnp.zeros((_EPOCHS_A_CALL, len(HISTORY)), jnp.float32)))


def _epoch(network: Network, balance: bool, state: _State, job: _Job) -> tuple[_State, Array]:
    shuffle_key, dropout_key = jax.random.split(jax.random.fold_in(jax.random.key(job.key), state.epoch))
    size = len(job.train.x)
    order = jnp.argsort(jax.random.uniform(shuffle_key, (size,)) + (jnp.arange(size) >= job.count))
    batches = -(-job.count // BATCH_SIZE)

    def step(index: Array, carry: tuple[_State, Array]) -> tuple[_State, Array]:
        rows = order[(index * BATCH_SIZE + jnp.arange(BATCH_SIZE)) % job.count]  # the last batch wraps round
        batch = Batch(*(array[rows] for array in job.train))
        state, terms = _step(
            network, balance, carry[0], batch, jax.random.fold_in(dropout_key, index), job.learning_rate
        )
        return state, carry[1] + terms

    state, total = jax.lax.fori_loop(0, batches, step, (state, jnp.zeros(3, jnp.float32)))
    weights = state.learned | state.running
    loss, score = _validate(network, weights, job.held)
    merit = score - 1e-3 * loss  # a small validation set's F1 often ties
    better = merit > state.best_merit
    state = state._replace(
        epoch=state.epoch + 1,
        best=jax.tree.map(partial(jnp.where, better), weights, state.best),
        best_merit=jnp.where(better, merit, state.best_merit),
        best_epoch=jnp.where(better | (not len(job.held.x)), state.epoch + 1, state.best_epoch),
    )
    return state, jnp.concatenate([total / batches, jnp.stack([loss, score]), state.loss_weights])


def _step(
    network: Network, balance: bool, state: _State, batch: Batch, key: Array, rate: Array
) -> tuple[_State, Array]:
    loss_weights = state.loss_weights
    terms, pull_back, seen = jax.vjp(
        lambda learned: losses(network, learned, batch, key, loss_weights[2]), state.learned, has_aux=True
    )
    (gradient,) = pull_back(loss_weights.at[2].set(1.0))  # the adversary's weight acts at the reversal alone
    if balance:
        norms = jnp.stack([optax.tree.norm(_players(pull_back(term)[0])[0]) for term in jnp.eye(3, dtype=terms.dtype)])
        norms = norms.at[2].divide(jnp.maximum(loss_weights[2], 1e-9))
        wanted = jnp.clip(norms / (optax.tree.norm(_players(gradient)[0]) + 1e-9), *_WEIGHT_BOUNDS)
        loss_weights = jnp.where(loss_weights > 0, 0.98 * loss_weights + 0.02 * wanted, 0.0)
    moves = [_ADAM.update(own, memory) for own, memory in zip(_players(gradient), state.optimisers, strict=True)]
    update = moves[0][0] | moves[1][0]
    pace = jnp.maximum(0.1, 1 / (state.step + 1))
    return state._replace(
        learned={name: value - rate * update[name] for name, value in state.learned.items()},
        running={name: value + pace * (seen[name] - value) for name, value in state.running.items()},
        optimisers=[memory for _, memory in moves],
        loss_weights=loss_weights,
        step=state.step + 1,
    ), terms


def _validate(network: Network, weights: Weights, held: Batch) -> tuple[Array, Array]:
    """The task loss, and macro F1 or, for a quantity, 1 less the squared error."""
    if not len(held.x):
        return jnp.zeros((), jnp.float32), jnp.zeros((), jnp.float32)

    def answer(x: Array) -> Array:
        x, present = split_missing(x)
        return network.answer(weights, network.encode(weights, x, present.max(axis=2))[0])

    output = jax.lax.map(answer, held.x.reshape(-1, BATCH_SIZE, *held.x.shape[1:])).reshape(held.target.shape)
    loss = task_loss(output, held.target, held.weight)
    if network.outputs == 1:
        return loss, 1 - loss
    real = (held.weight > 0)[:, None]
    said, true = jax.nn.one_hot(output.argmax(axis=1), network.outputs, dtype=loss.dtype) * real, held.target * real
    f1 = 2 * (said * true).sum(axis=0) / jnp.maximum((said + true).sum(axis=0), 1)
    return loss, f1.sum() / (true.sum(axis=0) > 0).sum()
