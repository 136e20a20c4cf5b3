"""Time `cirl.read` beside a plain loop of `pandas.read_csv`.

    python benchmarks/reading.py FOLDER [--bosch-mb 300]

FOLDER holds the public `drinks` and `smellnet` sets. Each is also read as ten copies, to show how time and memory
grow. Many small files, and a Bosch file of the size at which the board starts a new one, are made up and read.
"""

import argparse
import json
import resource
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from cirl.recordings import read

SETTINGS = {"drinks": {"path": "{label}.*.csv"}, "smellnet": {}}
BOSCH_KEYS = (
    "sensor_index sensor_id timestamp_since_poweron real_time_clock temperature pressure relative_humidity "
    "resistance_gassensor heater_profile_step_index scanning_enabled label_tag error_code"
)


def pandas_loop(folder):
    return [pd.read_csv(file) for file in sorted(folder.rglob("*.csv"))]


def timed(job, *arguments, **settings):
    """Wall and processor seconds."""
    before = time.perf_counter(), time.process_time()
    job(*arguments, **settings)
    return time.perf_counter() - before[0], time.process_time() - before[1]


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measured(path, settings):
    before, start = peak_megabytes(), time.perf_counter()
    count = len(read(path, **settings))
    return count, time.perf_counter() - start, peak_megabytes() - before


def in_fresh_process(name, path, settings):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        count, seconds, megabytes = pool.submit(measured, path, settings).result()
    return f"| {name} | {count:,} | {seconds:.2f} | {megabytes:,.0f} |"


def write_bosch(file, megabytes):
    columns = json.dumps([{"key": key} for key in BOSCH_KEYS.split()])
    rng, row = np.random.default_rng(0), 0
    with file.open("w") as out:
        out.write(f'{{"rawDataBody": {{"dataColumns": {columns}, "dataBlock": [\n')
        while out.tell() < megabytes * 1e6:
            for noise in rng.random(8000):
                clock = f"{row % 8},48000443{row % 8},{row * 130},{1725185338 + row * 130 // 1000}"
                readings = f"{30 + noise:.6f},{1013 + noise:.6f},{40 + noise:.6f},{1e6 * noise:.6f}"
                out.write(f"\t\t[{clock},{readings},{row // 8 % 10},1,{1001 + row // 80000 % 4},0],\n")
                row += 1
        out.write("\t\t[0,0,0,0,0,0,0,0,0,1,0,1]\n]}}\n")


def write_small_files(folder, count):
    rng, line = np.random.default_rng(0), "%d" + ",%.2f" * 8 + "\n"
    for number in range(count):
        sensors = rng.uniform(100, 900, 6) + rng.normal(0, 2, (32, 6)).cumsum(axis=0)
        rows = np.column_stack([np.arange(32), sensors, rng.normal(45, 1, (32, 2))])
        (folder / str(number % 8)).mkdir(parents=True, exist_ok=True)
        header = "time,MQ2,MQ3,MQ4,MQ5,MQ7,MQ135,humidity,temp\n"
        (folder / str(number % 8) / f"{number}.csv").write_text(header + line * 32 % tuple(rows.ravel()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--bosch-mb", type=float, default=300)
    options = parser.parse_args()
    growth = []
    with tempfile.TemporaryDirectory() as scratch:
        # First, while this process is small: a child's peak memory starts from its parent's.
        for name, settings in SETTINGS.items():
            for copy in range(10):
                shutil.copytree(options.folder / name, Path(scratch, name, str(copy)))
            growth.append(in_fresh_process(name, options.folder / name, settings))
            growth.append(in_fresh_process(f"{name} × 10", Path(scratch, name), settings))
        for count in (4_000, 40_000):
            write_small_files(small := Path(scratch, str(count)), count)
            growth.append(in_fresh_process("simulated files of 32 rows", small, {}))
        write_bosch(bosch := Path(scratch, "large.bmerawdata"), options.bosch_mb)
        growth.append(in_fresh_process(f"simulated Bosch file, {options.bosch_mb:g} MB", bosch, {}))

    print("| data | pandas loop, s | cirl.read, s | times as fast | in processor time |\n|---|---|---|---|---|")
    for name, settings in SETTINGS.items():
        folder = options.folder / name
        rounds = [(*timed(pandas_loop, folder), *timed(read, folder, **settings)) for _ in range(8)][1:]
        theirs, their_work, ours, our_work = map(median, zip(*rounds, strict=True))
        print(f"| {name} | {theirs:.3f} | {ours:.3f} | {theirs / ours:.1f} | {their_work / our_work:.1f} |")
    print(
        "\n| data | recordings | first read, s | peak memory above the imports, MB |\n|---|---|---|---|",
        *growth,
        sep="\n",
    )


if __name__ == "__main__":
    main()
