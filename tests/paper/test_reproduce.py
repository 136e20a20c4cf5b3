import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import f1_score, roc_auc_score

import cirl
from cirl import CirlError
from cirl.cli import main
from cirl.paper import fits, plan, published, reproduction
from cirl.paper.claims import claims
from cirl.paper.plan import BASELINE, CIRL, DEFAULT, RECONSTRUCTION, SAME_RATE, FitKey
from cirl.paper.protocol import FoldedDataset
from cirl.paper.tables import tables
from cirl.simulation import simulate
from cirl.study.provenance import as_json
from cirl.workflow import ModelSettings

HOSTILE = "=1+<script>alert(1)</script>"
PAPER = published.PREFIX


@pytest.fixture(scope="module")
def recordings(make):
    made = make(n=36, groups=3, wet_sensor=3)
    return replace(made, about=made.about.replace({"class 0": HOSTILE}))


@pytest.fixture(scope="module")
def studied(recordings, tmp_path_factory):
    """A real study, tuned, with what each of its fits was given."""
    folder, given = tmp_path_factory.mktemp("study"), []
    with pytest.MonkeyPatch.context() as patch:
        run_fit = fits.run_fit
        patch.setattr(reproduction, "run_fit", lambda shared, job: given.append(job) or run_fit(shared, job))
        study = cirl.reproduce(recordings, tune=True, trials=2, max_epochs=2, folder=folder)
    cirl.write_paper_report(study, folder)
    return study, folder, given


def staged(experiments, right, task_r2=0.0, confounder_r2=0.95):
    """Outcomes in which each model is right on about its share of the test recordings."""
    rng, outcomes = np.random.default_rng(0), {}
    for cell in plan.fits(experiments, {}):
        experiment = experiments[cell.experiment]
        truth, classes = experiment.dataset.y[experiment.folds[cell.fold].test], len(experiment.dataset.classes)
        predicted = (truth + (rng.random(len(truth)) > right.get(cell.model, 0.7))) % classes
        outcomes[cell] = {
            "probabilities": np.eye(classes)[predicted] + rng.uniform(0, 0.5, (len(truth), classes)),
            "measures": {"task_r2": task_r2, "confounder_r2": confounder_r2},
            "epochs": [{"epoch": 1, "task_mse": 0.5, "confounder_mse": 0.5}],
        }
        outcomes[cell]["epochs"].append({"epoch": 2, "task_mse": 1 - task_r2, "confounder_mse": 1 - confounder_r2})
    return outcomes


@pytest.mark.parametrize("shape", [{}, {"groups": 10}, {"groups": 5, "logs": True}])
def test_five_folds_of_60_20_20(make, shape):
    recordings = make(n=200, **shape)
    folds = FoldedDataset.of(recordings, ModelSettings()).folds
    unit = recordings.about.get("group", recordings.about["source"]).to_numpy()
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(200))
    for fold, after in zip(folds, [*folds[1:], folds[0]], strict=True):
        assert list(map(len, fold)) == [120, 40, 40]
        assert list(fold.validation) == list(after.test)
        assert sum(len(set(unit[part])) for part in fold) == len(set(unit))
        assert np.mean(recordings.y[fold.test] == "class 0") == 0.5


def test_the_tables_agree_with_scikit_learn_and_scipy(make):
    experiments = {"acetone": FoldedDataset.of(make(n=150, classes=3), ModelSettings())}
    outcomes = staged(experiments, {CIRL: 0.8, BASELINE: 0.6})
    found, f1, auc = tables(experiments, outcomes), {BASELINE: [], CIRL: []}, []
    for number, fold in enumerate(experiments["acetone"].folds):
        truth = experiments["acetone"].dataset.y[fold.test]
        for model, scores in f1.items():
            chances = outcomes[FitKey("acetone", model, number)]["probabilities"]
            scores.append(f1_score(truth, chances.argmax(axis=1), average="macro"))
        auc.append(roc_auc_score(truth == 1, chances[:, 1]))
    ours = found["table7"].set_index(["experiment", "model"]).loc["acetone", CIRL]
    assert list(ours) == pytest.approx([np.mean(f1[CIRL]), np.std(f1[CIRL], ddof=1), 0.75, 0.03])
    classes = found["table5"].set_index(["class", "model"])
    assert classes.loc[("class 1", CIRL), "auc"] == pytest.approx(np.mean(auc))
    assert classes.loc[(published.MACRO, BASELINE), "f1"] == pytest.approx(np.mean(f1[BASELINE]))
    test = found["tests"].set_index(["model", "against"]).loc[CIRL, BASELINE]
    assert test["p_plain"] == pytest.approx(stats.ttest_rel(f1[CIRL], f1[BASELINE]).pvalue)
    assert test["p_corrected"] > test["p_plain"]


@pytest.mark.parametrize(
    ("world", "verdicts"),
    [
        (({BASELINE: 0.5, RECONSTRUCTION: 0.75, CIRL: 0.98}, 0.05, 0.95), ["held"] * 7),
        (({BASELINE: 0.98, RECONSTRUCTION: 0.75, CIRL: 0.5}, 0.95, 0.3), ["did not hold"] * 7),
    ],
)
def test_a_claim_can_hold_and_can_fail(make, world, verdicts):
    experiments = {"ketosis": FoldedDataset.of(make(n=300), ModelSettings())}
    judged = claims(experiments, tables(experiments, staged(experiments, *world)))
    assert list(judged["verdict"][:7]) == verdicts
    assert list(judged["verdict"][[7, 8]]) == ["not measured", "did not hold"]  # no loss was given, and R² is level


