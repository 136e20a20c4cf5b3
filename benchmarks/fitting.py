"""Fit plus predict on simulated acetone, beside aeon's ROCKET models, all warm and on the same cores.

usage: python benchmarks/fitting.py
"""

import time

import numpy as np
from methods import PEERS, ours
from tasks import heading, row, shifted

if __name__ == "__main__":
    train, test = shifted("acetone", 308, "")[0]
    methods = {"cirl": ours()} | {name: PEERS[name] for name in ("MiniRocket", "MultiRocket-Hydra")}
    seconds = {name: [] for name in methods}
    for _ in range(4):
        for name, method in methods.items():
            start = time.perf_counter()
            method(train, test.X, 0)
            seconds[name].append(time.perf_counter() - start)
    warm = {name: np.median(each[1:]) for name, each in seconds.items()}
    heading("method", "seconds", "times cirl's")
    for name, each in warm.items():
        row(name, each, f"{each / warm['cirl']:.1f}")
