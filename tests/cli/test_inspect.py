import json
import os
import subprocess
import sys
import tomllib

import numpy as np
import pytest

from cirl.cli import main


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")})
    for seed, label in enumerate(["[red]$tea$", "[red]$tea$", "咖啡"]):
        values = np.random.default_rng(seed).uniform(30, 60, (10, 4)).round(1)
        rows = [f"{step / 2}," + ",".join(map(str, row)) for step, row in enumerate(values)]
        (tmp_path / "data" / label).mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / label / f"{seed}.csv").write_text("\n".join(["time,MQ2,MQ3,RH,battery", *rows]))
    return tmp_path


def summary(capsys, *arguments):
    assert main(["inspect", "--json", *arguments]) == 0
    return json.loads(capsys.readouterr().out)


def test_json(folder, capsys):
    (folder / "data/empty.csv").touch()
    found = summary(capsys, "data")
    assert (found["recordings"], found["rows"], found["channels"], found["confounders"]) == (
        3,
        30,
        ["MQ2", "MQ3"],
        ["RH"],
    )
    assert [(problem["code"], problem["where"]) for problem in found["problems"]] == [
        ("empty-file", ["data/empty.csv"])
    ]


def test_the_table_shows_roles_and_classes_as_written(folder, capsys):
    assert main(["inspect", "data", "--group", "file", "--plot", "traces.svg"]) == 0
    shown = capsys.readouterr().out
    assert all(text in shown for text in ("[red]$tea$", "咖啡", "unused: battery", "in 2.csv", "No problems"))
    assert "$tea$" in (folder / "traces.svg").read_text()


def test_an_ambiguity_is_a_problem_and_no_error(folder, capsys):
    (folder / "open.tsv").write_text("S1\tS2\n1,234\t2\n2,345\t3\n")
    (problem,) = summary(capsys, "open.tsv")["problems"]
    assert problem["code"] == "ambiguous"
    assert "--decimal" in problem["message"]


def test_saved_settings_read_the_same_from_elsewhere_and_keep_the_model_table(folder, capsys, monkeypatch):
    (folder / "days.csv").write_text("file,day\n0,1\n1,2\n2,1\n")
    (folder / "nose.toml").write_text("[model]\npreset = 'paper'\n")
    options = ["--manifest", "days.csv", "--group", "day", "--baseline", "1s", "--ignore", "mq3"]
    first = summary(capsys, "data", *options, "--save", "nose.toml")
    saved = tomllib.loads((folder / "nose.toml").read_text())
    assert (saved["model"], saved["data"]["baseline"], first["baseline"]) == ({"preset": "paper"}, "1s", 2)
    monkeypatch.chdir("data")
    assert summary(capsys, ".", "--settings", "../nose.toml") == first
    assert summary(capsys, ".", "--settings", "../nose.toml", "--baseline", "3")["baseline"] == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent"], "absent: there is no such file"),
        (["data", "--label", "lable"], "no column 'lable' for --label"),
        (["data", "--windw", "3"], "--window"),
        (["data", "--window", "long"], "--window cannot be 'long'"),
        (["data", "--settings", "absent.toml"], "absent.toml: No such file"),
        (["data", "--settings", "data/咖啡/2.csv"], "is not TOML"),
        (["data", "--save", "data/咖啡/2.csv"], "ends in .toml"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(arguments, message, folder, capsys):
    assert main(["inspect", *arguments]) == 2
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert message in error


def test_ctrl_c_shows_no_traceback(folder, capsys, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("cirl.recordings.reading.read_tables", interrupt)
    assert main(["inspect", "data"]) == 130
    assert capsys.readouterr().err == "Interrupted.\n"


def test_confounders_are_listed_with_humidity_first(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("MQ2,T,RH\n300,21.5,40\n310,21.4,42\n")
    assert main(["inspect", str(tmp_path)]) == 0
    assert "RH, T" in capsys.readouterr().out


def test_nothing_slow_is_imported_before_ctrl_c_is_caught():
    assert not set(run("sys.exit(' '.join(sys.modules))").stderr.split()) & {"rich", "cyclopts"}


def run(code, **options):
    command = [sys.executable, "-c", f"import sys; from cirl.cli import main; {code}"]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, **options)


def test_help_imports_no_numerical_library(folder):
    done = run(
        "main(['--help']); main(['inspect', '--help']); sys.exit(' '.join(sys.modules))", stdout=subprocess.DEVNULL
    )
    loaded = set(done.stderr.split())
    assert "cirl.cli.inspect" in loaded
    assert not loaded & {"jax", "numpy", "pandas", "pyarrow"}


def test_a_closed_pipe_an_ascii_terminal_and_an_unusable_cache_show_no_traceback(folder):
    reader, writer = os.pipe()
    os.close(reader)
    environment = os.environ | {"XDG_CACHE_HOME": "data/咖啡/2.csv", "PYTHONIOENCODING": "ascii"}
    done = run("sys.exit(main(['inspect', 'data']))", stdout=writer, env=environment)
    os.close(writer)
    assert done.stderr == ""


def test_an_ambiguous_reading_stops_other_commands_until_its_guesses_are_saved(tmp_path, capsys, monkeypatch):
    for take, label in enumerate(["tea", "rum"] * 2):
        (tmp_path / f"{label}_{take}.csv").write_text("MQ2,MQ3\n" + f"{take},1\n{take},2\n" * 3)
    sheet, saved = tmp_path / "sheet.tsv", tmp_path / "nose.toml"
    assert main(["train", str(tmp_path), "--out", str(tmp_path / "nose.cirl")]) == 2
    assert "--path '{label}_[0-9]*'" in capsys.readouterr().err

    def on_another_drive(*_):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    sheet.write_text("file\tweight\n" + "".join(f"{file.name}\t1\n" for file in tmp_path.glob("*.csv")))
    with monkeypatch.context() as patch:
        patch.setattr("os.path.relpath", on_another_drive)
        assert main(["inspect", str(tmp_path), "--json", "--manifest", str(sheet), "--save", str(saved)]) == 0
    assert json.loads(capsys.readouterr().out)["verdict"] == "ambiguous"
    assert main(["inspect", str(tmp_path), "--json", "--settings", str(saved)]) == 0
    assert json.loads(capsys.readouterr().out)["verdict"] == "clear"