def test_one_baseline_is_trained_at_whatever_rate_cirl_is(make):
    experiments = {"ketosis": FoldedDataset.of(make(), ModelSettings())}
    planned = plan.fits(experiments, {FitKey("ketosis", CIRL, 1): {"learning_rate": 0.005}})
    rates = [planned["ketosis", SAME_RATE, fold].settings["learning_rate"] for fold in (0, 1)]
    assert rates == [3e-4, 0.005]


def test_the_papers_adversary_is_given_humidity_alone():
    experiment = FoldedDataset.of(simulate("ketosis", n=24), ModelSettings())
    assert list(experiment.dataset.recordings.confounders) == ["humidity", "temperature"]
    assert list(experiment.with_one_confounder.recordings.confounders) == ["humidity"]


def test_a_probe_that_reads_neither_code_proves_nothing(make):
    experiments = {"ketosis": FoldedDataset.of(make(), ModelSettings())}
    judged = claims(experiments, tables(experiments, staged(experiments, {}, 0.0, 0.0))).set_index("claim")
    assert judged.loc["Humidity cannot be read from z_task", "verdict"] == "not shown"


def test_the_probes_find_humidity_where_it_is_and_only_there(make, stand_in):
    recordings = make(n=200, wet_sensor=10)
    holes = [
        np.where(np.arange(10) == (0, 1, 6, 9)[row % 4], np.nan, trace)
        for row, trace in enumerate(recordings.confounders["humidity"])
    ]
    holes[0] = np.full(10, np.nan)
    experiment = FoldedDataset.of(replace(recordings, confounders=pd.DataFrame({"humidity": holes})), ModelSettings())
    model = stand_in()
    model.confounder_code = stand_in(invariant=False).transform
    found = fits._probes(model, experiment, experiment.folds[0])
    assert found["task_r2"] < 0.1 < 0.9 < found["confounder_r2"]
    assert found["confounder_mse"] < 0.1 < 0.7 < found["task_mse"]


def test_every_table_is_written_with_the_papers_figures_apart(studied):
    study, folder, _ = studied
    names = ["claims", "figure5", "folds", "sweep", "table4", "table6", "table7", "tests", "tuned"]
    assert sorted(file.stem for file in folder.glob("*.csv")) == names
    table = pd.read_csv(folder / "table7.csv")
    ours = table[table["experiment"] == "your data"]
    assert list(ours["model"]) == [BASELINE, RECONSTRUCTION, CIRL, DEFAULT]
    assert (table["macro_f1"].isna() != table[f"{PAPER}macro_f1"].isna()).all()
    assert ours["macro_f1"].iloc[-1] > 0.8
    assert study.tables["figure5"].notna().all(axis=None)
    assert json.loads((folder / "results.json").read_text()) == study.results
    page = (folder / "report.html").read_text()
    assert all(words in page for words in ("Table 4", "Table 7", "Figure 5", "From other data", "cut short"))
    assert "<script>" not in page
    assert f"'{HOSTILE}" in (folder / "table6.csv").read_text()


def test_each_fold_is_fitted_with_what_its_own_search_found(studied):
    study, _, given = studied
    tuned = study.tables["tuned"]
    assert len(tuned) == 2 * 3
    for row in tuned.to_dict("records"):
        wanted = plan.SEARCHED[row["model"]] | pd.Series(row).iloc[3:].dropna().to_dict()
        assert any((job.fold + 1, job.settings) == (row["fold"], wanted) for job in given)


def test_no_test_recording_steers_a_search(recordings, studied):
    experiment = FoldedDataset.of(recordings, ModelSettings(max_epochs=2))
    X = [x * 50 if row in experiment.folds[0].test else x for row, x in enumerate(recordings.X)]
    spoilt = replace(experiment, dataset=replace(experiment.dataset, recordings=replace(recordings, X=X)))
    job = fits.FoldTask("", 0, plan.SEARCHED[CIRL], traced=True)
    clean, other = (fits.run_fit({"": each}, job)["epochs"] for each in (experiment, spoilt))
    assert [epoch["validation_loss"] for epoch in clean] == [epoch["validation_loss"] for epoch in other]
    searched = fits.run_search({"": spoilt}, job._replace(trials=2))
    assert searched == studied[0].tables["tuned"].set_index(["model", "fold"]).loc[CIRL, 1][list(searched)].to_dict()


def test_a_finished_study_fits_nothing_again(recordings, studied, monkeypatch):
    study, folder, _ = studied
    monkeypatch.setattr(reproduction, "run_fit", None)
    monkeypatch.setattr(reproduction, "run_search", None)
    assert cirl.reproduce(recordings, tune=True, trials=2, max_epochs=2, folder=folder).results == study.results
    with pytest.raises(CirlError, match="max_epochs = 2"):
        cirl.reproduce(recordings, quick=True, folder=folder)


def test_the_command_simulates_the_three_experiments(tmp_path, monkeypatch, capsys):
    def guess(experiments, job):
        return as_json(staged(experiments, {})[FitKey(job.experiment, CIRL, job.fold)])

    monkeypatch.setattr(reproduction, "run_fit", guess)
    assert main(["reproduce", "--quick", "--out", str(tmp_path)]) == 0
    assert "simulated" in capsys.readouterr().out
    results = json.loads((tmp_path / "results.json").read_text())
    assert [each["recordings"] for each in results["experiments"].values()] == [385, 168, 361]
    for name in ("table5", "table6"):
        assert len(pd.DataFrame(results[name]).dropna(subset=["f1", f"{PAPER}f1"])) == len(published.table(name))


def test_data_that_the_protocol_cannot_use_is_refused(make):
    plain = make()
    for message, recordings in {
        "three or more groups": make(groups=2),
        "quantities": make(regression=True),
        "needs a confounder": replace(plain, confounders=plain.confounders[[]]),
    }.items():
        with pytest.raises(CirlError, match=message):
            cirl.reproduce(recordings)
