"""The docs' examples run, and their links lead somewhere."""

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


@pytest.mark.parametrize(("page", "made"), [("README.md", "answers.csv"), ("docs/tutorial.md", "beef.onnx")])
def test_commands_run_on_the_public_data(page, made, shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in (shared / "recordings").iterdir():
        (tmp_path / folder.name).symlink_to(folder)
    for line in "".join(blocks(ROOT / page, "sh")).splitlines():
        assert main(shlex.split(line)[1:]) == 0, line
    assert (tmp_path / made).stat().st_size


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
