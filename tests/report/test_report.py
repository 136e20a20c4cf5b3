import base64
import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

import cirl
from cirl.simulation import simulate

HOSTILE = ["<script>document.title='run'</script>", "=1+1 $x^$ \\ \x07 薄荷 " + "long" * 30]
FRAME = '<iframe src="{}" width="{}" height="800"></iframe>'
HARNESS = """{frames}
<pre></pre><script>onload = () => document.querySelector("pre").textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({{contentDocument: page}}) => ({{
    sideways: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    pictures: [...page.images].map(image => image.naturalWidth),
    score: page.querySelector(".headline").getBoundingClientRect().bottom,
    scripts: page.scripts.length,
    text: page.body.innerText,
  }})))</script>"""


def small(experiment, n):
    made = simulate(experiment, n=n, strength=5)
    return replace(
        made,
        X=[x[:4, :90:5] for x in made.X],
        channels=made.channels[:4],
        baseline=6,
        step_seconds=5.0,
        confounders=made.confounders.map(lambda trace: trace[:90:5]),
    )


def report(recordings, folder):
    cirl.write_report(cirl.evaluate(recordings, folds=2), folder)
    return folder


def drawn(folder):
    """The text in each picture, by its title. Parsing proves that each is well-formed."""
    found = re.findall(
        r'<img src="data:image/svg\+xml;base64,([^"]+)" alt="([^"]+)"', (folder / "report.html").read_text()
    )
    return {
        html.unescape(title): "".join(ElementTree.fromstring(base64.b64decode(svg)).itertext()) for svg, title in found
    }


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    made = small("ketosis", 48)
    names = dict(zip(set(made.y), HOSTILE, strict=True))
    about = made.about.assign(
        label=made.about["label"].map(names), group="<b>" + made.about["group"], recording="@SUM(1)"
    )
    made = replace(made, about=about, channels=("_a", "</svg>", "$b$", "c"))
    before = dict(matplotlib.rcParams)
    folder = report(
        replace(made, confounders=made.confounders.rename(columns={"humidity": "<i>RH"})),
        tmp_path_factory.mktemp("two"),
    )
    assert dict(matplotlib.rcParams) == before
    return folder


@pytest.fixture(scope="module")
def fifty(tmp_path_factory):
    made = small("acetone", 150)
    about = made.about.assign(label=[f"substance {row // 3}" for row in range(150)])
    return report(replace(made, about=about), tmp_path_factory.mktemp("fifty"))


def test_the_page_has_every_picture_and_fetches_nothing(hostile):
    assert set(drawn(hostile)) >= {
        "Traces by label", "Each label's <i>RH", "Labels by group", "Each sensor's sensitivity to <i>RH",
        "Confusion matrix", "ROC curves", "Calibration", "Score against <i>RH", "Scores under a shift",
        "The two codes", "Which sensors matter", "Which moments matter",
    }  # fmt: skip
    page = (hostile / "report.html").read_text()
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert json.loads((hostile / "results.json").read_text())["data"]["fingerprint"] in page


def test_names_stay_text(hostile):
    page = (hostile / "report.html").read_text()
    assert not re.search("<script|<i>RH|<b>cycle", page)
    assert {"</svg>", "$b$"} <= set(drawn(hostile)["Which sensors matter"].split())
    table = pd.read_csv(hostile / "predictions.csv")
    assert not table.select_dtypes(exclude="number").stack().str.match("[=@]").any()


def test_a_regression_with_no_confounder_or_baseline(tmp_path):
    made = small("acetone", 40)
    about = made.about.drop(columns="group").assign(label=made.about["dose"])
    folder = report(replace(made, about=about, baseline=None, confounders=made.confounders[[]], dated=False), tmp_path)
    assert "Predicted against true" in drawn(folder)
    assert "9 not run" in (folder / "report.html").read_text()


def test_one_sensor_one_step_and_three_recordings_a_class(tmp_path):
    made = simulate("peppermint", n=6)
    made = replace(
        made,
        X=[x[:1, 55:56] for x in made.X],
        channels=("only",),
        baseline=None,
        confounders=pd.DataFrame({"humidity": np.arange(6.0), "device": list("aabbcc")}),
    )
    assert "Confusion matrix" in drawn(report(made, tmp_path))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_in_a_browser_at_phone_and_desk_widths(hostile, fifty, tmp_path):
    frames = [(folder / "report.html").as_uri() for folder in (hostile, fifty)]
    (tmp_path / "harness.html").write_text(
        HARNESS.format(frames="".join(FRAME.format(page, width) for page in frames for width in (375, 1280)))
    )
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    flags += "--disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " --no-sandbox"
    command = [
        "chromium",
        *flags.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        (tmp_path / "harness.html").as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    seen = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom, re.S)[1]))
    for view, name in zip(seen, [HOSTILE[0]] * 2 + ["substance 49"] * 2, strict=True):
        assert view["sideways"] == view["scripts"] == 0
        assert len(view["pictures"]) > 10
        assert all(view["pictures"])
        assert view["score"] < 800
        assert name in view["text"]


def test_each_picture_and_table_lies_beside_the_page(hostile):
    pictures = {"".join(ElementTree.parse(file).getroot().itertext()) for file in hostile.glob("figures/*.svg")}
    assert pictures == set(drawn(hostile).values())
    assert {"Principal components", "Linear discriminants", "Learning curve", "Score against sensors"} <= set(
        drawn(hostile)
    )
    results = json.loads((hostile / "results.json").read_text())
    assert pd.read_csv(hostile / "tables/scores.csv")["macro_f1"][0] == pytest.approx(results["score"]["macro_f1"])
    assert len(pd.read_csv(hostile / "tables/pca-loadings.csv")) == 4
    assert f"macro F1 was {results['score']['macro_f1']:.2f}" in (hostile / "methods.txt").read_text()


def test_a_new_report_removes_stale_figures_and_spares_the_users_own(hostile, tmp_path):
    folder, made = shutil.copytree(hostile, tmp_path / "copy"), small("peppermint", 10)
    evaluation = cirl.evaluate(replace(made, confounders=made.confounders[[]]), folds=2)
    (folder / "figures/mine.svg").write_text("mine")
    cirl.write_report(evaluation, folder)
    assert not (folder / "figures/scores-under-a-shift.svg").exists()
    assert (folder / "figures/mine.svg").read_text() == "mine"
    (folder / "methods.txt").write_text("adapted")
    with pytest.raises(cirl.CirlError, match="would be lost"):
        cirl.write_report(evaluation, folder)
