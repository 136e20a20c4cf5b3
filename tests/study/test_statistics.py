"""Metrics, intervals, paired tests and probes, against references or known answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference

from cirl.study import metrics
from cirl.study.checks.permutations import conditional_shuffles
from cirl.study.intervals import jackknife, share_interval
from cirl.study.paired import holm, paired_test
from cirl.study.probes import probe_score, smooth_basis
from cirl.study.splits import partition_splits


@given(st.integers(0, 999), st.integers(2, 6))
def test_metrics_agree_with_scikit_learn(seed, classes):
    rng = np.random.default_rng(seed)
    truth = np.append(np.arange(classes), rng.integers(classes, size=30))
    probabilities = rng.dirichlet(np.ones(classes), len(truth)).round(1)  # rounding makes ties
    predicted = probabilities.argmax(1)
    ours = metrics.per_class(truth, predicted, classes)
    theirs = reference.precision_recall_fscore_support(truth, predicted, average=None, zero_division=0)
    np.testing.assert_allclose([ours["precision"], ours["recall"], ours["f1"]], theirs[:3])
    assert metrics.macro_f1(truth, predicted) == pytest.approx(theirs[2].mean())
    few = truth[-4:], predicted[-4:]  # some classes are only predicted, and some absent
    assert metrics.macro_f1(*few) == pytest.approx(reference.f1_score(*few, average="macro"))
    areas = [reference.roc_auc_score(truth == at, probabilities[:, at]) for at in range(classes)]
    np.testing.assert_allclose(metrics.auc(truth, probabilities), areas)
    false, true, _ = reference.roc_curve(truth == 0, probabilities[:, 0], drop_intermediate=False)
    assert metrics.sensitivity_at(truth == 0, probabilities[:, 0], 0.75) == pytest.approx(true[false <= 0.25].max())


def test_chance_is_the_score_of_shuffled_answers():
    rng = np.random.default_rng(0)
    truth, predicted = rng.choice(3, 600, p=[0.7, 0.2, 0.1]), rng.choice(3, 600, p=[0.2, 0.5, 0.3])
    shuffled = np.mean([metrics.macro_f1(truth, rng.permutation(predicted)) for _ in range(300)])
    assert metrics.chance_f1(truth, predicted) == pytest.approx(shuffled, abs=0.003)


def test_calibration_measures_overconfidence():
    truth = (np.arange(100) < 30).astype(int)
    assert metrics.calibration(truth, np.tile([0.95, 0.05], (100, 1)))["expected_error"] == pytest.approx(0.25)


@pytest.mark.parametrize("groups", [3, 12])
def test_intervals_cover_the_truth_when_groups_differ(groups):
    rng, unit = np.random.default_rng(0), np.repeat(np.arange(groups), 50)

    def covers(units):
        right = rng.uniform(size=len(unit)) < rng.beta(7, 3, groups)[unit]
        low, high = share_interval(jackknife(lambda kept: right[kept].mean(), units), len(unit))
        return low <= 0.7 <= high

    assert np.mean([covers(unit) for _ in range(300)]) > 0.9
    assert np.mean([covers(np.arange(len(unit))) for _ in range(100)]) < 0.8  # ignoring the groups does not


def test_a_perfect_score_on_few_recordings_is_still_uncertain():
    interval = share_interval(jackknife(lambda kept: 1.0, np.arange(10)), 10)
    np.testing.assert_allclose(interval, stats.binomtest(10, 10).proportion_ci(method="wilson"))


def test_paired_tests():
    first, second = [0.80, 0.84, 0.79, 0.90, 0.82], [0.75, 0.80, 0.78, 0.81, 0.80]
    splits = partition_splits(np.arange(100) % 5)
    found, plain = paired_test(first, second, splits), stats.ttest_rel(first, second)
    assert found.p_plain == pytest.approx(plain.pvalue)
    assert found.p_corrected == pytest.approx(2 * stats.t.sf(plain.statistic * np.sqrt(0.2 / (0.2 + 0.25)), 4))
    assert paired_test(first, first, splits) == (0, 1, 1)
    np.testing.assert_allclose(holm([0.04, 0.01, 0.03]), [0.06, 0.03, 0.06])


def test_a_probe_reads_what_is_there_and_nothing_else():
    code = np.random.default_rng(0).normal(size=(400, 3))

    def r2(target):
        return probe_score(code[:300, :2], target[:300], code[300:, :2], target[300:]).r2

    assert r2(code[:, 0] - code[:, 1]) > 0.99
    assert r2(code[:, 0] * code[:, 1]) > 0.8
    assert abs(r2(code[:, 2])) < 0.1


def test_conditional_shuffles_keep_the_tie_to_the_label_and_break_others():
    rng = np.random.default_rng(0)
    y, own = rng.uniform(-2, 2, 200), rng.normal(0, 0.4, 200)
    confounder = y**2 + own
    orders = conditional_shuffles(confounder[:, None], smooth_basis(y), False, rng)
    assert (np.sort(orders) == np.arange(200)).all()
    with_label = np.corrcoef(y**2, confounder[orders])[0, 1:]
    with_own = np.corrcoef(own, confounder[orders] - y**2)[0, 1:]
    assert with_label.mean() == pytest.approx(np.corrcoef(y**2, confounder)[0, 1], abs=0.02)
    assert abs(with_own.mean()) < 0.25
