import numpy as np
import pandas as pd
import pytest

from cirl.recordings import read, read_text


def noise(seed, step, seconds=200, start=0):
    times = start + np.arange(0, seconds, step)
    return pd.DataFrame({"time (s)": times, "S1": np.random.default_rng(seed).normal(100, 1, len(times))})


def roughness(recordings, label):
    return np.mean([np.diff(x).std() for x in recordings[recordings.y == label].X])


@pytest.mark.parametrize("step", [2, 1.5, 1.03, 1.01, 0.7])
def test_the_logging_rate_leaves_no_trace(step, write, tmp_path):
    for seed in range(24):
        write(f"{'ab'[seed < 4]}/{seed}.csv", noise(seed, step if seed < 4 else 1))
    recordings = read(tmp_path)
    assert roughness(recordings, "a") == pytest.approx(roughness(recordings, "b"), rel=0.06)
    assert np.ptp([x.shape[1] for x in recordings.X]) <= 1
    new = read(tmp_path, **recordings.reading, predicting=True)
    np.testing.assert_array_equal(np.hstack(new.X), np.hstack(recordings.X))


def test_nor_does_a_rate_that_changes_with_the_label_within_a_log(codes):
    text = pd.concat([noise(0, 1, 900).assign(label="a"), noise(1, 2, 900, 900).assign(label="b")]).to_csv(index=False)
    recordings = read_text(text, window="60s")
    assert roughness(recordings, "a") == pytest.approx(roughness(recordings, "b"), rel=0.1)
    assert "rate-tells-label" in codes(read_text(text, window="60s", step="1s"))
