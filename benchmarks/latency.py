"""The time to answer for one recording of simulated acetone: the library, ONNX and C beside aeon's MiniRocket.

usage: python benchmarks/latency.py   (with aeon, the extra `export` and a C compiler)
"""

import ctypes
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime
from aeon.classification.convolution_based import MiniRocketClassifier

import cirl
from cirl.simulation import simulate

TRAINING, NEW, ROUNDS = 300, 40, 15


def compiled(folder):
    """`cirl_predict`, as a function that gives the probabilities."""
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "cirl_model.c", "-lm", "-o", "model.so"], cwd=folder, check=True)
    predict, result = ctypes.CDLL(str(folder / "model.so")).cirl_predict, np.zeros(1024, np.float32)

    def run(x):
        predict(x.ctypes, result.ctypes)
        return result

    return run


def main():
    data = simulate("acetone", n=TRAINING + NEW)
    order = np.random.default_rng(0).permutation(len(data))
    seen, new = data.take(order[:TRAINING]), np.array(data.take(order[TRAINING:]).X, np.float32)
    model = cirl.CIRLClassifier(baseline=seen.baseline, random_state=0).fit(seen.X, seen.y, confounder=seen.confounder)
    rocket = MiniRocketClassifier(random_state=0).fit(np.array(seen.X, np.float32), seen.y)
    with TemporaryDirectory() as name:
        folder = Path(name)
        cirl.export_onnx(model, folder / "model.onnx")
        cirl.export_c(model, folder)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # as MiniRocket has
        session, in_c = onnxruntime.InferenceSession(folder / "model.onnx", options), compiled(folder)
    classes = len(model.classes_)
    ways = {  # each with what it gives for the probabilities
        "MiniRocket, `predict`": (rocket.predict, None),
        "library, `predict`": (model.predict, None),
        "library, `assess`": (model.assess, None),
        "ONNX, with the status": (lambda x: session.run(None, {"raw": x}), lambda found: found[0][0]),
        "C on this machine, with the status": (in_c, lambda found: found[:classes]),
    }
    seconds = {way: [] for way in ways}
    for _ in range(ROUNDS):  # in turns, so that a busy moment falls on all alike
        for way, (answer, _) in ways.items():
            for x in new[:, None]:
                start = time.process_time()
                answer(x)
                seconds[way].append(time.process_time() - start)

    print(f"One simulated recording of {new.shape[1]} channels and {new.shape[2]} steps; median CPU time.\n")
    print("| way | ms | times as fast as MiniRocket | largest difference from the library |\n|---|---|---|---|")
    peer = np.median(next(iter(seconds.values())))
    for way, (answer, probabilities) in ways.items():
        differences = [
            abs(probabilities(answer(x)) - model.predict_proba(x)).max() for x in new[:, None] if probabilities
        ]
        median = np.median(seconds[way])
        difference = f"{max(differences):.0e}" if differences else ""
        print(f"| {way} | {1000 * median:.3f} | {peer / median:.1f} | {difference} |")


if __name__ == "__main__":
    main()
