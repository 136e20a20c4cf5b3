"""Fitting a quantity's default model, from raw recordings to the codes and the meter's correction."""

from dataclasses import dataclass, replace

import numpy as np

from cirl.model.confounders.meter import Meter
from cirl.model.core.parts import Dense, Encoding
from cirl.model.core.ridge import principal_axes
from cirl.model.data.training_set import TrainingSet
from cirl.model.family import HeldOut, Learned
from cirl.model.intervals import Interval
from cirl.model.linear.fitting import fit_confounder_code, fit_preprocessing
from cirl.model.linear.quantity.correction import MeterCorrection
from cirl.model.linear.quantity.curve_fitting import Calibrating, fit_curve
from cirl.model.linear.quantity.encoder import QuantityEncoder, QuantityFeatures
from cirl.model.linear.quantity.features import KNEE, Inputs, TimeCourses
from cirl.model.linear.quantity.regression import Fold, Ridge
from cirl.model.preprocessing.scaling import AmbientScaler
from cirl.model.settings import Settings

_COMPONENTS = 256  # that the lines read, which keeps the cost linear in the number of channels
_LEADING = 16  # components that place a recording, for the bend and the interval
_MOST_UNITS = 25  # past this many groups, evidence grows no sharper
_LEAST_GAIN = 0.03  # the share of the held-out squared error that a meter must remove
_CHANCE_GAIN = 10.0  # a useless meter seldom removes more than this many recordings' worth of it
_MISLABELLED = 15.0  # times the median error


@dataclass(frozen=True, kw_only=True)
class LearnedQuantity(Learned):
    intervals: tuple[Interval, ...]
    correction: MeterCorrection | None
    metered_intervals: tuple[Interval, ...]
    best_answers: np.ndarray
    """Held out, and with the meter where it is used."""


def fit_quantity(data: TrainingSet, zeros: np.ndarray, settings: Settings, rng: np.random.Generator) -> LearnedQuantity:
    """`zeros` is where each quantity's zero lies on the scale of `data.target`."""
    rows, (preprocessor, imputer, binned, bins) = fit_preprocessing(data, logarithmic=False)
    data = data.take(rows)
    extractor, features, bases = _fit_features(bins, preprocessor.scaler)
    if not (kept := ~_mislabelled(data, Inputs.of(features, extractor.width), bases)).all():
        rows, data, bins = rows[kept], data.take(np.flatnonzero(kept)), bins[kept]
        binned = binned[0][kept], binned[1][kept]
        extractor, features, bases = _fit_features(bins, preprocessor.scaler)

    inputs = Inputs.of(features, extractor.width)
    tasks = _tasks(data, zeros, settings)
    curves, answers = zip(*(fit_curve(task, inputs, bases, rng) for task in tasks), strict=True)
    held_out, confounder = np.column_stack(answers), fit_confounder_code(inputs.linear, data.confounders)
    learned = LearnedQuantity(
        preprocessor,
        QuantityEncoder(imputer, extractor, curves, confounder).astype(np.float32),
        Dense(np.eye(len(tasks)), np.zeros(len(tasks))).astype(np.float32),
        rows,
        Encoding(np.column_stack([curve(inputs) for curve in curves]), confounder(inputs.linear), features, bins),
        binned,
        HeldOut(np.arange(len(data)), held_out, held_out, unseen=len(tasks[0].folds) > 1),
        intervals=_intervals(data, held_out, inputs.place),
        correction=None,
        metered_intervals=(),
        best_answers=held_out,
    )
    return _with_meter(learned, data, zeros, bases, settings, rng)


