"""A search of the paper preset on the simulated ketosis set, beside the same search run plainly in TensorFlow.

Both sides have one split, Table 2's ranges and the same cap on epochs. Ours includes importing JAX and compiling.
TensorFlow's time is projected from its first trials, unless --timed equals --trials. About six minutes on two cores.
"""

import argparse
import json
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import cirl
from cirl.simulation import simulate
from cirl.study.dataset import Dataset
from cirl.tuning.objective import FOLDS, Objective
from cirl.tuning.space import SearchSpace
from cirl.workflow import ModelSettings, build


def standardised(values, train):
    """As (recordings, steps, channels), by each channel's mean and spread in training."""
    centre, spread = values[train].mean((0, 2), keepdims=True), values[train].std((0, 2), keepdims=True)
    return ((values - centre) / spread).transpose(0, 2, 1).astype(np.float32)


def in_tensorflow(python, objective, plan):
    recordings, (train, validation, *_) = objective.dataset.recordings, objective.splits[0]
    raw = np.array(recordings.X, float)
    x = standardised(raw / np.median(raw[:, :, : recordings.baseline], 2, keepdims=True) - 1, train)
    traces = standardised(np.array(recordings.confounders.to_numpy().tolist()), train)
    with TemporaryDirectory() as folder:
        file = Path(folder, "data.npz")
        np.savez(file, x=x, y=objective.dataset.y, traces=traces, train=train, validation=validation)
        command = [python, Path(__file__).with_name("tensorflow_search.py"), file, json.dumps(plan)]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def main(python, trials, timed, epochs, seeds):
    recordings, settings = simulate("ketosis"), ModelSettings(preset="paper", max_epochs=epochs)
    start = time.perf_counter()
    found = cirl.tune(recordings, settings, trials=trials)
    seconds, chosen, fresh = time.perf_counter() - start, found.results["best"]["settings"], range(1, seeds + 1)

    # A search's best score is partly luck, so each side also trains our chosen settings from fresh seeds.
    objective = Objective.of(build(recordings, settings), Dataset.of(recordings, regression=False, folds=FOLDS), 0)
    again = []
    for seed in fresh:
        curve = []
        objective.run(chosen | {"random_state": seed}, curve.append)
        again.append(curve[-1])
    plan = {"space": found.results["space"], "start": SearchSpace.of(objective.estimator).start, "chosen": chosen}
    plan |= {"trials": timed, "seeds": list(fresh), "epochs": epochs, "patience": settings.patience}
    peer = in_tensorflow(python, objective, plan)
    peer_seconds, peer_epochs = (trials * np.mean([t[name] for t in peer["trials"]]) for name in ("seconds", "epochs"))

    our_epochs = found.trials["epochs"].sum()
    projected = f", projected from {timed} trials" * (timed != trials)
    best, peer_best = found.trials["validation_score"].max(), max(trial["score"] for trial in peer["trials"])
    print(f"{trials} trials of at most {epochs} epochs; {len(objective.splits[0].test)} recordings validate.\n")
    print(f"| | seconds | epochs run | best validation macro F1 | our chosen settings, {seeds} fresh seeds |")
    print("|---|---|---|---|---|")
    for name, took, run, score, scores in (
        ("cirl", seconds, our_epochs, f"{best:.3f}", again),
        (f"TensorFlow{projected}", peer_seconds, peer_epochs, f"{peer_best:.3f} in {timed} trials", peer["again"]),
    ):
        print(f"| {name} | {took:.0f} | {run:.0f} | {score} | {np.mean(scores):.3f} ± {np.std(scores, ddof=1):.3f} |")
    print(f"| TensorFlow over cirl | {peer_seconds / seconds:.1f} | {peer_epochs / our_epochs:.1f} | | |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter with TensorFlow 2.18 and Optuna")
    parser.add_argument("--trials", type=int, default=50)
    parser.add_argument("--timed", type=int, default=10, help="how many trials TensorFlow really runs")
    parser.add_argument("--epochs", type=int, default=60, help="the cap on a trial's epochs")
    parser.add_argument("--seeds", type=int, default=3, help="how often each side trains the chosen settings again")
    main(**vars(parser.parse_args()))
