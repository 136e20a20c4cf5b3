"""A quantity's figures of merit, against values that are known."""

from dataclasses import replace

import numpy as np
import pytest

import cirl
from cirl.study.dataset import Dataset
from cirl.study.fits.plan import default_scheme
from cirl.study.results.calibration import detection_limits


@pytest.mark.parametrize("cut_at_zero", [False, True])
def test_the_limits_are_the_blanks_noise_over_the_slope(cut_at_zero):
    truth = np.repeat([0.0, 50, 100], 2000)
    answer = 0.8 * truth + np.random.default_rng(0).normal(0, 2, len(truth))
    limits = detection_limits(truth, np.maximum(answer, 0) if cut_at_zero else answer)
    assert limits["limit_of_detection"] == pytest.approx(3.3 * 2 / 0.8, rel=0.06)
    assert limits["limit_of_quantification"] == pytest.approx(10 * 2 / 0.8, rel=0.06)


@pytest.mark.parametrize(("low", "high", "kind"), [(1, 100, "low values"), (20, 100, None), (-40, 40, None)])
def test_the_limits_need_blanks_or_low_values(low, high, kind):
    truth = np.linspace(low, high, 200)
    limits = detection_limits(truth, truth + np.random.default_rng(0).normal(size=200))
    assert (limits["limits_from"] or {}).get("kind") == kind
    assert np.isnan(limits["limit_of_detection"]) == (kind is None)


def test_only_a_quantity_in_a_dated_log_is_tested_forward(make):
    def scheme(recordings, regression=True):
        return default_scheme(Dataset.of(recordings, regression=regression), 5)

    log = replace(make(regression=True, groups=6, logs=True), dated=True)
    assert scheme(log) == "forward"
    assert scheme(replace(log, dated=False)) == "folds"
    assert scheme(replace(make(regression=True), dated=True)) == "folds"
    assert scheme(replace(make(groups=6, logs=True), dated=True), regression=False) == "folds"
    side_by_side = log.about.assign(start=log.about.groupby("source").cumcount() * 60.0 + np.arange(120) // 20)
    assert scheme(replace(log, about=side_by_side)) == "folds"


def test_each_gas_gets_the_figures_of_its_own_predictions(gas_log, tmp_path):
    recordings = cirl.read(gas_log(tmp_path / "log.csv"), label=["CO", "NO2"], window=1)
    evaluation = cirl.evaluate(recordings, folds=2, jobs=1)
    table, quantities = evaluation.predictions, evaluation.results["quantities"]
    assert [merits["name"] for merits in quantities] == ["CO", "NO2"]
    for merits, suffix in zip(quantities, ("", "_NO2"), strict=True):
        truth, answer, lower, upper = (table[name + suffix] for name in ("label", "prediction", "lower", "upper"))
        error = answer - truth
        expected = error.mean(), np.polyfit(truth, answer, 1)[0], error.abs().mean(), np.sqrt(np.mean(error**2))
        assert [merits[key] for key in ("bias", "slope", "mae", "rmse")] == pytest.approx(expected, rel=1e-3, abs=1e-4)
        held = truth.between(lower, upper)[table["status"] == "ok"].mean()
        assert merits["coverage"]["observed"] == pytest.approx(held, abs=1e-3)
        assert merits["r2"] > 0.95
    assert quantities[0]["rmse"] < 0.5 * quantities[0]["meter"]["rmse_without"]

    page = cirl.write_report(evaluation, tmp_path / "report").read_text()
    for title in ("Bland-Altman plot", "Residuals against time", "Residuals against humidity"):
        assert f"{title}, quantity 2: NO2" in page
