"""`cirl_push` gives the answers of `cirl watch`, on the same rows."""

import ctypes

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cirl import export_c
from cirl.deploy.live import Watcher
from cirl.recordings import read_text
from cirl.workflow import train

CHANNELS = ["MQ2", "MQ3", "MQ7", "MQ135"]
RUN = """#include "cirl_model.h"
int run(const float *rows, const unsigned char *begins, int count, float *out) {
    static cirl_stream stream;
    int answers = 0;
    cirl_reset(&stream);
    for (int row = 0; row < count; row++) {
        cirl_result result;
#if CIRL_BASELINE_STEPS
        if (begins[row]) cirl_expose(&stream);
#endif
        (void)begins;
        if (cirl_push(&stream, &rows[row * CIRL_CHANNELS], &result)) {
            float *const place = &out[answers++ * (2 + CIRL_ANSWERS)];
            place[0] = (float)row, place[1] = (float)result.label;
            for (int i = 0; i < CIRL_ANSWERS; i++) place[2 + i] = result.answer[i];
        }
    }
    return answers;
}
"""


def text(values, **more):
    return pd.DataFrame(dict(zip(CHANNELS, values, strict=True)) | more).to_csv(index=False)


@pytest.fixture(scope="module")
def compare(build, tmp_path_factory):
    """Makes, for a model, a function that holds C to `watch` on a stream, and returns the answers."""

    def make(model):
        export_c(model, folder := tmp_path_factory.mktemp("c"))
        (folder / "main.c").write_text(RUN)
        build("-O1", "-shared", "-fPIC", *folder.glob("*.c"), "-o", folder / "nose.so")
        run = ctypes.CDLL(str(folder / "nose.so")).run

        def both(values, batch=1000, sample=None, unread=0):
            rows, out = np.ascontiguousarray(values.T, np.float32), np.zeros((values.shape[1], 5), np.float32)
            begins = np.zeros(len(rows), bool) if sample is None else sample & ~np.roll(sample, 1)
            found = out[: run(rows.ctypes, begins.ctypes, len(rows), out.ctypes)]
            lines = text(values, **{} if sample is None else {"phase": np.where(sample, "sample", "ambient")}).split()
            watcher = Watcher(model, tell=str)
            answers = [each for at in range(0, len(lines), batch) for each in watcher.feed(lines[at : at + batch])]
            assert found[:, 0].tolist() == [each["line"] - 2 - unread for each in answers]
            assert [[*model.classes_, "unknown"][int(at)] for at in found[:, 1]] == [
                each["prediction"] for each in answers
            ]
            expected = [[each[f"p_{name}"] for name in model.classes_] for each in answers]
            np.testing.assert_allclose(found[:, 2:], np.reshape(expected, (-1, 3)), atol=2e-4)
            return [each["prediction"] for each in answers]

        return both

    return make


@pytest.fixture(scope="module")
def exposed(exposures, compare):
    X, y, _ = exposures(60)
    phases = np.tile(["ambient"] * 10 + ["sample"] * 30, 60)
    return compare(train(read_text(text(np.hstack(X), phase=phases, label=np.repeat(np.array(list("abc"))[y], 40)))))


def stream(exposures, waits, seed):
    """Each exposure after a wait, and before a plateau and a recovery. Also which rows are sample."""
    (X, y, _), rng, parts = exposures(len(waits), seed=seed), np.random.default_rng(seed), []
    for values, wait in zip(X, waits, strict=True):
        ambient, peak = values[:, :10].mean(axis=1)[:, None], values[:, -3:].mean(axis=1)[:, None]
        after = ambient + (peak - ambient) * np.exp(-np.arange(-rng.integers(40), 60).clip(0) / 8)
        parts += [ambient * rng.normal(1, 0.002, (4, wait)), values[:, :10], values[:, 10:]]
        parts.append(after * rng.normal(1, 0.002, after.shape))
    sample = np.repeat([False, False, True, False] * len(waits), [part.shape[1] for part in parts])
    return np.hstack(parts).round(2), sample, list(np.array(list("abc"))[y])


@settings(max_examples=10)
@given(st.lists(st.integers(0, 200), min_size=1, max_size=4), st.integers(1, 99), st.sampled_from([31, 1000]))
def test_exposures_in_the_signal(exposed, exposures, waits, seed, batch):
    values, _, labels = stream(exposures, waits, seed)
    found = exposed(values, batch)
    assert len(found) == len(labels)
    assert all(each in (label, "unknown") for each, label in zip(found, labels, strict=True))


def test_gaps_and_a_dead_sensor(exposed, exposures):
    values, sample, labels = stream(exposures, [50, 50, 50], 1)
    first, _, third = np.flatnonzero(sample & ~np.roll(sample, 1))
    values[0, first + 12 : first + 16], values[2, first + 20], values[1, third - 60 :] = np.nan, np.nan, np.nan
    assert exposed(values) == [*labels[:2], "unknown"]


def test_a_board_that_knows_the_phase(exposed, exposures):
    values, sample, labels = stream(exposures, [0, 100, 7], 2)
    assert exposed(values, sample=sample) == labels


@pytest.mark.parametrize("drift", ["none", "steady", "warm-up"])
def test_clean_air_gets_no_answer(exposed, exposures, drift):
    time, level = np.arange(3000), exposures(1)[0][0, :, :1]
    course = {"none": 0 * time, "steady": time / 3000, "warm-up": np.exp(-time / 40)}[drift]
    assert exposed(level * (np.random.default_rng(0).normal(1, 0.002, (4, 3000)) + course)) == []


@pytest.mark.parametrize("length", [None, 6])
def test_windows(exposures, compare, length):
    X, y, _ = exposures(33, steps=24, baseline=0)
    labelled = text(np.hstack(X[3:]), label=np.repeat(np.array(list("abc"))[y[3:]], 24))
    model = train(read_text(labelled, window=8, length=length))
    assert len(compare(model)(np.hstack(X[:3]), unread=8 - model.pipeline_.steps)) == 9
