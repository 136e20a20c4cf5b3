import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cirl.recordings import read
from cirl.recordings.notes import Notes
from cirl.recordings.quality.duplicates import find_duplicates

COPIES = {
    "two decimals": lambda x: np.char.mod("%.2f", x).astype(float),
    "no last row": lambda x: x[:, :-1],
    "no first rows": lambda x: x[:, 2:],
    "both": lambda x: x[:, :-1].round(2),
    "float32": lambda x: x.astype(np.float32).astype(float),
}


def duplicates(X):
    return find_duplicates(X, pd.DataFrame({"recording": range(len(X))}), Notes()).tolist()


def responses(seed, noise, count=60, steps=40):
    """Repeats of one response, which differ in nothing but their noise."""
    curve = np.arange(1, 5)[:, None] * (1 + (np.arange(steps) > 9) * np.sqrt(np.arange(steps)))
    return list(curve + np.random.default_rng(seed).normal(0, noise, (count, 4, steps)))


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([0.01, 0.1, 5]), st.sampled_from(list(COPIES)), st.sampled_from([3, 9]))
def test_near_copies_are_found_and_nothing_else(seed, noise, change, decimals):
    X = [x.round(decimals) for x in responses(seed, noise)]
    assert duplicates([*X, *map(COPIES[change], X[:20])]) == [*range(60), *range(20)]


def test_quiet_sensors_that_agree_by_chance_are_not_copies():
    rng = np.random.default_rng(0)
    X = [300.0 + (rng.random((3, 30 + row)) < 0.03) for row in range(200)]
    assert duplicates(X) == list(range(200))


def test_rounded_copies_of_single_rows():
    X = list(np.random.default_rng(0).normal(size=(300, 8, 1)))
    assert duplicates([*X, *(x.round(2) for x in X[:9])]) == [*range(300), *range(9)]


@pytest.mark.parametrize("rows", [80, 79])
def test_a_copy_in_another_dialect_is_reported(rows, write, tmp_path, log, codes):
    for seed in range(3):
        write(f"a/{seed}.csv", log(80, seed))
        write(f"b/{seed}.csv", log(80, seed + 3))
    write("b/copy.csv", log(80, 0)[:rows].round(1).to_csv(sep=";", decimal=",", index=False))
    recordings = read(tmp_path)
    assert list(recordings.about["duplicate"]) == [*range(6), 0]
    assert codes(recordings) == {"duplicate", "duplicate-labels"}
