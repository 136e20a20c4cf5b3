"""Fitting the default model, from raw recordings to the two codes."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import helmert
from sklearn.metrics import f1_score

from cirl.model.core.arrays import present_mean, split_missing
from cirl.model.core.parts import Dense, Encoding
from cirl.model.core.ridge import principal_axes, ridge
from cirl.model.data.training_set import TrainingSet
from cirl.model.family import HeldOut, Learned
from cirl.model.linear.encoder import LinearEncoder
from cirl.model.linear.ensemble import Ensemble, fit_ensemble
from cirl.model.preprocessing.bins import Imputer
from cirl.model.preprocessing.features import FeatureExtractor
from cirl.model.preprocessing.outliers import find_outliers
from cirl.model.preprocessing.preprocessor import Preprocessor
from cirl.model.settings import Settings

_READING_RIDGE = 1e-3
_SPARE_COMPONENTS = 3


def fit_classes(data: TrainingSet, settings: Settings, rng: np.random.Generator) -> Learned:
    rows, (preprocessor, imputer, binned, bins) = fit_preprocessing(data)
    data = data.take(rows) if len(rows) < len(data) else data
    extractor = FeatureExtractor.fit(bins, preprocessor.scaler, data.raw.shape[2])
    features = extractor.of_all(bins)
    ensemble = fit_ensemble(data, bins, features, extractor, settings, rng)

    axes = helmert(data.target.shape[1])  # logits sum to zero, so one number fewer holds them
    task = ensemble.layer.then(Dense(axes.T, np.zeros(len(axes)))).astype(np.float32)
    linear = features[:, -len(extractor.centre) :]
    confounder = fit_confounder_code(linear, data.confounders)
    return Learned(
        preprocessor,
        LinearEncoder(imputer, extractor, task, confounder),
        Dense(axes, np.zeros(axes.shape[1])).astype(np.float32),
        rows,
        Encoding(task(features), confounder(linear), features, bins),
        binned,
        HeldOut(ensemble.rows, ensemble.logits @ axes.T, ensemble.truth.logits(ensemble.logits), ensemble.unseen),
        _history(ensemble),
        ensemble.set_weights,
    )


class Preprocessed(NamedTuple):
    preprocessor: Preprocessor
    imputer: Imputer
    binned: tuple[np.ndarray, np.ndarray]
    """The bins as measured, and the mask of those present."""
    imputed: np.ndarray


def fit_preprocessing(data: TrainingSet, logarithmic: bool = True) -> tuple[np.ndarray, Preprocessed]:
    """The rows that are no outliers, and the parts fitted to them alone."""

    def fit(raw: np.ndarray) -> Preprocessed:
        preprocessor = Preprocessor.fit(raw, data.baseline, logarithmic)
        binned = preprocessor.binned(raw)
        imputer = Imputer.fit(*binned)
        return Preprocessed(preprocessor, imputer, binned, imputer.of_all(*binned))

    fitted = fit(data.raw)
    rows = np.flatnonzero(~find_outliers(fitted.imputed, data.strata))
    return rows, fitted if len(rows) == len(data) else fit(data.raw[rows])


def fit_confounder_code(features: np.ndarray, confounders: np.ndarray) -> Dense:
    """A layer that reads the confounders from the sensors, and then the main components of what they leave."""
    values, present = split_missing(confounders)
    values += (1 - present) * present_mean(values, present, 0)
    readings = ridge(features, values @ principal_axes(values, 12) if values.size else values, _READING_RIDGE)
    mean = features.mean(axis=0)
    read = readings(features) - readings(mean)
    spare = principal_axes(features - mean - read @ np.linalg.lstsq(read, features - mean)[0], _SPARE_COMPONENTS)
    return Dense(np.hstack([readings.weight, spare]), np.append(readings.bias, -mean @ spare)).astype(np.float32)


def _history(ensemble: Ensemble) -> dict[str, np.ndarray]:
    truth = ensemble.truth
    answers = [truth.logits(logits).argmax(axis=1) for logits in ensemble.growth]
    labels = np.unique(truth.classes)
    return {
        "validation_loss": np.array([truth.least_loss(logits)[0] for logits in ensemble.growth]),
        "validation_score": np.array(
            [f1_score(truth.classes, said, labels=labels, average="macro") for said in answers]
        ),
    }
