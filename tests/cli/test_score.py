import json
import shutil

import numpy as np
import pandas as pd
import pytest

import cirl
from cirl import workflow
from cirl.cli import main


def record(folder, seed, labels=("coffee", "tea"), each=8):
    rng, rows = np.random.default_rng(seed), []
    for at in range(each * len(labels)):
        label = labels[at % len(labels)]
        pattern = {"coffee": [1, 0.2, 0.5], "tea": [0.3, 1, 0.5], "rum": [1, 1, 1]}[label]
        values = (
            3
            + np.outer(1 - np.exp(-np.arange(30) / 6), pattern * rng.normal(1, 0.08, 3))
            + rng.normal(0, 0.02, (30, 3))
        )
        times = pd.Timestamp(2025, 3, 1 + seed, 9) + pd.to_timedelta(600 * at + np.arange(30), "s")
        (folder / label).mkdir(parents=True, exist_ok=True)
        table = pd.DataFrame(values, times.rename("timestamp"), ["mq2", "mq3", "mq7"])
        table.to_csv(folder / label / f"{seed}-{at}.csv")
        rows.append({"file": f"{seed}-{at}.csv", "status": "fresh", "cup": f"=cup {at % 3}"})
    pd.DataFrame(rows).to_csv(folder.with_suffix(".csv"), index=False)
    return folder


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = record(tmp_path_factory.mktemp("score") / "old", 0)
    assert main(["train", str(folder), "--out", str(folder.with_suffix(".cirl"))]) == 0
    return folder.with_suffix(".cirl"), folder


def scored(model, folder):
    return cirl.score(fitted := cirl.load(model), workflow.read_for(fitted, folder, labelled=True))


def overlap(results):
    return next(check for check in results["checks"] if check["code"] == "seen-in-training")


def test_new_recordings_get_the_report_with_the_answers_of_predict(trained, tmp_path):
    new, out = record(tmp_path / "new", 1), tmp_path / "out"
    assert main(["score", str(trained[0]), str(new), "--out", str(out), "--prevalence", "0.1"]) == 0
    assert main(["predict", str(trained[0]), str(new), "--out", str(tmp_path / "answers.csv")]) == 0
    results, table = json.loads((out / "results.json").read_text()), pd.read_csv(out / "predictions.csv")
    assert results["score"]["macro_f1"] == 1
    assert results["verdict"]["level"] != "unsound"
    assert results["diagnostic"]["prevalence"] == 0.1
    assert overlap(results)["status"] == "passed"
    np.testing.assert_allclose(table["p_tea"], pd.read_csv(tmp_path / "answers.csv")["p_tea"], atol=1e-6)
    assert "a saved model" in (out / "report.html").read_text()


def test_training_recordings_are_known_even_when_renamed_rounded_or_cut(trained, tmp_path):
    new = record(tmp_path / "new", 2)
    first, second, third = sorted((trained[1] / "tea").iterdir())[:3]
    shutil.copy(first, new / "tea/same.csv")
    pd.read_csv(second).round(2).to_csv(new / "tea/rounded.csv", index=False)
    pd.read_csv(third)[:-1].to_csv(new / "tea/cut.csv", index=False)
    evaluation = scored(trained[0], new)
    seen = evaluation.predictions.query("seen_in_training")["recording"]
    assert {name.rpartition("/")[2] for name in seen} == {"same.csv", "rounded.csv", "cut.csv"}
    assert evaluation.results["verdict"]["level"] == "unsound"
    assert overlap(evaluation.results)["figures"]["score_without"] == 1


@pytest.mark.parametrize(("labels", "accuracy"), [(("tea",), 1), (("tea", "rum"), 0.5)])
def test_new_data_may_lack_a_class_or_bring_one(labels, accuracy, trained, tmp_path):
    evaluation = scored(trained[0], record(tmp_path / "new", 3, labels))
    assert evaluation.results["score"]["accuracy"] == accuracy
    assert cirl.write_report(evaluation, tmp_path / "out").is_file()


def test_labels_that_the_model_never_met_are_a_mistake(trained, tmp_path):
    with pytest.raises(cirl.CirlError, match="the model knows coffee, tea"):
        scored(trained[0], record(tmp_path / "new", 4, ("rum",)))


def test_answers_can_be_joined_back(trained, tmp_path):
    new = record(tmp_path / "new", 5)
    options = ["--manifest", new.with_suffix(".csv"), "--group", "cup", "--out", tmp_path / "answers.csv"]
    assert main(["predict", *map(str, [trained[0], new, *options])]) == 0
    table = pd.read_csv(tmp_path / "answers.csv")
    assert list(table)[:5] == ["recording", "prediction", "status", "p_coffee", "p_tea"]
    first = table.iloc[0]
    assert list(first[["label", "group", "time", "status (2)"]]) == [
        "coffee",
        "'=cup 0",
        "2025-03-06 09:00:00",
        "fresh",
    ]


def test_predict_names_what_training_s_choice_leaves_out_and_another_choice_replaces_it(tmp_path, capsys):
    folder, model, out = record(tmp_path / "all", 0, ("coffee", "tea", "rum")), tmp_path / "m.cirl", tmp_path / "a.csv"
    assert main(["train", str(folder), "--drop", "label=rum", "--out", str(model)]) == 0
    for options, count in (([], 16), (["--keep", "label=rum"], 8), (["--keep", "file=*"], 24)):
        capsys.readouterr()
        assert main(["predict", str(model), str(folder), *options, "--out", str(out)]) == 0
        assert len(pd.read_csv(out)) == count
        assert ("--keep 'file=*' would read" in capsys.readouterr().err) == (not options)
