import numpy as np
import pandas as pd
import pytest

from cirl.errors import CirlError
from cirl.recordings import read, read_text


def test_a_long_table(log, holds):
    logs = [
        log(seed=seed, trial=trial, label=label) for seed, (trial, label) in enumerate([(1, "a"), (2, "a"), (2, "b")])
    ]
    stacked = pd.concat(logs)
    for table in (stacked, stacked.sort_values("time", kind="stable")):
        recordings = read_text(table.to_csv(index=False), "all.csv", recording="trial")
        holds(recordings, *logs)
        assert list(recordings.y) == ["a", "a", "b"]
        assert recordings.about["recording"].is_unique
        assert recordings.about["source"].is_unique
    holds(read_text(stacked.to_csv(index=False)), *logs)


def test_a_clock_that_keeps_restarting_starts_recordings(log, holds):
    logs = [log(seed=seed) for seed in range(3)]
    holds(read_text(pd.concat(logs).to_csv(index=False)), *logs)


@pytest.mark.parametrize(
    "labels",
    [
        ["air"] * 12 + ["Tea", "tea"] * 6 + ["air"] * 12,
        ["air", *[""] * 11, "Tea", *[""] * 11, "air", *[""] * 11],
        ["air"] * 5 + ["a#r"] + ["air"] * 6 + ["Tea"] * 5 + [""] + ["Tea"] * 6 + ["air"] * 12,
    ],
)
def test_a_log_is_cut_where_its_label_changes(labels, log, holds):
    table = log(36, label=labels)
    recordings = read_text(table.to_csv(index=False), "log.csv")
    holds(recordings, table[:12], table[12:24], table[24:])
    assert list(recordings.y) == ["air", "Tea", "air"]
    assert recordings.about[["source", "start"]].to_numpy().tolist() == [["log.csv", start] for start in (0, 12, 24)]


def test_unlabelled_stretches_are_left_out_and_reported(log, holds, codes):
    table = log(36, label=["tea"] * 12 + [""] * 12 + ["rum"] * 12)
    recordings = read_text(table.to_csv(index=False))
    holds(recordings, table[:12], table[24:])
    assert codes(recordings) == {"no-label"}


def test_marker_lines(log, holds):
    table = log(27)
    head, *rows = table.to_csv(index=False).splitlines()
    text = "\n".join(
        [head, *rows[:3], "##_CYCLE_1_##", *rows[3:9], "## PUMP ##", *rows[9:15], "##_CYCLE_2_##", *rows[15:]]
    )
    holds(read_text(text, marker="cycle"), table[3:15], table[15:])
    with pytest.raises(CirlError, match="There are: _CYCLE_1_"):
        read_text(text, marker="start")


def test_a_phase_column_starts_recordings_and_gives_the_baseline(log, holds):
    phases = ["purge"] * 2 + ["Baseline"] * 4 + ["sample"] * 8 + ["baseline"] * 6 + ["sample"] * 5 + ["purge"] * 3
    table = log(28, phase=phases, label=["none"] * 6 + ["tea"] * 8 + ["none"] * 6 + ["rum"] * 5 + ["none"] * 3)
    recordings = read_text(table.to_csv(index=False))
    holds(recordings, table[2:14], table[16:])
    assert (recordings.baseline, list(recordings.y)) == (4, ["tea", "rum"])


def test_a_long_recovery_does_not_give_the_label(log):
    table = log(Step=["baseline"] * 3 + ["sample"] * 3 + ["purge"] * 6, label=["none"] * 3 + ["tea"] * 3 + ["none"] * 6)
    recordings = read_text(table.to_csv(index=False))
    assert (recordings.baseline, list(recordings.y)) == (3, ["tea"])


def test_new_files_keep_their_recovery_just_where_those_of_training_did(log, holds):
    cycle = ["ambient"] * 3 + ["sample"] * 5 + ["ambient"] * 4
    one, two = log(phase=cycle), log(24, phase=cycle * 2)
    with_recovery, without = (read_text(table.to_csv(), baseline=3).reading for table in (one, two))
    holds(read_text(two.to_csv(), **with_recovery, predicting=True), two[:15], two[12:])
    holds(read_text(one.to_csv(), **without, predicting=True), one[:8])


