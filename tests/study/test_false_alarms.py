"""Every check stays quiet on clean data. `SEEDS=40 pytest -s tests/study/test_false_alarms.py` prints the rates."""

import os
from collections import Counter

import pytest
from scipy.stats import binom

from cirl.study.checks import CHECKS

SEEDS = int(os.environ.get("SEEDS", "4"))
CLEAN = {
    "no groups": {"classes": 3},
    "2 groups": {"groups": 2},
    "4 groups": {"groups": 4},
    "10 groups": {"groups": 10, "classes": 3},
    "20 groups of one class": {"groups": 20, "pure": True},
    "6 drifting logs": {"groups": 6, "logs": True},
    "a quantity": {"regression": True},
    "a quantity in 6 groups": {"regression": True, "groups": 6},
}


@pytest.mark.parametrize("name", CLEAN)
def test_clean_data_raises_next_to_nothing(name, make, stand_in, check):
    regression = CLEAN[name].get("regression", False)
    # There is no other column here, and the logs all hold their classes in one order.
    codes = [code for code in CHECKS if code not in ("covariate-predicts-label", "label-tied-to-time")]
    counts = Counter()
    for seed in range(SEEDS):
        checks = check(make(seed, wet_sensor=3, **CLEAN[name]), stand_in(regression), codes, seed)
        counts.update((code, found["status"]) for code, found in checks.items())
    print(f"\n{name}:", {code: f"{counts[code, 'raised']} raised, {counts[code, 'not run']} not run" for code in codes})
    assert sum(counts[code, "raised"] for code in codes) <= binom.ppf(0.99, SEEDS * len(codes), 0.01)
    assert sum(counts[code, "passed"] for code in codes) >= 0.6 * SEEDS * len(codes)


@pytest.mark.parametrize("name", CLEAN)
def test_noise_is_seldom_taken_for_signal(name, make, stand_in, check):
    regression, seeds = CLEAN[name].get("regression", False), 4 * SEEDS
    checks = [
        check(make(seed, signal=0, **CLEAN[name]), stand_in(regression), ["no-signal"], seed) for seed in range(seeds)
    ]
    fooled = sum(found["no-signal"]["status"] == "passed" for found in checks)
    print(f"\n{name}: noise passed for signal in {fooled} of {seeds}")
    assert fooled <= binom.ppf(0.99, seeds, 0.025)
