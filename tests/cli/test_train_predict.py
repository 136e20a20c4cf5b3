import io
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cirl import load
from cirl.cli import main

ODOURS = {"coffee": [3, 0, 1], "=tea()": [0, 3, 1], "<b>*": [1, 1, 4]}


def record(folder, seed=0, each=8, gain=1.0, odours=ODOURS, change=lambda table: table):
    rng = np.random.default_rng(seed)
    for label, pattern in odours.items():
        (folder / label).mkdir(parents=True)
        for take in range(each):
            values = gain * (20 + np.outer(np.linspace(0, 1, 30), pattern) + rng.normal(0, 0.1, (30, 3)))
            table = pd.DataFrame(values, columns=["mq2", "mq3", "mq7"])
            table["humidity"] = rng.uniform(40, 60) + rng.normal(0, 0.1, 30)
            change(table).to_csv(folder / label / f"take {take}.csv", index=False)
    return folder


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main([str(each) for each in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("réglages 咖啡")
    assert main(["train", str(record(folder / "data")), "--out", str(folder / "my nose.cirl")]) == 0
    return folder / "my nose.cirl"


def table(text):
    return pd.read_csv(io.StringIO(text), keep_default_na=False)


def test_predict_gives_a_row_a_recording_and_labels_stay_text(run, model, tmp_path):
    status, out, _ = run("predict", model, record(tmp_path, seed=1, each=2))
    answers = table(out)
    assert status == 0
    assert list(answers) == ["recording", "prediction", "status", "p_<b>*", "p_=tea()", "p_coffee", "label"]
    assert answers["prediction"].tolist() == ["<b>*"] * 2 + ["'=tea()"] * 2 + ["coffee"] * 2
    assert answers["recording"][5].endswith("coffee/take 1.csv")


def test_channels_are_matched_by_name_and_humidity_is_not_needed(run, model, tmp_path):
    plain = table(run("predict", model, record(tmp_path / "a", seed=1, each=1))[1])
    shuffled = record(
        tmp_path / "b", seed=1, each=1, change=lambda t: t[["mq7", "mq2", "mq3"]].rename(columns=str.upper)
    )
    assert table(run("predict", model, shuffled)[1]).iloc[:, 1:].equals(plain.iloc[:, 1:])


def test_a_missing_channel_names_the_file_and_the_channel(run, model, tmp_path):
    status, out, error = run("predict", model, record(tmp_path, change=lambda t: t.drop(columns="mq3")))
    assert (status, out) == (2, "")
    assert "take 0.csv" in error
    assert "mq3" in error


def test_one_faulty_recording_is_named_and_stops_no_other(run, model, tmp_path):
    bad = record(tmp_path, seed=1, each=1) / "coffee/take 0.csv"
    pd.read_csv(bad).assign(mq3=0).to_csv(bad, index=False)
    status, out, error = run("predict", model, tmp_path)
    assert status == 0
    assert table(out)["status"].tolist() == ["ok", "ok", "sensor-fault"]
    assert table(out).iloc[2][["prediction", "faulty_channels"]].tolist() == ["unknown", "mq3"]
    assert "Sensor fault in mq3" in error
    assert (
        "take 0.csv. In the first, mq3 stays at 0" in run("adapt", model, tmp_path, "--out", tmp_path / "new.cirl")[2]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--label", "lable"], "lable"),
        (["--ignore", "mq33"], "mq33"),
        (["--baseline", "30"], "baseline"),
        (["--seed", "-1"], "seed"),
        (["--regression"], "number"),
    ],
)
def test_a_mistake_exits_2_with_one_message_and_writes_nothing(run, model, tmp_path, options, message):
    status, _, error = run("train", model.parent / "data", *options, "--out", tmp_path / "nose.cirl")
    assert status == 2
    assert message in error.split("Error:")[1]
    assert not list(tmp_path.iterdir())


def test_one_class_is_too_few(run, model, tmp_path):
    status, _, error = run("train", model.parent / "data/coffee", "--out", tmp_path / "nose.cirl")
    assert status == 2
    assert "'coffee'" in error.split("Error:")[1]


def test_an_output_never_replaces_an_input(run, model, tmp_path):
    file = record(tmp_path, each=1) / "coffee/take 0.csv"
    before = file.read_bytes(), model.read_bytes()
    assert run("predict", model, file, "--out", file)[0] == run("predict", model, file, "--out", model)[0] == 2
    assert run("predict", model, tmp_path, "--out", file)[0] == run("train", tmp_path, "--out", file)[0] == 2
    assert run("train", model.parent / "data", "--out", tmp_path)[0] == 2
    assert (file.read_bytes(), model.read_bytes()) == before


def test_answers_and_reports_among_the_data_are_not_read_as_recordings(run, model, tmp_path):
    (record(tmp_path, each=1) / "report").mkdir()
    for name, text in {"report.html": "", "results.json": "[1, 2]", "predictions.csv": "mq2,mq3,mq7\n1,2,3\n"}.items():
        (tmp_path / "report" / name).write_text(text)
    for _ in range(2):
        assert run("predict", model, tmp_path, "--out", tmp_path / "answers.csv")[0] == 0
        assert len(pd.read_csv(tmp_path / "answers.csv")) == 3


def test_a_settings_file_sets_the_model_and_options_override_it(run, model, tmp_path):
    (tmp_path / "s.toml").write_text("[data]\nlength = 20\n[model]\nshrinkage = 2.0\nseed = 4\n")
    run("train", model.parent / "data", "--settings", tmp_path / "s.toml", "--seed", 5, "--out", tmp_path / "n.cirl")
    fitted = load(tmp_path / "n.cirl")
    assert (fitted.shrinkage, fitted.random_state, fitted.pipeline_.steps) == (2.0, 5, 20)


def test_regression_reads_quantities_from_folder_names(run, tmp_path):
    doses = {str(dose): [dose, 0.5 * dose, 1] for dose in (0.5, 1, 2, 4)}
    run("train", record(tmp_path / "a", odours=doses), "--regression", "--out", tmp_path / "dose.cirl")
    answers = table(run("predict", tmp_path / "dose.cirl", record(tmp_path / "b", 1, 1, odours={"x": [3, 1.5, 1]}))[1])
    assert list(answers)[:6] == ["recording", "prediction", "status", "lower", "upper", "confounder_used"]
    assert answers["prediction"][0] == pytest.approx(3, abs=0.3)


def test_adapting_mends_a_new_device(run, model, tmp_path):
    few, rest = (record(tmp_path / str(each), each, each, gain=1.5) for each in (3, 4))
    assert run("adapt", model, few, "--out", tmp_path / "new.cirl")[0] == 0
    assert set(table(run("predict", model, rest)[1])["prediction"]) == {"unknown"}
    assert table(run("predict", tmp_path / "new.cirl", rest)[1])["prediction"].tolist()[-4:] == ["coffee"] * 4


def test_a_new_device_is_mended_without_labels_or_from_shared_samples(run, model, tmp_path):
    first, second, rest = (
        record(tmp_path / name, seed, 4, gain) for name, seed, gain in (("a", 1, 1), ("b", 1, 1.5), ("c", 2, 1.5))
    )
    for options, said in (("--unlabelled",), "no two whole sessions"), (("--reference", first), "between the units"):
        status, _, messages = run("adapt", model, second, *options, "--out", tmp_path / "new.cirl")
        assert (status, said in messages) == (0, True)
        answers = table(run("predict", tmp_path / "new.cirl", rest)[1])
        assert answers["prediction"].tolist() == answers["label"].tolist()
    (first / "coffee/take 2.csv").unlink()
    assert (
        "take 2.csv: the reference has no"
        in run("adapt", model, second, "--reference", first, "--out", tmp_path / "x.cirl")[2]
    )


def test_adapting_adds_a_class_but_not_a_slip_of_the_pen(run, model, tmp_path):
    rum, slip = (
        record(tmp_path / name, 1, 3, odours={name: pattern})
        for name, pattern in (("rum", [4, 4, 0]), ("cofee", [3, 0, 1]))
    )
    assert (
        "Added as a new class: rum"
        in run("adapt", model, rum.parent / "rum/rum", "--label", "folder", "--out", tmp_path / "new.cirl")[2]
    )
    assert set(
        table(run("predict", tmp_path / "new.cirl", record(tmp_path / "b", 2, 3, odours={"x": [4, 4, 0]}))[1])[
            "prediction"
        ]
    ) == {"rum"}
    assert "--rename cofee=coffee" in run("adapt", model, slip, "--label", "folder", "--out", tmp_path / "x.cirl")[2]


def test_a_file_that_holds_no_recording_gets_a_row(run, model, tmp_path):
    record(tmp_path, seed=1, each=1)
    for name, content in {"a.csv": b"", "b.xlsx": b"PK\x03\x04", "c.csv": b"mq2,mq3\n", "d.csv": b"u,v\n1,2\n"}.items():
        (tmp_path / name).write_bytes(content)
    answers = table(run("predict", model, tmp_path)[1])
    assert answers["status"].tolist() == ["ok"] * 3 + ["unreadable"] * 4
    assert sorted(name.rpartition("/")[2][0] for name in answers["recording"][3:]) == list("abcd")
    assert set(answers["prediction"][3:]) == {"unknown"}


def test_adapting_never_guesses_labels(run, model, tmp_path):
    def listed(name, labels):
        (tmp_path / name).mkdir()
        for number, file in enumerate(sorted((model.parent / "data").rglob("*.csv"))[::labels]):
            shutil.copy(file, tmp_path / name / f"{number}.csv")
            yield f"{number}.csv,{file.parent.name}"

    for name, order in {"old": 1, "new": -1}.items():
        (tmp_path / f"{name}.csv").write_text("\n".join(["file,label", *listed(name, order)]))
    old, new, out = tmp_path / "old.cirl", tmp_path / "new", ("--out", tmp_path / "new.cirl")
    training = ("train", tmp_path / "old", "--manifest", tmp_path / "old.csv", "--out")
    assert (run(*training, tmp_path / "old.csv")[0], run(*training, old)[0]) == (2, 0)
    assert "has no 'label'" in run("adapt", old, new, *out)[2]  # the old manifest fits the names, and is wrong
    assert "has no 'lable'" in run("adapt", model, model.parent / "data", "--label", "lable", *out)[2]
    assert "its folder's name" in run("adapt", model, new, *out)[2]
    assert not out[1].exists()
    (tmp_path / "some.csv").write_text("file,label\n0.csv,coffee\n1.csv,coffee\n")
    assert "22 recordings have no label" in run("adapt", old, new, "--manifest", tmp_path / "some.csv", *out)[2]
    assert run("adapt", model, new, "--manifest", tmp_path / "new.csv", *out)[0] == 0
    assert table(run("predict", out[1], new / "0.csv")[1])["prediction"][0] == "coffee"


def test_help_imports_no_numerical_library():
    script = (
        "import sys; from cirl.cli import main; main(['--help']); sys.exit(bool({'jax', 'numpy'} & set(sys.modules)))"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (result.returncode, "predict" in result.stdout) == (0, True)


def test_smellnet_trains_well_with_no_options(run, shared, tmp_path):
    run("train", shared / "recordings/smellnet/offline_training", "--out", tmp_path / "nose.cirl")
    answers = table(run("predict", tmp_path / "nose.cirl", shared / "recordings/smellnet/offline_testing")[1])
    assert (answers["prediction"] == answers["recording"].str.split("/").str[-2]).mean() > 0.75


@pytest.mark.parametrize("command", ["predict", "watch"])
def test_answering_imports_none_of_the_slow_libraries(command):
    released = Path(__file__).parents[1] / "model" / "released"
    script = """
import sys
from cirl.cli import main
status = main(sys.argv[1:])
sys.exit(status or " ".join({"jax", "matplotlib", "scipy", "sklearn"} & sys.modules.keys()) or None)
"""
    arguments = [command, released / "v1-classifier.cirl", released / "recordings" / "1" / "0.csv"]
    run = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
