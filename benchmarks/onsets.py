"""How often `watch`, and so `cirl_push`, finds a real exposure in a stream and gives the answer that its file gets.

usage: python benchmarks/onsets.py FOLDER   (as for exports.py; data sets with no baseline are passed over)

Each held-out recording is put behind a wait of random length, made by mirroring its own ambient phase.
"""

import sys
import warnings
from pathlib import Path

import numpy as np

import cirl
from cirl.deploy.live import Watcher

MOST = 40


def compare(data):
    rng, baseline = np.random.default_rng(0), int(data["baseline"])
    order = rng.permutation(len(data["y"]))
    seen, new = order[::2], order[1::2][:MOST]
    model = cirl.CIRLClassifier(baseline=baseline, random_state=0).fit(data["X"][seen], data["y"][seen])
    files, steps = model.assess(data["X"][new])["prediction"], data["X"].shape[2]
    found = same = 0
    for values, expected in zip(data["X"][new], files, strict=True):
        wait = np.pad(values[:, :baseline], ((0, 0), (rng.integers(2 * steps, 3 * steps), 0)), "reflect")
        rows = np.hstack([wait, np.pad(values[:, baseline:], ((0, 0), (0, steps // 2)), "reflect")]).T
        answers = Watcher(model, tell=str).feed(",".join(map(str, row)) for row in rows)
        found += len(answers) == 1
        same += [each["prediction"] for each in answers] == [expected]
    return [len(new), found, same]


def main(folder):
    warnings.simplefilter("ignore")
    print("| data | baseline of steps | exposures | answered once | as the file is |\n" + "|---" * 5 + "|")
    for file in sorted(Path(folder).glob("*.npz")):
        if (data := np.load(file)).get("baseline", 0):
            cells = [file.stem, f"{data['baseline']} of {data['X'].shape[2]}", *compare(dict(data))]
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
