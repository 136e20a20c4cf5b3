"""From checked arrays to a fitted pipeline, for each preset."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cirl.model import features, safety
from cirl.model.arrays import Weights, chunks, inverse_or_zero, present_mean, split_missing
from cirl.model.confounders import as_matrix, is_category
from cirl.model.examples import Examples
from cirl.model.folds import validation_rows
from cirl.model.memory import remember
from cirl.model.mixing import mix
from cirl.model.neural.network import Network
from cirl.model.pipeline import InferencePipeline
from cirl.model.scaling import fit_scaling, scale
from cirl.model.settings import Settings
from cirl.model.solving import solve
from cirl.model.views import fit_bins, fit_views

History = dict[str, np.ndarray]
OnEpoch = Callable[[InferencePipeline, dict[str, float]], None]


@dataclass(frozen=True)
class Fit:
    pipeline: InferencePipeline
    history: History
    view_weights: dict[str, float]


@dataclass(frozen=True)
class Job:
    raw: np.ndarray
    baseline: int
    examples: Examples
    settings: Settings
    rng: np.random.Generator
    on_epoch: OnEpoch | None = None


def fit_default(job: Job, given: Weights) -> Fit:
    """Summarise each recording, solve the network's weights, and refine them in the training loop if asked."""
    raw, examples = job.raw, job.examples
    weights, binned = _fit_inputs(raw, job.baseline, logarithmic=True)
    front, bins = fit_bins(*binned)
    swapped = examples.design(np.arange(len(raw)), job.settings).swaps(bins, job.rng)
    summaries = [summaries_of(front, copy) for copy in (bins, *swapped)]
    standardising, views = fit_views(summaries[0], raw.shape[1], job.rng)
    front |= standardising
    inputs, *others = (features.expand(front, summary) for summary in summaries)
    front |= remember(summaries[0], inputs, examples.target, raw.shape[1], job.rng)
    mixture = mix([inputs, *others], views, examples, job.settings, job.rng)
    solution = solve(inputs, raw.shape[1], examples, mixture)
    pipeline = InferencePipeline(
        raw.shape[1], raw.shape[2], job.baseline, solution.network, given | weights | front | solution.weights
    )
    history = mixture.history
    if job.settings.refine_epochs:
        nothing = np.zeros(len(raw), bool)
        pipeline, history = descend(job, pipeline, inputs[:, None], nothing, job.settings.refine_epochs)
    task = pipeline.network.encode(pipeline.weights, inputs[:, None], np.ones((len(raw), 1)))[0]
    task[mixture.rows] = solution.held_task
    novelty = _fit_novelty(examples, task, mixture.rows, solution.held_errors)
    return Fit(replace(pipeline, weights=pipeline.weights | novelty), history, mixture.view_weights)


def fit_paper(job: Job, given: Weights, held_out: np.ndarray | None) -> Fit:
    """The paper's network, or without invariance its baseline, trained from random weights."""
    raw, examples, settings = job.raw, job.examples, job.settings
    if held_out is None:
        held_out = validation_rows(examples.strata, examples.folds) & (settings.patience is not None)
    _, channels, steps = raw.shape
    task, rest, rebuilt = (32, 20, channels) if settings.invariant else (52, 0, 0)
    network = Network(steps, channels, examples.target.shape[1], task, rest, rebuilt, (256, 128, 64), (256, 128), 0.3)
    weights = given | _fit_inputs(raw[~held_out], job.baseline, logarithmic=False)[0] | network.initial_weights(job.rng)
    pipeline = InferencePipeline(channels, steps, job.baseline, network, weights)
    pipeline, history = descend(job, pipeline, sequences(pipeline, raw), held_out, settings.max_epochs)

    encoded = (pipeline.encode(chunk) for chunk in pipeline.batches(raw))
    tasks, errors = zip(*((each.task, pipeline.errors(each)) for each in encoded), strict=True)
    rows = np.flatnonzero(held_out if held_out.any() else ~held_out)
    held_errors = np.concatenate(errors)[rows] if network.rebuilt else None
    novelty = _fit_novelty(examples, np.concatenate(tasks), rows, held_errors)
    return Fit(replace(pipeline, weights=pipeline.weights | novelty), history, {})


