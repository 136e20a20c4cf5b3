"""cirl and its peers, each as `method(train, X, seed) -> answers`. The time-series peers need aeon."""

import warnings
from importlib import import_module

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cirl import CIRLClassifier

warnings.simplefilter("ignore")


def fitted(train, seed=0, kind=CIRLClassifier, **settings):
    model = kind(baseline=train.baseline, random_state=seed, **settings)
    return model.fit(train.X, train.y, confounder=train.confounder, groups=train.groups)


def ours(**settings):
    return lambda train, X, seed: fitted(train, seed, **settings).predict(X)


def normalised(train, X):
    """Relative to ambient air, or else logarithms where the values allow; then standardised by channel."""

    def response(values):
        if train.baseline:
            return values / np.median(values[:, :, : train.baseline], axis=2, keepdims=True) - 1
        return np.log(values.clip(train.X.min() / 2)) if train.X.min() > 0 else values

    seen, new = response(train.X.astype(float)), response(X.astype(float))
    mean, spread = seen.mean(axis=(0, 2))[:, None], seen.std(axis=(0, 2))[:, None] + 1e-12
    return (seen - mean) / spread, (new - mean) / spread


def on_windows(make):
    def method(train, X, seed):
        windows = (np.array_split(each, min(8, each.shape[2]), axis=2) for each in normalised(train, X))
        seen, new = (np.hstack([window.mean(axis=2) for window in each]) for each in windows)
        return make_pipeline(StandardScaler(), make(seed)).fit(seen, train.y).predict(new)

    return method


def from_aeon(module, name):
    def method(train, X, seed):
        seen, new = (each.repeat(-(-12 // each.shape[2]), axis=2) for each in normalised(train, X))  # kernels are long
        kind = getattr(import_module(f"aeon.classification.{module}"), name)
        cores = {"n_jobs": -1} if "Rocket" in name else {}
        return kind(random_state=seed, **cores).fit(seen, train.y).predict(new)

    return method


PEERS = {
    "shrinkage LDA": on_windows(lambda seed: LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")),
    "logistic": on_windows(lambda seed: LogisticRegression(C=10, max_iter=2000)),
    "random forest": on_windows(lambda seed: RandomForestClassifier(300, random_state=seed)),
    "QUANT": from_aeon("interval_based", "QUANTClassifier"),
    "MiniRocket": from_aeon("convolution_based", "MiniRocketClassifier"),
    "MultiRocket-Hydra": from_aeon("convolution_based", "MultiRocketHydraClassifier"),
}
REGRESSION_PEERS = {
    "ridge": on_windows(lambda seed: RidgeCV(np.logspace(-4, 4, 17))),
    "PLS": on_windows(lambda seed: GridSearchCV(PLSRegression(), {"n_components": [2, 4, 6, 8, 12, 16]})),
}


def f1(truth, said):
    return f1_score(truth, said, average="macro", labels=np.unique(truth))


def pooled_f1(method, pairs, seeds):
    truth = np.concatenate([test.y for _, test in pairs])
    runs = (np.concatenate([method(train, test.X, seed) for train, test in pairs]) for seed in range(seeds))
    return float(np.mean([f1(truth, said) for said in runs]))
