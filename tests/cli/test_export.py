import shutil
import subprocess
import sys

import numpy as np
import pytest

from cirl import CIRLClassifier
from cirl.cli import main


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path, y = tmp_path_factory.mktemp("model") / "nose.cirl", np.arange(40) % 2
    X = np.random.default_rng(0).normal(100 + y[:, None, None], 1, (40, 3, 8))
    CIRLClassifier(random_state=0).fit(X, np.array(["air", "coffee"])[y]).save(path)
    return path


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_export_then_build_and_run_the_example(model, tmp_path, capsys):
    assert main(["export", str(model), "--onnx", str(tmp_path / "nose.onnx"), "--c", str(tmp_path / "new c")]) == 0
    printed = capsys.readouterr().out
    assert printed.count("(ok, unfamiliar, sensor-fault)") == 2
    assert "KB of flash" in printed
    assert (tmp_path / "nose.onnx").is_file()

    subprocess.run("cc -std=c99 *.c -lm -o nose", shell=True, cwd=tmp_path / "new c", check=True)
    nose = tmp_path / "new c" / "nose"
    assert subprocess.check_output([nose], text=True) == "Self-test passed.\n"
    coffee = np.random.default_rng(1).normal(101, 1, (8, 3))
    rows = "".join(f"{a},{b},{c}\n" for a, b, c in [*coffee, *(coffee * [1, 0, 1])])
    first, second = (
        line.split("\t") for line in subprocess.check_output([nose, "-"], input=rows, text=True).splitlines()
    )
    assert (first[0], first[-1]) == ("ok", "coffee")
    assert (second[0], *second[-2:]) == ("sensor-fault", ".x.", "unknown")
    assert subprocess.run([nose, "-"], input=b"a,b,c\n", capture_output=True).returncode == 2


def test_without_a_compiler_it_says_that_the_c_is_not_checked(model, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert main(["export", str(model), "--c", str(tmp_path)]) == 0
    printed = capsys.readouterr()
    assert "not checked" in printed.err
    assert "within" not in printed.out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "--onnx FILE, --c DIR"),
        (["--onnx", "{model}"], "is also an input"),
        (["--onnx", "."], "is a folder"),
        (["--c", "{model}"], "is a file"),
        (["--onnx", "x", "--c", "x"], "cannot be both"),
        (["--onnx", "nose.onnx", "--c", "."], "main.c: was not written by cirl"),
    ],
)
def test_a_mistake_writes_nothing(model, options, cause, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "main.c").write_text("int main(void) {}")
    assert main(["export", str(model), *(option.format(model=model) for option in options)]) == 2
    assert cause in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["main.c"]


def test_a_missing_extra_is_named(model, tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert main(["export", str(model), "--onnx", str(tmp_path / "nose.onnx")]) == 2
    assert "[export]" in capsys.readouterr().err
