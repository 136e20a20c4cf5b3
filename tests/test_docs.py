"""The docs' examples run, and their links lead somewhere."""

import json
import re
import shlex
from pathlib import Path

import pytest

from cirl.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)


RELEASED_COMMANDS = """
cirl inspect beef --window 30min --save beef.toml
cirl evaluate beef --settings beef.toml --out report
cirl train beef/TS1.csv beef/TS2.csv beef/TS3.csv beef/TS4.csv --settings beef.toml --out beef.cirl
cirl predict beef.cirl beef/TS5.csv --out answers.csv
cirl watch beef.cirl beef/TS5.csv
cirl export beef.cirl --onnx beef.onnx --c beef-c
"""


@pytest.mark.parametrize(
    ("commands", "made"),
    [("".join(blocks(ROOT / "README.md", "sh")), "answers.csv"), (RELEASED_COMMANDS, "beef.onnx")],
    ids=["README", "release 0.1"],
)
def test_commands_run_on_the_public_data(commands, made, shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in (shared / "recordings").iterdir():
        (tmp_path / folder.name).symlink_to(folder)
    for line in commands.strip().splitlines():
        assert main(shlex.split(line)[1:]) == 0, line
    assert (tmp_path / made).stat().st_size


def test_the_calibration_page_says_what_its_commands_give(shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "air").symlink_to(shared / "recordings/air")
    page = ROOT / "docs/calibration.md"
    for line in "".join(blocks(page, "sh")).splitlines():
        assert main(shlex.split(line)[1:]) == 0, line
    results, text = json.loads((tmp_path / "air-report/results.json").read_text()), " ".join(page.read_text().split())
    assert results["settings"]["evaluation"]["split"] == "forward"
    assert results["verdict"]["headline"] in text
    assert results["findings"] == []
    assert results["quantities"][0]["slope"] < 0.85 < results["quantities"][0]["coverage"]["observed"]
    assert (tmp_path / "air.onnx").stat().st_size


def test_the_researchers_commands_end_in_a_test_on_new_subjects(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in "".join(blocks(ROOT / "docs/researcher.md", "sh")).splitlines():
        assert main(shlex.split(line)[1:]) == 0, line
    checks = json.loads((tmp_path / "external/results.json").read_text())["checks"]
    assert (checks[0]["code"], checks[0]["status"]) == ("seen-in-training", "passed")
    named = re.findall(r"`((?:tables/|figures/|methods)[\w.-]+)`", (ROOT / "docs/researcher.md").read_text())
    assert [name for name in named if not (tmp_path / "report" / name).is_file()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
