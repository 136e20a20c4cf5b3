"""The paper preset's training throughput beside TensorFlow's, epoch about, on 32 channels by 170 steps.

usage: python benchmarks/training.py PYTHON_WITH_TENSORFLOW
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from cirl import CIRLClassifier

RECORDINGS, EPOCHS, WARM_UP = 640, 22, 2


def main(python):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(RECORDINGS, 170, 32)).astype(np.float32)
    y, humidity = np.arange(RECORDINGS) % 6, rng.normal(size=(RECORDINGS, 170, 1)).astype(np.float32)
    ours, theirs, started = [], [], [time.perf_counter()]
    with TemporaryDirectory() as folder:
        np.savez(Path(folder, "data.npz"), x=x, y=y, humidity=humidity)
        command = [python, Path(__file__).with_name("tensorflow_network.py"), Path(folder, "data.npz")]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:

            def take_turns(model, losses):
                ours.append(time.perf_counter() - started[-1])
                print(file=peer.stdin, flush=True)
                theirs.append(float(peer.stdout.readline()))
                started.append(time.perf_counter())

            model = CIRLClassifier("paper", max_epochs=EPOCHS, patience=None, random_state=0)
            model.fit(x.transpose(0, 2, 1), y, confounder=humidity[:, :, 0], on_epoch=take_turns)
    steps = RECORDINGS / 32
    cirl, tensorflow = (1000 * np.median(seconds[WARM_UP:]) / steps for seconds in (ours, theirs))
    print("| cirl, ms a step | TensorFlow, ms a step | ratio |\n|---|---|---|")
    print(f"| {cirl:.1f} | {tensorflow:.1f} | {tensorflow / cirl:.2f} |")


if __name__ == "__main__":
    main(sys.argv[1])