def _fit_features(
    bins: np.ndarray, scaler: AmbientScaler
) -> tuple[QuantityFeatures, np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """The part, its features of these bins, and the main axes of the linear and the logged ones."""
    change = scaler.centre + bins.astype(float) * scaler.spread
    linear, logged = (TimeCourses.fit(change, logarithmic=each).astype(np.float32) for each in (False, True))
    bases = _main_axes(linear(change)), _main_axes(logged(change))
    extractor = QuantityFeatures(
        scaler.centre, scaler.spread, linear, logged, bases[0][:, :_LEADING].astype(np.float32)
    )
    return extractor, extractor(bins.astype(float)), bases


def _main_axes(centred: np.ndarray) -> np.ndarray:
    return principal_axes(centred, min(_COMPONENTS, max(1, len(centred) - 1)))


def _tasks(data: TrainingSet, zeros: np.ndarray, settings: Settings) -> list[Calibrating]:
    masks = [data.folds != fold for fold in np.unique(data.folds)]
    masks = [*(mask for mask in masks if mask.sum() > 1), np.ones(len(data), bool)]
    # The settings' defaults suit classes, whose adversary is ten times as strong, and whose evidence is sharper.
    strength = settings.adversary_strength / 10
    sharpness = settings.sharpness / 1.5 * np.sqrt(min(data.independent_units, _MOST_UNITS))
    tasks = []
    for target, zero in zip(data.target.T, zeros.tolist(), strict=True):
        given = target if settings.conditional else np.ones(len(data))
        folds = [Fold.of(mask, data.weights, data.confounders, given, strength) for mask in masks]
        tasks.append(Calibrating(target, zero, data.weights, folds, settings.shrinkage, sharpness))
    return tasks


def _mislabelled(data: TrainingSet, inputs: Inputs, bases: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """The mask of the few recordings that the others misread by the whole range, as a typing error makes them."""
    everything = Fold(np.ones(len(data), bool), np.full(len(data), 1 / len(data)), np.zeros((0, len(data))))
    linear, logged = Ridge.of(inputs.linear, everything, bases[0]), Ridge.of(inputs.logarithmic, everything, bases[1])
    wrong = np.zeros(len(data), bool)
    for target in data.target.T:
        low, high = np.quantile(target, [0.02, 0.98], method="nearest")
        if low < high:
            # A metal oxide's largest dose lies far off a straight line, so a power law must miss it too.
            logarithm = np.log(target - target.min() + KNEE * (np.median(target) - target.min() or high - low))
            ratios = np.abs(logged.leave_one_out(logarithm)[1])
            errors = np.abs(linear.leave_one_out(target)[1])
            # One wild label spoils its neighbours' answers too, but far less than its own.
            far = errors > max(_MISLABELLED * np.median(errors), high - low, errors.max() / 2)
            wrong |= far & (ratios > np.log(2))
    return wrong & (wrong.mean() <= 0.05)


def _intervals(data: TrainingSet, answers: np.ndarray, place: np.ndarray) -> tuple[Interval, ...]:
    return tuple(
        Interval.fit(answer, truth, data.independent_units, place, data.folds)
        for answer, truth in zip(answers.T, data.target.T, strict=True)
    )


def _with_meter(
    learned: LearnedQuantity,
    data: TrainingSet,
    zeros: np.ndarray,
    bases: tuple[np.ndarray, np.ndarray],
    settings: Settings,
    rng: np.random.Generator,
) -> LearnedQuantity:
    """Add curves that read the measured confounders too, for the quantities that held-out groups show it to help."""
    meter = Meter.fit(data.columns, data.raw.shape[2]) if settings.invariant else None
    if meter is None or not learned.held_out.unseen:
        return learned
    levels, believed = meter(meter.traces(data.columns, len(data), data.raw.shape[2]))
    rows, width = np.flatnonzero(believed), len(bases[0])
    if len(rows) < len(data) / 2 or len(np.unique(data.folds[rows])) < 2:
        return learned
    data, inputs = data.take(rows), Inputs.of(learned.encoding.features, width, levels).take(rows)

    curves, shares, answers = [], [], learned.best_answers.copy()
    for at, task in enumerate(_tasks(data, zeros, settings)):
        curve, metered = fit_curve(task, inputs, bases, rng)
        alone = answers[rows, at]
        share = task.shares(np.column_stack([alone, metered]))[1]
        before, after = task.losses(np.column_stack([alone, blend := alone + share * (metered - alone)]))
        helps = after < (1 - max(_LEAST_GAIN, _CHANCE_GAIN / len(rows))) * before
        curves.append(curve if helps else None)
        shares.append(share * helps)
        answers[rows, at] = blend if helps else alone
    if not any(curves):
        return learned
    correction = MeterCorrection(meter, width, tuple(curves), np.array(shares)).astype(np.float32)
    intervals = _intervals(data, answers[rows], inputs.place[:, : -levels.shape[1]])
    return replace(learned, correction=correction, metered_intervals=intervals, best_answers=answers)
