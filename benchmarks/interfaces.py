"""Every command, cold and warm, and every library call, with peak memory, on fresh data of several sizes.

usage: python benchmarks/interfaces.py [SIZE ...]    (a size is RECORDINGSxCHANNELSxSTEPS)

Cold is a first run with an empty cache of compiled programs. Library calls are timed after one to warm up.
"""

import os
import subprocess
import sys
import time
import tracemalloc
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from tasks import heading, row

import cirl

SIZES = ["30x4x8", "400x32x170", "4000x32x170"]
COMMANDS = {
    "inspect": "inspect data",
    "train": "train data --group day --out nose.cirl",
    "predict": "predict nose.cirl data --out answers.csv",
    "adapt": "adapt nose.cirl few --out adapted.cirl",
    "score": "score nose.cirl data --out scored",
    "watch": "watch nose.cirl few/odour0/0.csv",
    "export": "export nose.cirl --onnx nose.onnx --c c",
    "export --arduino": "export nose.cirl --arduino Nose",
    "record, replayed": "record stream.csv --labels a,b,c --takes 3 --length {steps} --no-prompt --out takes{run}",
    "evaluate": "evaluate data --group day --out report",
    "tune, 4 trials": "tune data --group day --trials 4 --out search{run}",
    "train, paper preset, 5 epochs": "train data --preset paper --max-epochs 5 --out paper.cirl",
}
WITHOUT_DATA = {
    "--help": "--help",
    "simulate": "simulate acetone --out simulated{run}",
    "demo": "demo --out demo{run}",
}


def write_recordings(folder, count, channels, steps):
    rng = np.random.default_rng(count + channels + steps)
    odours, water = rng.normal(size=(3, channels)), rng.uniform(1, 3, channels)
    course = np.sin(np.linspace(0, 3, steps))[:, None]
    for index in range(count):
        wet, label = rng.normal(), index % 3
        values = 100 + course * (odours[label] + wet * water) + rng.normal(0, 0.3, (steps, channels))
        table = pd.DataFrame(values, columns=[f"s{number + 1}" for number in range(channels)])
        table = table.assign(
            humidity=50 + 5 * wet * course[:, 0] + rng.normal(0, 0.1, steps), day=f"d{index // 3 % 10}"
        )
        for part in ("data", "few")[: 1 + (index < 9)]:
            (folder / part / f"odour{label}").mkdir(parents=True, exist_ok=True)
            table.round(3).to_csv(folder / part / f"odour{label}" / f"{index}.csv", index=False)
    stream = 100 + rng.normal(0, 0.3, (40 * steps, channels + 1)) - np.r_[np.zeros(channels), 50]
    pd.DataFrame(stream, columns=table.columns[:-1]).round(3).to_csv(folder / "stream.csv", index_label="time")


def time_command(command, folder, size=""):
    """Cold and warm seconds, and the largest process's peak memory."""
    seconds, peak = [], 0
    with TemporaryDirectory() as cache:
        for run in range(2):
            arguments = [
                Path(sys.executable).with_name("cirl"),
                *command.format(run=run, steps=size.split("x")[-1]).split(),
            ]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            start = time.perf_counter()
            process = subprocess.Popen(arguments, cwd=folder, env=os.environ | {"XDG_CACHE_HOME": cache}, **quiet)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            if process.returncode:
                sys.exit(f"cirl {command} failed")
            seconds.append(time.perf_counter() - start)
            peak = max(peak, usage.ru_maxrss)
    return f"{seconds[0]:.1f} / {seconds[1]:.1f} s, {peak / 1024:.0f} MB"


def time_calls(folder):
    data, model = cirl.read(folder / "data", group="day"), cirl.load(folder / "nose.cirl")
    calls = {
        "read": lambda: cirl.read(folder / "data"),
        "fit": lambda: cirl.CIRLClassifier(random_state=0).fit(data.X, data.y, data.confounder, data.groups),
        "predict": lambda: model.predict(data.X),
        "assess": lambda: model.assess(data.X, data.confounder),
        "adapt": lambda: model.adapt(data.X[:: len(data) // 9], data.y[:: len(data) // 9]),
        "save and load": lambda: (model.save(folder / "again.cirl"), cirl.load(folder / "again.cirl")),
    }
    for name, call in calls.items():
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        start = time.perf_counter()
        call()
        yield name, f"{1000 * (time.perf_counter() - start):,.0f} ms, {peak / 2**20:.0f} MB"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sizes = sys.argv[1:] or SIZES
    with TemporaryDirectory() as scratch:
        # Commands first: on Linux a child's peak memory starts from its parent's, which the library calls raise.
        heading("command", "cold / warm, peak")
        for name, command in WITHOUT_DATA.items():
            row(name, time_command(command, scratch))
        for size in sizes:
            write_recordings(Path(scratch, size), *map(int, size.split("x")))
        heading("command: cold / warm, peak", *sizes)
        for name, command in COMMANDS.items():
            row(name, *(time_command(command, Path(scratch, size), size) for size in sizes))
        calls = [dict(time_calls(Path(scratch, size))) for size in sizes]
        heading("library call: time, peak allocation", *sizes)
        for name in calls[0]:
            row(name, *(each[name] for each in calls))
