"""Invariance, calibration, refusals, sensor faults, unfamiliar odours and adapting.

usage: python benchmarks/trust.py DATA    (the folder that accuracy.py takes)
"""

import sys

import numpy as np
from methods import f1, fitted
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import scale
from tasks import heading, real_pairs, row, shifted

FAULTS = {
    "flat": lambda trace: np.full_like(trace, trace[0]),
    "railed": lambda trace: np.full_like(trace, 10 * trace.max()),
    "clipped": lambda trace: np.minimum(trace, np.quantile(trace, 0.8)),
    "dies midway": lambda trace: trace[np.minimum(np.arange(len(trace)), len(trace) // 2)],
    "missing": lambda trace: np.full_like(trace, np.nan),
}


def invariance(pairs):
    def probe(code, rise):
        folds, probes = KFold(5, shuffle=True, random_state=0), (RidgeCV(), KernelRidge(0.1, kernel="rbf"))
        return max(cross_val_score(each, scale(code), scale(rise), cv=folds).mean() for each in probes)

    heading("chip", "R² of the rise in humidity from `z_task`", "from `z_confounder`")
    for chip, (train, test) in enumerate(pairs):
        model, humidity = fitted(train), test.confounder[:, 0]
        rise = humidity[:, 50:60].mean(axis=1) - humidity[:, :30].mean(axis=1)
        row(chip, probe(model.transform(test.X), rise), probe(model.confounder_code(test.X), rise))


def answers(tasks):
    heading(
        "data", "calibration error", "refused", "most refused in a split", "left-out class AUC", "largest probability"
    )
    for name, pairs in tasks.items():
        confidence, right, refused, areas = [], [], [], []
        for train, test in pairs:
            model = fitted(train)
            confidence.extend(model.predict_proba(test.X).max(axis=1))
            right.extend(model.predict(test.X) == test.y)
            refused.append((model.assess(test.X)["prediction"] == "unknown").mean())
            classes = np.unique(test.y)
            for left in classes[:: -(-len(classes) // 10)] if len(model.classes_) > 2 and len(classes) > 1 else ():
                rest = fitted(train[train.y != left])
                scores = rest.novelty(test.X), -rest.predict_proba(test.X).max(axis=1)
                areas.append([roc_auc_score(test.y == left, score) for score in scores])
        gaps = np.subtract(confidence, right)[np.argsort(confidence)]
        error = np.mean([abs(band.mean()) for band in np.array_split(gaps, 5)])
        row(name, error, np.mean(refused), max(refused), *(np.mean(areas, axis=0) if areas else ("–", "–")))


def faults(pairs):
    heading("fault", "caught and named")
    models = [fitted(train) for train, _ in pairs]
    for name, spoil in FAULTS.items():
        caught = []
        for model, (_, test) in zip(models, pairs, strict=True):
            X, channels = test.X.copy(), np.arange(len(test.X)) % test.X.shape[1]
            for recording, channel in zip(X, channels, strict=True):
                recording[channel] = spoil(recording[channel])
            caught.extend(model.assess(X).get("faulty_channels", "") == np.array(model.channels_)[channels])
        row(name, float(np.mean(caught)))


def adapting(train, later):
    heading("batch", "unadapted", "three a class alone", "adapted")
    old, table = fitted(train), []
    for batch in np.unique(later.groups):
        data, scores = later[later.groups == batch], []
        for few in (data.few(3, draw) for draw in range(10)):
            models = old, fitted(data[few]), old.adapt(data.X[few], data.y[few])
            scores.append([f1(data.y[~few], model.predict(data.X[~few])) for model in models])
        table.append(np.mean(scores, axis=0))
        row(batch, *table[-1])
    row("mean", *np.mean(table, axis=0))


if __name__ == "__main__":
    simulated = {f"simulated {name}": shifted(name, size, "") for name, size in (("acetone", 308), ("ketosis", 134))}
    real = {
        name: real_pairs(sys.argv[1], name) for name in ("drinks", "home", "beef", "air", "hops", "smellnet", "drift")
    }
    invariance(simulated["simulated acetone"])
    answers(simulated | real)
    faults(simulated["simulated acetone"])
    adapting(*real["drift"][0])
