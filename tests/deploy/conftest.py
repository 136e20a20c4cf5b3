import ctypes
import shutil
import subprocess

import numpy as np
import pytest

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wdouble-promotion", "-Wshadow", "-Werror"]


@pytest.fixture(scope="session")
def exposures():
    """Makes recordings of one instrument: X, the classes, and the humidity."""

    def make(count, channels=4, steps=40, classes=3, baseline=10, seed=0):
        chip, rng = np.random.default_rng(99), np.random.default_rng(seed)
        y, humidity = np.arange(count) % classes, rng.uniform(30, 70, count)
        after = np.clip(np.arange(steps) - baseline + 1, 0, None) / (steps - baseline)
        course = 1 - np.exp(-8 * after) if baseline else np.ones(steps)
        size = chip.uniform(0.05, 0.3, (classes, channels))[y] + np.outer(humidity - 50, chip.normal(0, 1e-3, channels))
        size = size + rng.normal(0, 0.015, size.shape)
        response = size[:, :, None] * course + rng.normal(0, 0.002, (count, channels, steps))
        return (chip.uniform(5e3, 2e4, (channels, 1)) * (1 + response)).round(2), y, humidity

    return make


@pytest.fixture(scope="session")
def build():
    """Compiles C with every warning an error."""
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")

    def run(*arguments, compiler="cc"):
        done = subprocess.run([compiler, *STRICT, *map(str, arguments), "-lm"], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    return run


@pytest.fixture(scope="session")
def run_c(build):
    """Calls an exported folder's `cirl_predict`, as firmware would."""

    def run(folder, raw, answers, labelled, confounder=None):
        build(
            "-O1", "-shared", "-fPIC", folder / "cirl_model.c", folder / "cirl_self_test.c", "-o", folder / "model.so"
        )
        library = ctypes.CDLL(str(folder / "model.so"))
        assert library.cirl_self_test() == 0
        fields = [("answer", "f4", (answers,)), *[("label", "i4")] * labelled, ("status", "i4")]
        fields += [("faulty", "u1", (raw.shape[1],)), ("novelty", "f4")]
        interval = [("lower", "f4", (answers,)), ("upper", "f4", (answers,)), ("confounder_used", "i4")]
        layout = np.dtype(fields + interval * (not labelled), align=True)
        results, raw = np.zeros(len(raw), layout), np.ascontiguousarray(raw, np.float32)
        for row in range(len(raw)):
            if confounder is None:
                library.cirl_predict(raw[row].ctypes, results[row:].ctypes)
            else:
                library.cirl_predict_with(raw[row].ctypes, confounder[row].ctypes, results[row:].ctypes)
        return results, library

    return run
