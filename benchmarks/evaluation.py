"""A whole evaluation of the simulated acetone set beside MultiRocket-Hydra's bare five-fold cross-validation.

Needs aeon. Usage: python benchmarks/evaluation.py
"""

import tempfile
import time
from collections.abc import Callable

import numpy as np
from aeon.classification.convolution_based import MultiRocketHydraClassifier
from joblib import cpu_count

import cirl
from cirl.recordings import Recordings
from cirl.simulation import simulate
from cirl.study.metrics import macro_f1
from cirl.study.splits import make_splits
from cirl.study.units import numbered


def ours(recordings: Recordings) -> float:
    evaluation = cirl.evaluate(recordings)
    with tempfile.TemporaryDirectory() as folder:
        cirl.write_report(evaluation, folder)
    return evaluation.results["score"]["macro_f1"]


def hydra(recordings: Recordings) -> float:
    """On the same folds and cores, after the paper's ambient normalisation."""
    X, y = np.array(recordings.X), numbered(recordings.y)
    X = X / np.median(X[..., : recordings.baseline], axis=-1, keepdims=True) - 1
    predicted = np.empty_like(y)
    for train, test, *_ in make_splits(recordings):
        scaled = (X - X[train].mean((0, 2), keepdims=True)) / X[train].std((0, 2), keepdims=True)
        model = MultiRocketHydraClassifier(n_jobs=cpu_count(), random_state=0).fit(scaled[train], y[train])
        predicted[test] = model.predict(scaled[test])
    return macro_f1(y, predicted)


def timed(method: Callable[[Recordings], float]) -> tuple[float, float, float]:
    method(simulate("acetone", n=30, seed=1))  # imports and compiles
    recordings = simulate("acetone")
    start, used = time.perf_counter(), time.process_time()
    score = method(recordings)
    return time.perf_counter() - start, time.process_time() - used, score


if __name__ == "__main__":
    results = {
        "`cirl.evaluate`, with comparators, checks and report": timed(ours),
        "MultiRocket-Hydra, five folds alone": timed(hydra),
    }
    peer = list(results.values())[-1]
    print(f"| simulated acetone, {cpu_count()} cores | seconds | CPU seconds | times as fast | by CPU | macro F1 |")
    print("|---|---|---|---|---|---|")
    for name, (seconds, cpu, score) in results.items():
        print(f"| {name} | {seconds:.1f} | {cpu:.1f} | {peer[0] / seconds:.1f} | {peer[1] / cpu:.1f} | {score:.2f} |")
