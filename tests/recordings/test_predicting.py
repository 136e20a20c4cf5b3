"""Reading new files with the settings that a model remembers."""

import json

import numpy as np
import pytest

from cirl.errors import CirlError
from cirl.recordings import read, read_text


@pytest.fixture
def reading(write, tmp_path, log):
    for seed in range(4):
        write(f"old/lab_{'ab'[seed % 2]}_{seed}.csv", log(20, seed, temp=log(20, seed)["humidity"] / 2))
    manifest = write("manifest.csv", "file,day\n" + "\n".join(f"lab_{'ab'[n % 2]}_{n},{n}" for n in range(4)))
    settings = {
        "path": "{place}_{label}_*.csv",
        "manifest": manifest,
        "group": "day",
        "baseline": "3s",
        "length": "12s",
    }
    return json.loads(json.dumps(read(tmp_path / "old", **settings).reading))


def test_new_files_need_no_label_group_confounder_or_like_name(reading, write, log, holds):
    table = log(30, 9, humidity=None, extra=5)
    recordings = read(write("new/x.csv", table.iloc[:, ::-1].to_csv(sep=";", decimal=",")), **reading, predicting=True)
    holds(recordings, table[:12])
    assert (recordings.y, recordings.groups, recordings.baseline) == (None, None, 3)
    assert list(recordings.confounders) == ["humidity", "temp"]
    assert np.isnan(recordings.confounders.iloc[0, 0]).all()


def test_labels_are_spelt_as_in_training(reading, write, log):
    assert read(write("new/lab_B_1.csv", log()), **reading, predicting=True).y[0] == "b"


def test_the_grid_is_remembered(reading, log, holds):
    fast = log(23, time=np.arange(23) / 2)
    holds(read_text(fast.to_csv(), **reading, predicting=True), fast[::2])


def test_rows_without_a_header_take_the_training_files_columns(reading, log, holds):
    holds(read_text(log(temp=20).to_csv(header=False, index=False), **reading, predicting=True), log())


def test_bare_sensor_values_are_enough(reading, log, holds):
    table = log(time=None, humidity=None)
    holds(read_text(table.to_csv(header=False, index=False), **reading, predicting=True), table)


def test_a_log_that_was_not_cut_is_reported(log, codes):
    reading = read_text(log().to_csv()).reading
    assert codes(read_text(log(60).to_csv(), **reading, predicting=True)) >= {"too-long"}


def test_a_channel_that_no_file_has_is_an_error(reading, write, log):
    with pytest.raises(CirlError, match=r"x\.csv: lacks the channel 'MQ3'"):
        read(write("x.csv", log(MQ3=None)), **reading, predicting=True)


def test_a_new_manifest_must_fit(reading, write, log):
    with pytest.raises(CirlError, match=r"absent\.csv"):
        read(write("x.csv", log()), **reading | {"manifest": "absent.csv"}, predicting=True)


def test_no_recording_depends_on_those_read_with_it(reading, write, tmp_path, log):
    stamps = [f"2024-03-14 10:00:{2 * n:02}" for n in range(12)]
    changes = [{}, {"MQ2": -200}, {"MQ2": 1023}, {"MQ3": "ERR"}, {"humidity": 100}, {"humidity": 700}, {"time": stamps}]
    changes += [{"time": np.arange(12) * 0.7}, {"time": 1.7e12 + np.arange(12) * 400}, {"MQ2": "1,5"}, {"MQ2": 1.234}]
    files = [write(f"new/{seed}.csv", log(seed=seed, **change)) for seed, change in enumerate(changes)]
    lacking = write("new/99.csv", log(MQ3=None))
    write("new/broken.xlsx", b"PK\x03\x04")
    together = read(tmp_path / "new", **reading, predicting=True)
    assert list(together.about["recording"]) == list(map(str, [*files, lacking]))
    for row, file in enumerate(files):
        alone = read(file, **reading, predicting=True)
        np.testing.assert_array_equal(alone.X[0], together.X[row])
        np.testing.assert_array_equal(alone.confounders.iloc[0, 0], together.confounders.iloc[row, 0])
    assert np.isnan(together.X[-1][1]).all()
    assert (together.X[2][0] == 1023).all()


def test_the_windows_of_a_growing_log_never_change(log):
    seconds = np.cumsum(np.random.default_rng(0).uniform(0.6, 1.4, 60))
    lines = log(60, time=seconds).to_csv(index=False).splitlines(keepends=True)
    whole = read_text("".join(lines), window=10)
    for count in (15, 33, 50):
        sofar = read_text("".join(lines[:count]), **whole.reading, predicting=True)
        np.testing.assert_array_equal(sofar.X, whole.X[: len(sofar)])
