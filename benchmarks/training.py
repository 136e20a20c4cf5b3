"""The paper preset's training beside TensorFlow's, on 320 recordings of 32 channels by 170 steps. About a minute.

The two sides take turns. A step is the median of 30 epochs. A whole fit is `fit` with its checks, scaling and safety
limits, against the 300 bare steps of TensorFlow. Compiling is left out on both sides, but for the last row.

usage: python benchmarks/training.py PYTHON_WITH_TENSORFLOW
"""

import json
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from cirl import CIRLClassifier

RECORDINGS, EPOCHS, STEPS_AN_EPOCH = 320, 30, 10
POLICIES = ("float32", "mixed_bfloat16")


def clocks():
    return np.array([time.perf_counter(), time.process_time()])


def main(python):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(RECORDINGS, 170, 32)).astype(np.float32)
    y, humidity = np.arange(RECORDINGS) % 6, rng.normal(size=(RECORDINGS, 170, 1)).astype(np.float32)
    ours, theirs, started = [], {policy: [] for policy in POLICIES}, []

    def fit(on_epoch=None):
        model = CIRLClassifier("paper", max_epochs=EPOCHS, patience=None, random_state=0)
        started.append(clocks())
        model.fit(x.transpose(0, 2, 1), y, confounder=humidity[:, :, 0], on_epoch=on_epoch)
        return clocks() - started[-1]

    def take_turns(model, losses):
        ours.append(clocks() - started[-1])
        for policy, peer in peers.items():
            print(file=peer.stdin, flush=True)
            theirs[policy].append(json.loads(peer.stdout.readline()))
        started.append(clocks())

    first_fit = fit()
    with TemporaryDirectory() as folder, ExitStack() as stack:
        np.savez(Path(folder, "data.npz"), x=x, y=y, humidity=humidity)
        command = [python, Path(__file__).with_name("tensorflow_network.py"), Path(folder, "data.npz")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        peers = {policy: stack.enter_context(subprocess.Popen([*command, policy], **pipes)) for policy in POLICIES}
        for peer in peers.values():
            peer.stdout.readline()  # ready
        fit(take_turns)
        whole_fit = fit()

    print("| job | TensorFlow's policy | cirl, s | TensorFlow, s | times as fast | by CPU time |\n" + "|---" * 6 + "|")
    for policy, epochs in theirs.items():
        epoch = np.median(epochs, axis=0)
        for job, cirl, peer in (
            ("a step", np.median(ours, axis=0) / STEPS_AN_EPOCH, epoch / STEPS_AN_EPOCH),
            ("a whole fit", whole_fit, epoch * EPOCHS),
            ("a first fit, compiling", first_fit, epochs[0] + epoch * (EPOCHS - 1)),
        ):
            wall, cpu = peer / cirl
            print(f"| {job} | {policy} | {cirl[0]:.3g} | {peer[0]:.3g} | {wall:.2f} | {cpu:.2f} |")


if __name__ == "__main__":
    main(sys.argv[1])
