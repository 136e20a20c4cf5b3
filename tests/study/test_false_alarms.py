"""Every check stays quiet on clean data. `SEEDS=100 pytest -s tests/study/test_false_alarms.py` prints the rates."""

import os
from collections import Counter

import pytest
from scipy.stats import binom

from cirl.study.checks import CHECKS, run_check
from cirl.study.checks.check import Evidence
from cirl.study.design import Design
from cirl.study.fitting import Bench, run_task
from cirl.study.plan import plan

SEEDS = int(os.environ.get("SEEDS", "5"))
CLEAN = {
    "no groups": {"classes": 3},
    "4 groups": {"groups": 4},
    "10 groups": {"groups": 10, "classes": 3},
    "20 groups of one class": {"groups": 20, "pure": True},
    "6 drifting logs": {"groups": 6, "logs": True},
    "a quantity": {"regression": True},
    "a quantity in 6 groups": {"regression": True, "groups": 6},
}


def statuses(recordings, estimator, regression, seed, codes):
    """The checks alone: comparators and pictures would only slow this down."""
    design = Design.of(recordings, regression=regression)
    tasks = [task._replace(explain=0) for task in plan(design, ["model"], "folds", 3, 1, seed)]
    if codes == ["no-signal"]:
        tasks = [task for task in tasks if (task.model, task.trial) == ("model", "held-out")]
    tasks = [task for task in tasks if task.model == "model" or task.trial != "held-out"]
    bench = Bench(design, {"model": estimator}, seed)
    evidence = Evidence(design, tasks, [run_task(bench, task) for task in tasks])
    return [(code, run_check(evidence, code)["status"]) for code in codes]


@pytest.mark.parametrize("name", CLEAN)
def test_clean_data_raises_next_to_nothing(name, make, stand_in):
    regression = CLEAN[name].get("regression", False)
    codes = [code for code in CHECKS if not (code == "label-tied-to-group" and CLEAN[name].get("pure"))]
    counts = Counter()
    for seed in range(SEEDS):
        counts.update(statuses(make(seed, wet_sensor=3, **CLEAN[name]), stand_in(regression), regression, seed, codes))
    print(f"\n{name}:", {code: f"{counts[code, 'raised']} raised, {counts[code, 'not run']} not run" for code in codes})
    assert sum(counts[code, "raised"] for code in codes) <= binom.ppf(0.99, SEEDS * len(codes), 0.01)
    assert sum(counts[code, "passed"] for code in codes) >= 0.6 * SEEDS * len(codes)


@pytest.mark.parametrize("name", CLEAN)
def test_noise_is_seldom_taken_for_signal(name, make, stand_in):
    regression, seeds = CLEAN[name].get("regression", False), 4 * SEEDS
    counts = Counter()
    for seed in range(seeds):
        noise = make(seed, signal=0, **CLEAN[name])
        counts.update(statuses(noise, stand_in(regression), regression, seed, ["no-signal"]))
    print(f"\n{name}: noise passed for signal in {counts['no-signal', 'passed']} of {seeds}")
    assert counts["no-signal", "passed"] <= binom.ppf(0.99, seeds, 0.025)
