"""Discriminants on each feature set, weighted by how they answer held-out groups, and summed into one layer."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from cirl.model.core.arrays import sample, softmax
from cirl.model.core.parts import Dense
from cirl.model.data.folds import inner_splits
from cirl.model.data.training_set import TrainingSet
from cirl.model.linear.calibration import Truth
from cirl.model.linear.discriminants import Labelling, fit_discriminants
from cirl.model.preprocessing.features import LINEAR_SETS, FeatureExtractor
from cirl.model.settings import Settings

_RANKED_SHRINKAGE = 1.5  # for the set of all ranked features, and in proportion to its width for a part of it
_LINEAR_SHRINKAGES = (0.003, 0.03, 0.3)
_PART_PRIOR = 0.3  # before any evidence, against 1 for all ranked features; a linear set, being a part of a part, less
_WIDTH_COST = 4.0
_MOST_JUDGED = 800  # recordings a fold
_MOST_EVIDENCE = 25  # groups; past this the weights get no sharper


@dataclass(frozen=True)
class Ensemble:
    layer: Dense
    """Features to calibrated logits."""
    rows: np.ndarray
    """The recordings that were held out, and then their logits and classes."""
    logits: np.ndarray
    truth: Truth
    unseen: bool
    set_weights: dict[str, float]
    growth: list[np.ndarray]
    """The held-out logits as the feature sets join, the heaviest first."""


def fit_ensemble(
    data: TrainingSet,
    bins: np.ndarray,
    features: np.ndarray,
    extractor: FeatureExtractor,
    settings: Settings,
    rng: np.random.Generator,
) -> Ensemble:
    everything, count = np.arange(len(data)), data.target.shape[1]
    folds = inner_splits(data.strata, data.folds)
    splits = [(_thinned(seen, data.strata), sample(held, _MOST_JUDGED)) for seen, held in folds] or [
        (everything, everything)
    ]
    rows = np.concatenate([held for _, held in splits])
    known = [data.target[seen].any(axis=0) for seen, _ in splits]
    truth = Truth(data.strata[rows], data.weights[rows], np.repeat(known, [len(held) for _, held in splits], axis=0))

    whole, *labellings = _labellings(data, bins, [everything, *(seen for seen, _ in splits)], settings)
    # Discriminants are judged with the confounders swapped, so that leaning on humidity earns them nothing.
    judged, swamping, width_cost = [features[rows]], 0.0, 0.0
    if whole.response and whole.response.regression.any():
        judged += map(extractor.of_all, whole.response.swapped(bins, rows, rng))
        # A swap cannot show the error in g itself. Where water swamps the odour and follows the label, that error
        # passes for the odour, and the more so the more features a discriminant reads.
        swamping = whole.response.explained_share(bins.reshape(len(bins), -1)) ** 4  # near 0 unless g explains most
        width_cost = _WIDTH_COST * swamping * np.log1p(whole.response.error_inflation())
    starts = np.cumsum([0, *(len(held) for _, held in splits)])

    columns = extractor.columns()
    names, layers, outputs, log_priors, losses = [], [], [], [], []
    for name in settings.feature_sets:
        prior, adversary_weight, shrinkages = _plan(name, len(columns[name]) / len(columns["all"]), swamping, settings)
        values, trials = _taken(features, columns[name]), np.stack([_taken(each, columns[name]) for each in judged])
        if (basis := _row_space(values)) is not None:
            values, trials = values @ basis, trials @ basis
        answers = np.zeros((2 * len(shrinkages), *trials.shape[:2], count), np.float32)
        for (seen, _), labelling, present, start, stop in zip(
            splits, labellings, known, starts, starts[1:], strict=False
        ):
            fitted = fit_discriminants(values[seen], labelling, adversary_weight, shrinkages)
            answers[:, :, start:stop, present] = [layer(trials[:, start:stop]) for layer in fitted]
        for layer, answer in zip(fit_discriminants(values, whole, adversary_weight, shrinkages), answers, strict=True):
            names.append(name)
            layers.append(layer if basis is None else Dense(basis @ layer.weight, layer.bias))
            outputs.append(answer[0].copy())
            log_priors.append(np.log(prior / len(answers)) - width_cost * np.log(len(columns[name])))
            losses.append(truth.least_loss(answer[-2:])[0])

    # Few groups are weak evidence for one discriminant over another, so the weights then stay near the priors.
    sharpness = settings.sharpness * np.sqrt(min(data.independent_units, _MOST_EVIDENCE)) * bool(folds)
    shares = softmax(np.array(log_priors) - sharpness * np.log(losses))
    weight, bias = np.zeros((features.shape[1], count)), np.zeros(count)
    set_weights, set_logits = dict.fromkeys(names, 0.0), dict.fromkeys(names, 0.0)
    for name, share, layer, output in zip(names, shares.tolist(), layers, outputs, strict=True):
        weight[columns[name]] += share * layer.weight
        bias += share * layer.bias
        set_weights[name] += share
        set_logits[name] += share * output
    growth = list(np.cumsum([set_logits[name] for name in sorted(set_weights, key=lambda k: -set_weights[k])], axis=0))
    scale = truth.least_loss(growth[-1])[1]
    return Ensemble(
        Dense(scale * weight, scale * bias), rows, scale * growth[-1], truth, bool(folds), set_weights, growth
    )


def _plan(name: str, width: float, swamping: float, settings: Settings) -> tuple[float, float, list[float]]:
    """A feature set's prior weight, the weight of its adversary, and its shrinkages."""
    if name in LINEAR_SETS:
        return _PART_PRIOR**2, settings.adversary_strength, [settings.shrinkage * each for each in _LINEAR_SHRINKAGES]
    # Ranks cannot cancel water, so pressing them harder than one plain swap does only costs signal.
    # Where water swamps the odour they count for less, since they stop at the edge of training's range.
    prior = (1.0 if name == "all" else _PART_PRIOR) * (1.001 - swamping) ** 0.5
    return prior, min(settings.adversary_strength, 1.0), [settings.shrinkage * _RANKED_SHRINKAGE * width]


def _labellings(data: TrainingSet, bins: np.ndarray, subsets: list[np.ndarray], settings: Settings) -> list[Labelling]:
    invariant = settings.adversary_strength > 0
    confounded = invariant and data.confounders.shape[1] > 0
    trust = data.trust(bins.reshape(len(bins), -1), settings.conditional) if confounded else np.empty(0)
    return [
        Labelling(
            _renumbered(data.strata[rows]),
            data.weights[rows],
            data.response(rows, trust, settings.conditional) if confounded else None,
            _renumbered(data.groups[rows]) if invariant and data.groups is not None else None,
        )
        for rows in subsets
    ]


def _thinned(rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Enough of a very large fold to rank the discriminants by, and some of every class."""
    return np.union1d(sample(rows), rows[np.unique(classes[rows], return_index=True)[1]])


def _taken(features: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Without a copy, where the columns lie side by side."""
    return (
        features[:, columns[0] : columns[-1] + 1] if np.ptp(columns) < len(columns) else features.take(columns, axis=1)
    )


def _renumbered(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]


def _row_space(values: np.ndarray) -> np.ndarray | None:
    """With more features than recordings, a basis of the few directions that every fold can work in, at no loss."""
    if values.shape[1] <= 2 * len(values):
        return None
    gram = (values @ values.T).astype(float)
    gram.flat[:: len(gram) + 1] += 1e-6 * np.trace(gram) + 1e-9  # past its rounding
    lower = np.linalg.cholesky(gram).astype(values.dtype)
    return solve_triangular(lower, values, lower=True, check_finite=False).T