def pooled(weights: Weights, raw: np.ndarray, baseline: int, logarithmic: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Scaled recordings in bins, and the mask of the bins that hold anything."""
    bins, present = zip(
        *(features.pool(*scale(weights, chunk, baseline, logarithmic)) for chunk in chunks(raw)), strict=True
    )
    return np.concatenate(bins), np.concatenate(present)


def summaries_of(weights: Weights, bins: np.ndarray) -> np.ndarray:
    return np.concatenate([features.summarise(weights, chunk) for chunk in chunks(bins)])


def sequences(pipeline: InferencePipeline, raw: np.ndarray) -> np.ndarray:
    """Scaled recordings as (recordings, steps, channels), NaN where missing."""
    scaled = (scale(pipeline.weights, chunk, pipeline.baseline, False) for chunk in chunks(raw))
    return np.concatenate([np.where(present > 0, values, np.nan).transpose(0, 2, 1) for values, present in scaled])


def descend(
    job: Job, pipeline: InferencePipeline, inputs: np.ndarray, held_out: np.ndarray, epochs: int
) -> tuple[InferencePipeline, History]:
    """Run the training loop on the pipeline's network."""
    from cirl.model.neural.losses import Batch  # JAX is slow to import, and only gradient descent needs it
    from cirl.model.neural.training import Schedule, train

    settings, target, on_epoch = job.settings, job.examples.target, job.on_epoch
    shares = target[~held_out].mean(axis=0)
    weight = target @ inverse_or_zero(shares * len(shares)) if len(shares) > 1 else np.ones(len(target))
    arrays = (inputs, target, weight, *_adversary_targets(job, ~held_out))
    loss_weights = settings.loss_weights
    if pipeline.reads_features:  # there the weight counts swaps, which is no scale for a gradient
        loss_weights = (*loss_weights[:2], min(loss_weights[2], 0.3))
    trained, history = train(
        pipeline.network,
        {name: value for name, value in pipeline.weights.items() if name.startswith(("encoder.", "head.", "decoder."))},
        Batch(*(np.asarray(array, np.float32) for array in arrays)),
        held_out,
        Schedule(epochs, settings.patience, settings.rate, loss_weights, settings.balance_weights),
        job.rng,
        on_epoch and (lambda weights, row: on_epoch(replace(pipeline, weights=pipeline.weights | weights), row)),
    )
    return replace(pipeline, weights=pipeline.weights | trained), history


def _adversary_targets(job: Job, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Traces (recordings, steps, traces) and other values (recordings, values), standardised on the `seen` rows."""
    traces: list[Any] = [np.empty((len(seen), job.raw.shape[2], 0))]
    values: list[Any] = [np.empty((len(seen), 0))]
    for name, cells in job.examples.columns.items() if job.settings.invariant else ():
        matrix = job.examples.blocks[name] if is_category(cells) else as_matrix(cells, job.raw.shape[2])
        known, present = split_missing(matrix[seen])
        mean = present_mean(known, present, (0, 1))
        standard = (matrix - mean) * inverse_or_zero(
            np.sqrt(present_mean((known - mean) ** 2 * present, present, (0, 1)))
        )
        if is_category(cells) or matrix.shape[1] == 1:
            values.append(standard)
        else:
            padding = ((0, 0), (0, job.raw.shape[2] - matrix.shape[1]))
            traces.append(np.pad(standard, padding, constant_values=np.nan)[:, :, None])
    return np.concatenate(traces, axis=2), np.hstack(values)


def _fit_inputs(raw: np.ndarray, baseline: int, logarithmic: bool) -> tuple[Weights, tuple[np.ndarray, np.ndarray]]:
    """The scaling and the limits of a healthy recording, and the recordings as `pooled` gives them."""
    weights = fit_scaling(raw, baseline, logarithmic)
    binned = pooled(weights, raw, baseline, logarithmic)
    weights |= safety.fit_faults(raw, weights["scaling.gain"][:, 0] > 0) | safety.fit_stillness(safety.swing(*binned))
    return weights, binned


def _fit_novelty(examples: Examples, task: np.ndarray, rows: np.ndarray, errors: np.ndarray | None) -> Weights:
    """A quantity has no classes to be far from, so all its recordings count as one."""
    classes = examples.target.argmax(axis=1)
    centres = np.array([task[classes == each].mean(axis=0) for each in range(examples.target.shape[1])])
    return safety.fit_novelty(task[rows], errors, classes[rows], centres)
