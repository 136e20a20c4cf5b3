"""Fitting the paper's network, or without invariance its baseline, from random weights."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cirl.errors import require_jax
from cirl.model.confounders.encoding import as_matrix, is_category
from cirl.model.core.arrays import Weights, chunks, in_chunks, inverse_or_zero, present_mean, split_missing
from cirl.model.data.folds import validation_rows
from cirl.model.data.training_set import TrainingSet
from cirl.model.family import Encoder, HeldOut, Learned, Readout
from cirl.model.neural.encoder import as_parts
from cirl.model.neural.network import Network
from cirl.model.preprocessing.preprocessor import Preprocessor
from cirl.model.preprocessing.scaling import AmbientScaler
from cirl.model.settings import Settings

OnEpoch = Callable[[Preprocessor, Encoder, Readout, dict[str, float]], None]


def fit_network(
    data: TrainingSet,
    settings: Settings,
    rng: np.random.Generator,
    held_out: np.ndarray | None = None,
    on_epoch: OnEpoch | None = None,
) -> Learned:
    if held_out is None:
        held_out = validation_rows(data.strata, data.folds) & (settings.patience is not None)
    _, channels, steps = data.raw.shape
    task, rest, rebuilt = (32, 20, channels) if settings.invariant else (52, 0, 0)
    network = Network(steps, channels, data.target.shape[1], task, rest, rebuilt, (256, 128, 64), (256, 128), 0.3)
    preprocessor = Preprocessor(AmbientScaler.fit(data.raw[~held_out], data.baseline, logarithmic=False))

    def report(weights: Weights, losses: dict[str, float]) -> None:
        if on_epoch:
            on_epoch(preprocessor, *as_parts(network, weights), losses)

    start = network.initial_weights(rng)
    weights, history = descend(
        network, start, preprocessor, data, held_out, settings, settings.max_epochs, rng, on_epoch and report
    )

    encoder, readout = as_parts(network, weights)
    encoding = in_chunks(lambda raw: encoder(preprocessor(raw), with_errors=True), data.raw, 64 * data.raw[0].size)
    rows = np.flatnonzero(held_out if held_out.any() else ~held_out)
    held = HeldOut(rows, encoding.task[rows], readout(encoding.task[rows]), bool(held_out.any()))
    everything = np.arange(len(data))
    return Learned(preprocessor, encoder, readout, everything, encoding, preprocessor.binned(data.raw), held, history)


def descend(
    network: Network,
    weights: Weights,
    preprocessor: Preprocessor,
    data: TrainingSet,
    held_out: np.ndarray,
    settings: Settings,
    epochs: int,
    rng: np.random.Generator,
    on_epoch: Callable[[Weights, dict[str, float]], None] | None = None,
) -> tuple[Weights, dict[str, np.ndarray]]:
    """Run the training loop from these weights."""
    require_jax("Training the paper's network")
    from cirl.model.neural.losses import Batch  # JAX is slow to import, and only gradient descent needs it
    from cirl.model.neural.training import Schedule, train

    scaled = (preprocessor.scaler(chunk) for chunk in chunks(data.raw))
    inputs = np.concatenate([np.where(present > 0, values, np.nan).transpose(0, 2, 1) for values, present in scaled])
    weight = data.weights / data.weights.mean()
    if data.target.shape[1] > 1:
        shares = np.average(data.target[~held_out], axis=0, weights=weight[~held_out])
        weight = weight * (data.target @ inverse_or_zero(shares * len(shares)))
    arrays = (inputs, data.target, weight, *_adversary_targets(data, ~held_out, settings.invariant))
    schedule = Schedule(epochs, settings.patience, settings.rate, settings.loss_weights, settings.balance_weights)
    batch = Batch(*(np.asarray(array, np.float32) for array in arrays))
    return train(network, weights, batch, held_out, schedule, rng, on_epoch)


def _adversary_targets(data: TrainingSet, seen: np.ndarray, invariant: bool) -> tuple[np.ndarray, np.ndarray]:
    """Traces (recordings, steps, traces) and other values (recordings, values).

    Each is centred on the `seen` rows' mean at every step, and scaled so that guessing that mean has an error of 1.
    The course that all traces share would otherwise make up most of the loss, and says nothing of the code.
    """
    steps = data.raw.shape[2]
    traces: list[Any] = [np.empty((len(seen), steps, 0))]
    values: list[Any] = [np.empty((len(seen), 0))]
    for name, cells in data.columns.items() if invariant else ():
        matrix = data.encoded[name] if is_category(cells) else as_matrix(cells, steps)
        known, present = split_missing(matrix[seen])
        mean = present_mean(known, present, 0)
        spread = np.sqrt(present_mean((known - mean) ** 2 * present, present, (0, 1)))
        standard = (matrix - mean) * inverse_or_zero(spread)
        if is_category(cells) or matrix.shape[1] == 1:
            values.append(standard)
        else:
            traces.append(np.pad(standard, ((0, 0), (0, steps - matrix.shape[1])), constant_values=np.nan)[:, :, None])
    return np.concatenate(traces, axis=2), np.hstack(values)
