"""A session against a rig that obeys its prompts."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cirl import CirlError, read, workflow
from cirl.deploy.live import Watcher
from cirl.deploy.record.advice import advise
from cirl.deploy.record.board import Board
from cirl.deploy.record.folder import TakeFolder
from cirl.deploy.record.plan import Plan
from cirl.deploy.record.session import Session
from cirl.deploy.record.signals import fault
from cirl.recordings.settings import ReadingSettings

ODOURS = {"tea": [0.3, 0.1, 0.0], "rum": [0.0, 0.2, 0.4], "gin": [0.0, 0.2, 0.4]}
NAMES = ["time_ms", "MQ2", "MQ3", "MQ7", "humidity"]
BOOT = [
    "ets Jun  8 2016 00:22:57",
    *(f"load:0x3fff00{at}0,len:11{at}4" for at in range(5)),
    "Heater: 5, Fan: 1",
    "12,3",
]
BOOT += [f"I ({at}1) boot: segment {at}" for at in range(5)] + [f"Warming up, {at} s left" for at in range(5)]
BOOT += [f"Calibrating: {at}0" for at in range(5)]


class Rig:
    """Three sensors that follow the air in front of them, at two rows a second."""

    def __init__(self, folder, labels=("tea", "rum"), takes=2, wet=None, cold=0.0, **options):
        self.said, self.events, self.rounds = [], [], []
        self.board, self.folder = Board("rig", ReadingSettings(), self.said.append), TakeFolder(folder)
        self.plan, self.wet = Plan(labels, takes, **{"baseline": "5s", "length": "10s"} | options), wet or {}
        self.rng, self.response, self.rows = np.random.default_rng(len(list(folder.glob("*")))), np.full(3, cold), 0
        readings = self.board.feed([",".join(NAMES), *(self.row() for _ in range(4))], 0)
        self.session = Session(
            self.plan, self.board, self.folder, self.said.append, self.events.append, lambda: self.rounds.append(1)
        )
        self.feed(readings)

    def row(self):
        label = self.events[-1].get("label") if self.events and self.events[-1]["phase"] == "sample" else None
        self.response += (np.array(ODOURS.get(label, [0, 0, 0])) - self.response) / 6
        values = 1000 * (1 + self.response) + self.rng.normal(0, 2, 3)
        self.rows += 1
        return ",".join(
            f"{each:.1f}" for each in [500 * self.rows, *values, self.wet.get(label, 40) + self.rng.normal()]
        )

    def feed(self, readings):
        for reading in readings:
            self.session.feed(reading)

    def until(self, phase, rows=0):
        """Run, pressing Enter at each prompt on the way, and return how many rows that took."""
        start = self.rows
        while self.session.phase != phase or self.session.elapsed < rows:
            if self.session.phase == "ready":
                self.session.press("go")
            else:
                count = max((self.session.total or 0) - self.session.elapsed, 1) if not rows else 1
                self.feed(self.board.feed([self.row() for _ in range(count)], 0))
            assert self.rows - start < 5000
        return self.rows - start


@given(st.integers(2, 6), st.integers(1, 6), st.integers())
def test_each_round_holds_every_label_once(count, takes, seed):
    order = Plan(list("abcdef")[:count], takes, seed=seed).order()
    assert set(Counter(order).values()) == {1}
    assert [take.round for take in order] == sorted([*range(1, takes + 1)] * count)


def test_no_label_is_tied_to_a_place_in_the_round():
    firsts = Counter(take.label for take in Plan(list("abc"), 600, seed=0).order()[::3])
    assert min(firsts.values()) > 160


def test_it_waits_for_the_warm_up_and_for_recovery(tmp_path):
    rig = Rig(tmp_path, cold=3.0)
    rig.until("ambient")
    assert np.abs(rig.response).max() < 0.01
    rig.until("recovery")
    peak = rig.response.max()
    assert rig.until("ambient") < 30
    assert rig.response.max() < 0.15 * peak


def test_two_sessions_are_read_with_no_options_and_the_model_reads_the_bare_board(tmp_path):
    for options in ({}, {"baseline": None, "length": None}):
        rig = Rig(tmp_path, takes=5, prompt=False, recovery="40", **options)
        rig.until("done")
        assert len(rig.rounds) == 5
    takes = read(tmp_path)
    assert (takes.channels, takes.baseline, takes.step_seconds) == (("MQ2", "MQ3", "MQ7"), 10, 0.5)
    assert np.shape(takes.X) == (20, 3, 20)
    assert takes.about.groupby(["group", "label"]).size().tolist() == [5] * 4
    assert takes.dated
    assert list(takes.confounders) == ["humidity"]
    assert advise(tmp_path)[0] == "Held-out sessions: 20 of 20 right, macro F1 1.00."

    lines = [rig.row() for _ in range(60)]
    rig.events.append({"phase": "sample", "label": "rum"})
    lines += [rig.row() for _ in range(15)]
    model = workflow.train(takes)
    for header in ([], [",".join(NAMES)]):
        assert [each["prediction"] for each in Watcher(model).feed(header + lines)] == ["rum"]


@pytest.mark.filterwarnings("ignore:The label fixes")
def test_the_advice_names_confused_labels_and_missing_humidity(tmp_path):
    Rig(tmp_path, list(ODOURS), 4, {"rum": 80, "gin": 80}, prompt=False, recovery="40", seed=0).until("done")
    score, *advice = advise(tmp_path)
    assert score.startswith("Held-out takes")
    assert advice[0].startswith("Next: record more of gin and rum")
    assert advice[1].startswith("Next: record tea in wetter air, above 60%")
    assert advice[2].startswith("Next: record gin, rum in drier air")
    assert "another day" in advice[3]


def test_a_session_that_has_just_begun_is_scored_but_does_not_teach(tmp_path):
    for takes in (5, 1):
        Rig(tmp_path, takes=takes, prompt=False, recovery="40").until("done")
    assert advise(tmp_path)[0].startswith("Held-out sessions: 2 of 2 right")


def test_a_take_can_be_redone_or_skipped(tmp_path):
    rig = Rig(tmp_path, takes=1, seed=0)
    first, second = (take.label for take in rig.session.waiting)
    rig.until("sample", 3)
    rig.session.press("redo")
    rig.until("sample")
    rig.until("recovery")
    rig.session.press("redo")
    assert len(list(tmp_path.glob("*/.discarded/*.csv"))) == 1
    rig.until("ready")
    rig.session.press("skip")
    rig.until("done")
    assert [event["label"] for event in rig.events if event["phase"] == "sample"] == [first, first, second]
    assert read(tmp_path).y.tolist() == [second]


@pytest.mark.parametrize("leap", [-20, 500])
def test_no_take_spans_a_reset_or_a_pause(tmp_path, leap):
    rig = Rig(tmp_path, takes=1, prompt=False)
    rig.until("sample", 4)
    rig.rows += leap
    rig.feed(rig.board.feed([rig.row()], 0))
    assert "will be recorded again" in rig.said[-1]
    rig.until("done")
    times = [pd.to_datetime(pd.read_csv(file)["time"]) for file in rig.folder.saved]
    assert [set(each.diff().dt.total_seconds().dropna()) for each in times] == [{0.5}] * 2


def test_a_rig_that_does_not_wait_for_recovery_is_told(tmp_path):
    rig = Rig(tmp_path, prompt=False, recovery="2")
    rig.until("done")
    assert any("had not recovered" in each for each in rig.said)


def test_takes_of_another_length_or_rate_do_not_join_a_folder(tmp_path):
    Rig(tmp_path, takes=1, prompt=False).until("done")
    with pytest.raises(CirlError, match="a length of 20 rows, and --length 30s is 60"):
        Rig(tmp_path, length="30s")
    faster = Board("rig", ReadingSettings(), print)
    faster.feed([",".join(NAMES), *(f"{at}00,301,70{at % 2},412,45" for at in range(6))], 0)
    with pytest.raises(CirlError, match=r"a row every 0\.5 s, and this board sends one every 0\.1 s"):
        Plan(["tea"], 1).durations(faster, TakeFolder(tmp_path))


@pytest.mark.parametrize(
    "form", ["header", "message after header", "semicolons", "pairs", "json", "wrapped", "columns", "ends", "chatter"]
)
def test_the_columns_are_found_among_boot_messages(form):
    rows = [[str(100 * at), f"{301 + at % 3}.5", "nan", str(700 - at % 2), "45"] for at in range(9)]
    plain = [",".join(row) for row in [NAMES, *rows]]
    lines = {
        "header": plain,
        "message after header": [plain[0], "Warming up", *plain[1:5], "70,1", *plain[5:]],
        "semicolons": [line.replace(",", ";").replace(".", ",") for line in plain],
        "pairs": [",".join(map(":".join, zip(NAMES, row, strict=True))) for row in rows],
        "json": [pd.Series(map(float, row), NAMES).to_json() for row in rows],
        "wrapped": [plain[0], *(f"<{line}>" for line in plain[1:])],
        "columns": plain[1:],
        "ends": [f"{line}," for line in plain],
        "chatter": [each for line in plain for each in (line, "Heater at 320")],
    }[form]
    board = Board("rig", ReadingSettings(columns=NAMES if form == "columns" else None), print)
    readings = [reading for line in BOOT + lines for reading in board.feed([line], 0)]
    assert (board.shown, board.clock, board.period) == (NAMES[1:], "time_ms", 0.1)
    np.testing.assert_array_equal([each.values for each in readings], np.array(rows, float)[:, 1:])
    assert [each.follows_break for each in readings] == [True] + [False] * 8


@given(
    st.lists(st.lists(st.sampled_from(["", "7", "-1e99", "1,5", "ovf", "nan", '"', "12:30", "{}", "\0"]), max_size=6))
)
def test_a_damaged_line_costs_no_other_row(damaged):
    board = Board("rig", ReadingSettings(), print)
    board.feed([",".join(NAMES), *(f"{at}00,301,70{at % 2},412,45" for at in range(6))], 0)
    for at, cells in enumerate(damaged, 6):
        board.feed([",".join(cells)], 0)
        assert board.feed([f"{at}00,302,700,413,45"], 0)[0].values.tolist() == [302, 700, 413, 45]


@pytest.mark.parametrize("name", ["", "MQ2: "])
def test_one_sensor_is_enough(name):
    board = Board("rig", ReadingSettings(step="1s"), print)
    assert len(board.feed([f"{name}30{at % 3}" for at in range(12)], 0)) == 12
    assert len(board.shown) == 1


def test_without_a_clock_the_rate_is_measured_past_a_backlog():
    board = Board("rig", ReadingSettings(), print)
    readings = board.feed(["MQ2,MQ3", *["301,1500"] * 30], 0)
    for at in range(1, 20):
        readings += board.feed(["302,1501"], at / 4)
    assert (board.period, len(readings)) == (0.25, 49)


def test_bare_rows_with_no_known_humidity_are_told_of_the_option():
    said = []
    Board("rig", ReadingSettings(), said.append).feed([f"30{at},150{9 - at},9{at}0" for at in (1, 5, 2, 4)], 0)
    assert "--columns" in said[-1]


def test_unnamed_columns_that_may_be_humidity_stop_it():
    with pytest.raises(CirlError, match="--columns"):
        Board("rig", ReadingSettings(), print).feed(
            [f"30{at},150{9 - at},9{at}0,22.{at},4{at}" for at in (1, 5, 2, 4)], 0
        )


@pytest.mark.parametrize(
    ("values", "kind", "found"),
    [
        ([5, 6, np.nan, np.nan, np.nan], "humidity", "missing"),
        ([1000, 1023, 1023, 1023, 1023], "sensor", "railed"),
        ([100] * 4, "humidity", "railed"),
        ([412] * 8, "sensor", "flat"),
        ([41] * 30, "humidity", None),
        ([412] * 7 + [413, np.nan], "sensor", None),
    ],
)
def test_faults(values, kind, found):
    assert fault(np.array(values, float), kind) == found
