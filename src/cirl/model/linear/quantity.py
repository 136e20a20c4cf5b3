"""The default model for a quantity: ridge regression on the linear features, blind to the confounder."""

import numpy as np

from cirl.model.family import HeldOut, Learned
from cirl.model.folds import inner_splits
from cirl.model.linear.encoder import LinearEncoder
from cirl.model.linear.fitting import fit_confounder_code, fit_preprocessing
from cirl.model.parts import Dense, Encoding
from cirl.model.preprocessing.features import FeatureExtractor
from cirl.model.ridge import ridge
from cirl.model.settings import Settings
from cirl.model.training_set import TrainingSet


def fit_quantity(data: TrainingSet, settings: Settings, rng: np.random.Generator) -> Learned:
    rows, preprocessor, imputer, binned = fit_preprocessing(data)
    data, bins, everything = data.take(rows), imputer(*binned), np.arange(len(rows))
    extractor = FeatureExtractor.fit(bins, preprocessor.scaler, data.raw.shape[2])
    features = extractor.of_all(bins)
    linear = features[:, -len(extractor.centre) :]

    def fit(seen: np.ndarray) -> Dense:
        copies = [linear[seen]]
        if settings.adversary_strength:
            response = data.response(seen, np.ones(data.confounders.shape[1]), settings.conditional)
            copies = response.swapped(linear[seen], np.arange(len(seen)), rng)
        return ridge(np.vstack(copies), np.tile(data.target[seen], (len(copies), 1)), 1e-3 * settings.shrinkage)

    splits = inner_splits(data.strata, data.folds) or [(everything, everything)]
    held = np.concatenate([fit(seen)(linear[rows]) for seen, rows in splits])
    layer, confounder = fit(everything), fit_confounder_code(linear, data.confounders)
    task = Dense(np.pad(layer.weight, ((features.shape[1] - linear.shape[1], 0), (0, 0))), layer.bias).astype(
        np.float32
    )
    return Learned(
        preprocessor,
        LinearEncoder(imputer, extractor, task, confounder),
        Dense(np.ones((1, 1), np.float32), np.zeros(1, np.float32)),
        rows,
        Encoding(task(features), confounder(linear), features, bins),
        binned,
        HeldOut(np.concatenate([rows for _, rows in splits]), held, held),
    )
