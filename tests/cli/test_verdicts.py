"""Studies whose truth is known, from their files to the verdict, under default settings."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from cirl.cli import main

SENSORS = ["mq2", "mq3", "mq7", "mq135"]
ODOUR, SMOKE = np.array([[1, -1, 0.5, 0], [0, 1, 1, -1]])


@pytest.fixture(autouse=True)
def no_drawing(monkeypatch):
    for slow in ("tight_layout", "savefig"):
        monkeypatch.setattr(Figure, slow, lambda *arguments, **options: None)


def breath(rng, effect, rate=1.0, noise=0.05):
    """Ten seconds of ambient air, then twenty of breath."""
    time = np.arange(0, 30, 1 / rate)
    rise, wetness = np.clip(1 - np.exp(-(time - 10) / 4), 0, 1)[:, None], rng.normal()
    values = 200 + rng.normal(size=4) + rise * (30 + effect + wetness + rng.normal(0, 0.5, 4))
    table = pd.DataFrame(values + rng.normal(0, noise, values.shape), pd.Index(time, name="time_s"), SENSORS)
    return table.assign(humidity=40 + rise[:, 0] * (25 + 4 * wetness) + rng.normal(0, 0.1, len(time)))


def clinic(folder, *, people=100, each=2, odour=0.0, smoke=0.0, personal=0.5, columns=("subject",)):
    rng, rows = np.random.default_rng(0), []
    (folder / "data").mkdir()
    for person in range(people):
        ill = person % 2
        smokes = ill != (person % 10 < 2)
        effect = odour * ill * ODOUR + smoke * smokes * SMOKE + rng.normal(0, personal, 4)
        for take in range(each):
            breath(rng, effect).to_csv(folder / f"data/{person}-{take}.csv")
            known = {"subject": f"P{person}", "smoking": ["no", "yes"][smokes], "stage": ill * (1 + person % 3)}
            known |= {"site": "AB"[ill], "day": f"d{person // 10}"}
            rows.append(
                {"file": f"{person}-{take}.csv", "label": ["well", "ill"][ill]}
                | {name: known[name] for name in columns}
            )
    pd.DataFrame(rows).to_csv(folder / "manifest.csv", index=False)
    return [folder / "data", "--manifest", folder / "manifest.csv", "--baseline", 10]


def evaluate(folder, *arguments):
    assert main(["evaluate", *map(str, arguments), "--folds", "3", "--out", str(folder / "out")]) == 0
    results = json.loads((folder / "out/results.json").read_text())
    return results, results["verdict"]["level"], {finding["code"]: finding for finding in results["findings"]}


def test_people_with_one_diagnosis_each_and_a_real_signal_are_sound(tmp_path):
    options = ["--group", "subject", "--prevalence", 0.05, "--positive", "ill", "--threshold", "sensitivity=0.95"]
    results, level, _ = evaluate(tmp_path, *clinic(tmp_path, odour=1.5), *options)
    assert level == "sound"
    people, row = pd.read_csv(tmp_path / "out/tables/subjects.csv"), results["diagnostic"]["by"]["subject"]
    assert len(people) == 100
    assert row["sensitivity"] == (people.query("label == 'ill'")["prediction"] == "ill").mean()
    caught, false = 0.05 * row["sensitivity"], 0.95 * (1 - row["specificity"])
    assert row["ppv"] == pytest.approx(caught / (caught + false), abs=1e-5)

    table = pd.read_csv(tmp_path / "out/predictions.csv")
    thresholds = np.array(results["diagnostic"]["thresholds"])[table["fold"] - 1]
    assert ((table["p_ill"] >= thresholds) == (table["prediction"] == "ill")).all()
    assert results["diagnostic"]["by"]["recording"]["sensitivity"] >= 0.88
    assert (tmp_path / "out/report.html").read_text().count("<tr") < 25


def test_a_subject_column_that_no_option_names_is_the_group(tmp_path):
    results, level, found = evaluate(tmp_path, *clinic(tmp_path, people=30, each=4, personal=4))
    assert results["split"]["units"] == 30
    assert results["score"]["macro_f1"] < 0.65
    assert (level, "no-signal" in found) == ("unsound", True)


@pytest.mark.parametrize(("odour", "verdict"), [(0, "unsound"), (2, "caution")])
def test_a_habit_that_goes_with_the_diagnosis_is_found(odour, verdict, tmp_path):
    data = clinic(tmp_path, each=1, odour=odour, smoke=2, columns=("subject", "smoking", "stage"))
    results, level, found = evaluate(tmp_path, *data, "--group", "subject")
    assert level == verdict
    figures = found["covariate-predicts-label"]["figures"]
    assert (figures["tied"], figures["restating"]) == (["smoking"], ["stage"])
    assert next(row["count"] for row in results["covariates"] if row["level"] == "yes") == {"ill": 40, "well": 10}
    within = [row["value"] - row["chance"] for row in results["strata"] if row["column"] == "smoking"]
    assert min(within) > 0.2 if odour else max(within) < 0.2


def test_a_site_for_each_diagnosis_is_no_restatement_of_it(tmp_path):
    _, level, found = evaluate(tmp_path, *clinic(tmp_path, people=30, odour=2, columns=("subject", "site")))
    assert level == "unsound"
    assert "single site" in found["label-tied-to-group"]["message"]


def test_a_named_confounder_joins_the_measured_one_and_groups_repeat(tmp_path):
    data = clinic(tmp_path, people=40, odour=2, columns=("subject", "smoking", "day"))
    results, *_ = evaluate(tmp_path, *data, "--confounder", "smoking", "--group", "subject", "--group", "day")
    assert results["data"]["confounders"] == ["humidity", "smoking"]
    table = pd.read_csv(tmp_path / "out/predictions.csv")
    assert (table.groupby(table["group"].str[1:].astype(int) // 10)["fold"].nunique() == 1).all()


@pytest.mark.parametrize("options", [[], ["--regression"]])
def test_one_log_of_pure_drift_is_unsound(options, tmp_path):
    rng, time = np.random.default_rng(0), np.arange(900)
    log = pd.DataFrame(
        100 + np.outer(time / 100, ODOUR) + rng.normal(0, 0.3, (900, 4)), pd.Index(time, name="time_s"), SENSORS
    )
    log.assign(label=time // 50 * 2.5 if options else np.repeat(list("abc"), 300)).to_csv(tmp_path / "log.csv")
    _, level, found = evaluate(tmp_path, tmp_path / "log.csv", "--window", 10, *options)
    assert (level, found["label-tied-to-time"]["allows"]) == ("unsound", "unsound")


def test_the_rate_cannot_give_the_label_away(tmp_path):
    rng = np.random.default_rng(0)
    for label, rate in (("a", 2), ("b", 1)):
        (tmp_path / "data" / label).mkdir(parents=True)
        for take in range(30):
            breath(rng, 0, rate, noise=1).to_csv(tmp_path / f"data/{label}/{take}.csv")
    results, level, _ = evaluate(tmp_path, tmp_path / "data")
    assert level == "unsound"
    assert max(row["value"] for row in results["comparisons"]) < 0.7


def test_length_cannot_give_the_label_away(tmp_path):
    rng = np.random.default_rng(0)
    for label, rows in (("a", 30), ("b", 18)):
        (tmp_path / "data" / label).mkdir(parents=True)
        for take in range(20):
            breath(rng, 0)[:rows].to_csv(tmp_path / f"data/{label}/{take}.csv")
    results, _, found = evaluate(tmp_path, tmp_path / "data", "--no-invariant")
    assert "no-signal" in found
    assert "confounder-predicts-label" not in found
    assert max(row["value"] for row in results["comparisons"]) < 0.7


def test_near_copies_stay_on_one_side_and_are_reported(tmp_path):
    rng = np.random.default_rng(0)
    for take in range(30):
        folder, table = tmp_path / "data" / "ab"[take % 2], breath(rng, rng.normal(0, 3, 4), noise=0.3)
        folder.mkdir(parents=True, exist_ok=True)
        for name, copy in (("whole", table), ("rounded", table.round(2)), ("cut", table[:-1])):
            copy.to_csv(folder / f"{take}-{name}.csv")
    results, level, _ = evaluate(tmp_path, tmp_path / "data")
    table = pd.read_csv(tmp_path / "out/predictions.csv")
    assert (table.groupby(table["recording"].str.extract(r"(\d+)-[a-z]+\.csv")[0])["fold"].nunique() == 1).all()
    assert level == "unsound"
    assert any("duplicate" in note or "copies" in note for note in results["data"]["notes"])
