import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cirl.recordings import read
from cirl.recordings.segmentation.ambient import ambient_steps


def exposures(lead, seed=0, rise=8, noise=0.01, drift=0.0, count=12):
    rng, steps = np.random.default_rng(seed), np.arange(lead + 90)
    response = 1 - np.exp(-(steps - lead + 1).clip(0) / rise)
    sizes = rng.uniform(0.5, 2, (count, 4, 1)) * [[1], [-1], [1], [0]]
    return list(10 + sizes * response + drift * steps / len(steps) + rng.normal(0, noise, (count, 4, len(steps))))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(8, 300), st.integers(0, 99), st.floats(0.5, 15), st.floats(0, 0.03), st.floats(0, 0.05))
def test_a_flat_lead_in_is_found(lead, seed, rise, noise, drift):
    assert 0.9 * lead - 2 <= ambient_steps(exposures(lead, seed, rise, noise, drift)) <= lead + 1


def test_a_lead_in_may_be_short_or_drift_a_little():
    assert ambient_steps(exposures(4)) == 4
    settling = 0.15 * np.linspace(-1, 1, 12)[:, None, None] * (np.arange(120) / 30).clip(max=1)
    assert 28 <= ambient_steps(list(exposures(30) + settling)) <= 31


def test_blanks_have_no_say():
    blanks = list(np.random.default_rng(0).normal(10, 0.01, (6, 4, 110)))
    assert ambient_steps(exposures(20) + blanks) == 20


@pytest.mark.parametrize("seed", range(5))
def test_drift_noise_and_an_instant_response_have_no_lead_in(seed):
    noise = np.random.default_rng(seed).normal(size=(6, 3, 100))
    for traces in (noise, noise.cumsum(axis=2), np.arange(100.0) ** 2 + noise, exposures(1, seed)):
        assert ambient_steps(list(traces)) is None


def test_it_is_used_by_default_and_never_for_a_model_that_had_none(write, tmp_path, codes):
    for row, x in enumerate(exposures(20)):
        write(f"{row % 2}/{row}.csv", pd.DataFrame(x.T, columns=["S1", "S2", "S3", "S4"]))
    found, without = read(tmp_path), read(tmp_path, baseline=0)
    assert (found.baseline, "ambient-found" in codes(found), without.baseline) == (20, True, None)
    assert read(tmp_path, **found.reading, predicting=True).baseline == 20
    saved = {name: value for name, value in without.reading.items() if name != "baseline"}
    assert read(tmp_path, **saved, predicting=True, labelled=True).baseline is None
