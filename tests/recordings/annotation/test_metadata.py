import json

import numpy as np
import pandas as pd
import pytest

from cirl.errors import CirlError
from cirl.recordings import read, read_text

ROWS = np.arange(12)


@pytest.fixture
def study(write, tmp_path, log):
    """Twelve recordings, read with a manifest that has these further columns."""
    for row in ROWS:
        table = log(seed=row, temp=20 + row + ROWS / 10, pressure=1000 + row, log_MQ2=ROWS / 7 + row % 2)
        write(f"data/{row}.csv", table)

    def study(columns, **settings):
        sheet = pd.DataFrame({"file": ROWS, "label": np.repeat(["ill", "well"], 6)} | columns)
        return read(tmp_path / "data", manifest=write("manifest.csv", sheet), **settings)

    return study


def test_unused_columns_are_kept_for_each_recording(study):
    recordings = study({"smoking": np.tile(["yes", "no"], 6), "age": 30 + ROWS, "site": "07", "source": "ward"})
    assert recordings.metadata.iloc[1].to_dict() == pytest.approx(
        {"pressure": 1001, "log_MQ2": 5.5 / 7 + 1, "smoking": "no", "age": 31, "site": "07", "source (2)": "ward"}
    )
    assert list(recordings.covariates) == ["pressure", "smoking", "age", "site", "source (2)"]


@pytest.mark.parametrize("name", ["subject", "Patient ID", "participant_no", "volunteer", "session", "sample_id"])
def test_a_column_of_people_or_sittings_is_the_group(name, study):
    recordings = study({name: ROWS // 2})
    assert (list(recordings.groups), recordings.roles[name]) == (list(map(str, ROWS // 2)), "group")
    assert study({name: ROWS // 2}, group="none").groups is None


def test_a_subject_column_in_the_files_is_the_group_and_not_a_sensor(log):
    text = pd.concat(log(seed=row, subject=row // 2, take=row, label="ab"[row // 4]) for row in range(8)).to_csv()
    recordings = read_text(text)
    assert (recordings.channels, list(recordings.groups)) == (("MQ2", "MQ3"), list("00112233"))


def test_a_day_that_holds_a_whole_class_is_a_covariate(study):
    recordings = study({"day": ROWS // 6})
    assert (recordings.groups, "day" in recordings.covariates) == (None, True)


@pytest.mark.parametrize("group", [["subject", "day"], "subject,day"])
def test_several_groups(group, study):
    recordings = study({"subject": ROWS // 2, "day": ROWS % 3}, group=group)
    assert recordings.group_columns.astype(int).to_dict("list") == {"subject": list(ROWS // 2), "day": list(ROWS % 3)}
    assert list(recordings.groups) == list(recordings.about["subject"])
    assert list(recordings.covariates) == ["pressure"]


@pytest.mark.parametrize(
    ("settings", "confounders"),
    [
        ({"confounder": "smoking"}, ["humidity", "temp", "smoking"]),
        ({"confounder": "temperature"}, ["humidity", "temp"]),
        ({"confounder": "smoking", "ignore": "temp"}, ["humidity", "smoking"]),
        ({"confounder": ["none", "smoking"]}, ["smoking"]),
        ({"confounder": ["smoking", "humidity"]}, ["humidity", "smoking"]),
        ({"confounder": "none"}, []),
    ],
)
def test_a_named_confounder_is_added_to_the_measured_ones(settings, confounders, study, tmp_path):
    recordings = study({"smoking": ROWS % 2}, **settings)
    assert list(recordings.confounders) == confounders
    saved = {name: value for name, value in recordings.reading.items() if name != "learned"}
    assert list(read(tmp_path / "data", **saved).confounders) == confounders
    assert list(read(tmp_path / "data", **recordings.reading, predicting=True).confounders) == confounders


def test_several_quantities(log, codes):
    doses = {"CO(GT)": np.repeat([1, 2, -200], 4), "NO2(GT)": ROWS * 2.0}
    recordings = read_text(log(**doses).to_csv(), label=list(doses), window=4)
    np.testing.assert_array_equal(recordings.y, [[1, 3], [2, 11]])
    assert (recordings.label_names, "no-label" in codes(recordings)) == (list(doses), True)
    new = read_text(log().to_csv(), **json.loads(json.dumps(recordings.reading)), predicting=True)
    assert (len(new), new.y) == (3, None)
    with pytest.raises(CirlError, match="must all be quantities"):
        read_text(log(kind="tea", **doses).to_csv(), label=["CO(GT)", "kind"], window=4)


def test_recordings_can_be_indexed_and_shown(study):
    recordings = study({"note": "<script>"})
    name = recordings.about["recording"][3]
    for index, rows in [(3, [3]), (-1, [11]), (slice(2, 4), [2, 3]), (ROWS > 9, [10, 11]), (name, [3]), ([], [])]:
        assert list(recordings[index].about["duplicate"]) == rows
    assert len(list(recordings)) == 12
    assert repr(recordings).startswith("<Recordings: 12 of 12 steps, 2 sensors, 2 classes, confounders humidity, temp")
    assert "&lt;script&gt;" in recordings._repr_html_()