@pytest.mark.parametrize(
    "sign",
    [
        {"replicate": np.repeat([1, 2, 3], 8)},
        {"Patient ID": np.repeat(["a", "b", "c"], 8)},
        {"time": np.arange(24) + np.arange(24) // 8 * 3600},
    ],
)
def test_repeats_of_one_label_are_recordings_of_their_own(log, holds, sign):
    table = log(24, label="tea", **sign)
    holds(read_text(table.to_csv(index=False)), table[:8], table[8:16], table[16:])


def test_phases_with_other_names_need_ambient(log, holds):
    text = log(valve=[0] * 3 + [1] * 6 + [0] * 3).to_csv(index=False)
    with pytest.raises(CirlError, match="--ambient"):
        read_text(text, phase="valve")
    recordings = read_text(text, phase="valve", ambient=0)
    holds(recordings, log())
    assert recordings.baseline == 3


@pytest.mark.parametrize(
    "sheet",
    [
        "start,end,label,day\n10,20,tea,1\n40,50,rum,2\n500,510,gin,3",
        "Odour;Day;Start time;Duration (min)\ntea;1;10:00:10;0,166666\nrum;2;10:00:40;0,166666\ngin;3;12:00:00;1",
        "from,to,class,day\n"
        + "\n".join(
            f"01/03/2024 {a},01/03/2024 {b},{c}"
            for a, b, c in [
                ("10:00:10", "10:00:20", "tea,1"),
                ("10:00:40", "10:00:50", "rum,2"),
                ("9:00", "9:01", "gin,3"),
            ]
        ),
    ],
)
def test_a_sheet_of_exposures(sheet, write, tmp_path, log, holds, codes):
    table = log(60, time=pd.date_range("2024-03-01 10:00", periods=60, freq="s"))
    write("log.csv", table)
    recordings = read(tmp_path, exposures=write("sheet.csv", sheet), baseline="4s", group="day")
    holds(recordings, table[6:20], table[36:50])
    assert (list(recordings.y), list(recordings.groups)) == (["tea", "rum"], ["1", "2"])
    assert codes(recordings) == {"exposure-outside"}


def test_exposures_of_several_logs_must_say_whose_they_are(write, log, holds):
    files = [write(f"{seed}.csv", log(seed=seed)) for seed in range(2)]
    with pytest.raises(CirlError, match="column 'file'"):
        read(files, exposures=write("sheet.csv", "start,label\n4,tea"))
    recordings = read(files, exposures=write("sheet.csv", "file,start,label\n1.csv,6,rum\n0.csv,4,tea"))
    holds(recordings, log(seed=0)[4:], log(seed=1)[6:])


def test_windows_hold_one_label_and_keep_their_log_as_their_group(write, tmp_path, log, holds, codes):
    tables = [log(25, seed, label=["a"] * 12 + ["b"] * 13) for seed in range(2)]
    files = [str(write(f"{at}.csv", table)) for at, table in enumerate(tables)]
    recordings = read(tmp_path, window="10s")
    holds(recordings, *(table[start : start + 10] for table in tables for start in (0, 12)))
    assert list(recordings.groups) == list(recordings.about["source"]) == [files[0]] * 2 + [files[1]] * 2
    assert codes(recordings) == {"window-remainder"}
    with pytest.raises(CirlError, match="shorter window"):
        read(tmp_path, window=14)


def test_a_windows_target_is_the_mean_of_its_valid_values(log):
    target = np.r_[1.5, 2.5, -200, 5, [-200] * 4, np.arange(32) / 10]
    text = log(40, **{"CO(GT)": target}).to_csv(index=False, sep=";", decimal=",")
    recordings = read_text(text, label="CO(GT)", window=4, regression=True)
    np.testing.assert_allclose(recordings.y, [3, *target[8:].reshape(-1, 4).mean(axis=1)])
    assert recordings.about["recording"][1] == "input#3"
    with pytest.raises(CirlError, match="--regression"):
        read_text(text, label="CO(GT)", window=4)
    with pytest.raises(CirlError, match="--window"):
        read_text(text, label="CO(GT)", regression=True)


@pytest.mark.parametrize("late", [0, 0.004])
def test_a_clock_that_restarts_halfway_parts_two_recordings(late, log, holds):
    logs = [log(), log(14, seed=1, time=np.arange(14) + late)]
    holds(read_text(pd.concat(logs).to_csv(index=False)), *logs)


@pytest.mark.parametrize("times", [[*range(20), *range(4)], [*range(12), 0, *range(13, 24)]])
def test_a_reset_or_a_garbled_time_is_reported_and_cuts_nothing(times, log, holds, codes):
    recordings = read_text(log(24, time=times).to_csv(index=False))
    holds(recordings, log(24))
    assert codes(recordings) == {"clock-backwards"}


@pytest.mark.parametrize("name", ["cycle", "Cycle No."])
def test_a_cycle_column_cuts_a_log_unless_it_counts_sweeps(name, log, holds):
    table = log(36, **{name: np.arange(36) // 12})
    holds(read_text(table.to_csv(index=False)), table[:12], table[12:24], table[24:])
    holds(read_text(table.to_csv(index=False), window=18), table[:18], table[18:])
    holds(read_text(table.assign(**{name: np.arange(36) // 4}).to_csv(index=False)), table)


@pytest.mark.parametrize("row", [0, 5, 11])
def test_a_mistyped_label_in_a_long_table_makes_no_recording(row, log, holds, codes):
    logs = [log(trial=1, label=np.where(np.arange(12) == row, "tae", "tea")), log(seed=1, trial=2, label="rum")]
    recordings = read_text(pd.concat(logs).to_csv(index=False))
    holds(recordings, *logs)
    assert (list(recordings.y), codes(recordings)) == (["tea", "rum"], {"label-slip"})


def test_phases_in_the_wrong_order_stop_training_and_not_inspection(write, log, holds, codes):
    path = write("a.csv", log(phase=["sample"] * 8 + ["air"] * 4))
    with pytest.raises(CirlError, match="--phase none"):
        read(path)
    holds(guessed := read(path, guess=True), log())
    assert "ambiguous" in codes(guessed)
