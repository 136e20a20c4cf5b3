"""Intel Macs and 32-bit ARM have no JAX. Everything but the paper's network and export must work there."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from cirl.simulation import SETTINGS, simulate, write_recordings

ROOT = Path(__file__).parents[1]
PROGRAM = """
import contextlib, io, json, sys
sys.modules.update(jax=None, jaxlib=None, optax=None)
from cirl.cli import main

def run(arguments):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as said:
        return main(arguments), " ".join(said.getvalue().split())

print(json.dumps([run(arguments) for arguments in json.load(sys.stdin)]))
"""


@pytest.mark.parametrize(
    ("system", "machine", "has_jax"),
    [
        ("linux", "x86_64", True),
        ("linux", "aarch64", True),
        ("darwin", "arm64", True),
        ("win32", "AMD64", True),
        ("darwin", "x86_64", False),
        ("linux", "armv7l", False),
        ("linux", "armv6l", False),
        ("win32", "ARM64", False),
    ],
)
def test_jax_is_asked_for_only_where_it_exists(system, machine, has_jax):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    markers = {each.name: each.marker for each in map(Requirement, project["dependencies"])}
    for name in ("jax", "optax"):
        assert markers[name].evaluate({"sys_platform": system, "platform_machine": machine}) == has_jax


def test_the_default_path_runs_and_the_rest_says_what_it_lacks(tmp_path):
    write_recordings(simulate("ketosis", n=24), tmp_path / "data")
    data = ["data", "--settings", f"data/{SETTINGS}", "--channels", "film01..film04", "--length", "60"]
    working = [
        ["train", *data, "--out", "nose.cirl"],
        ["predict", "nose.cirl", "data"],
        ["evaluate", *data, "--folds", "2", "--out", "report"],
        ["tune", *data, "--trials", "1", "--out", "tuned"],
    ]
    refused = [
        ["train", *data, "--preset", "paper", "--out", "paper.cirl"],
        ["export", "nose.cirl", "--c", "c"],
        ["reproduce", "--out", "study"],
    ]
    ran = subprocess.run(
        [sys.executable, "-c", PROGRAM],
        input=json.dumps(working + refused),
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    results = json.loads(ran.stdout)
    assert [code for code, _ in results] == [0] * len(working) + [2] * len(refused), results
    assert all("needs JAX" in message for _, message in results[len(working) :])
