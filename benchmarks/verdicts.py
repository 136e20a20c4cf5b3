"""How often `cirl.evaluate` gives the right verdict on generated designs, and what it says of real breath.

A sound design must not be called `unsound`, and an unsound one must be.
usage: python benchmarks/verdicts.py [--seeds N] [--first SEED] [--only tuned|held-back] [--breath BOARD/data]
"""

import argparse
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from designs import DESIGNS

import cirl
from cirl.recordings import Recordings


def generated(seeds, only):
    for name, (make, truth, held_back) in DESIGNS.items():
        part = "held-back" if held_back else "tuned"
        for seed in seeds if only in (None, part) else ():
            results = cirl.evaluate(make(np.random.default_rng([seed, zlib.crc32(name.encode())])), seed=seed).results
            level = results["verdict"]["level"]
            right = (level == "unsound") == (truth == "unsound")
            grave = [
                f"{check['code']}{'?' * (check['status'] != 'raised')}"
                for check in results["checks"]
                if check["allows"] == level != "sound"
            ]
            print(
                f"{'ok   ' if right else 'WRONG'} {name} ({seed}): {level}, {results['comparisons'][0]['value']:.2f}",
                *grave,
                flush=True,
            )
            yield {"designs": part, "truth": truth, "right": right, "called sound": level == "sound"}


def breath(file):
    arrays = np.load(file)
    names = list(arrays["groups"])
    about = pd.DataFrame({"recording": names, "source": names, "duplicate": range(len(names))})
    about = about.assign(label=arrays["y"], group=names)
    channels = tuple(f"sensor {at + 1}" for at in range(arrays["X"].shape[1]))
    baseline = int(arrays["baseline"].item()) if "baseline" in arrays else None
    return Recordings(list(arrays["X"]), channels, about, about[[]], baseline, reading={"group": "subject"})


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--only", choices=["tuned", "held-back"])
    parser.add_argument("--breath", type=Path)
    options = parser.parse_args()
    for name in ("covid_breath", "lung_breath") if options.breath else ():
        print(
            name,
            evaluation := cirl.evaluate(breath(options.breath / f"{name}.npz")),
            evaluation.results["score"]["intervals"]["macro_f1"],
        )
    if options.seeds:
        table = pd.DataFrame(generated(range(options.first, options.first + options.seeds), options.only))
        print(table.groupby(["designs", "truth"]).agg(["sum", "size"]).iloc[:, [1, 0, 2]])
