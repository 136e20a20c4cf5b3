import json

import numpy as np
import pytest

from cirl.errors import CirlError
from cirl.recordings import read

KEYS = ["label_tag", "sensor_index", "timestamp_since_poweron", "real_time_clock", "relative_humidity"]


KEYS += ["resistance_gassensor", "heater_profile_step_index", "error_code", "scanning_enabled"]


def bosch(scans=3, error_at=None, **style):
    """Two interleaved sensors, whose resistance spells out the scan, the sensor and the step."""
    steps = [(scan, step, sensor) for scan in range(scans) for step in range(10) for sensor in range(2)]
    block = [
        [
            1001 + (scan > 0),
            sensor,
            500 * row,
            0,
            40.5 + step,
            1000 * scan + 100 * sensor + step,
            step,
            int(row == error_at),
            True,
        ]
        for row, (scan, step, sensor) in enumerate(steps)
    ]
    return json.dumps({"rawDataBody": {"dataColumns": [{"key": key} for key in KEYS], "dataBlock": block}}, **style)


@pytest.mark.parametrize("style", [{}, {"indent": "\t"}, {"sort_keys": True}])
def test_a_bosch_recording_is_one_sensors_whole_scan(style, write, codes):
    names = [(1002, "old name"), (1002, "Coffee")]
    write("a.bmelabelinfo", json.dumps({"labelInformation": [{"labelTag": t, "labelName": n} for t, n in names]}))
    recordings = read(write("a.bmerawdata", bosch(error_at=25, **style)), group="sensor")
    np.testing.assert_array_equal(recordings.X, [[start + np.arange(10)] for start in (0, 100, 1000, 2000, 2100)])
    assert list(recordings.y) == ["1001", "1001", "Coffee", "Coffee", "Coffee"]
    assert list(recordings.groups) == list("01001")
    assert (recordings.rows, recordings.dated) == (60, False)
    assert codes(recordings) == {"incomplete-scans", "unnamed-tag"}


def test_a_bosch_file_that_lost_power_keeps_its_whole_scans(write, codes):
    recordings = read(write("a.bmerawdata", bosch()[:-200]))
    assert len(recordings) == 4
    assert "damaged-rows" in codes(recordings)


def test_an_impossible_bosch_time_costs_one_scan(write):
    assert len(read(write("a.bmerawdata", bosch().replace("[1001, 0, 0, 0,", "[1001, 0, 1e999, 1e999,")))) == 5


def test_a_garbled_bosch_row_costs_one_scan(write, codes):
    recordings = read(write("a.bmerawdata", bosch().encode().replace(b" 2105,", b" 2\xff05,")))
    assert [x[0, 0] for x in recordings.X] == [0, 100, 1000, 1100, 2000]
    assert "damaged-rows" in codes(recordings)


def test_a_bosch_scan_cannot_be_windowed(write):
    with pytest.raises(CirlError, match="one scan of 10"):
        read(write("a.bmerawdata", bosch()), window=30)


def test_a_specimen_names_its_label_its_profile_and_the_scans_to_drop(write):
    keys = ["resistance_gassensor", "timestamp_since_poweron", "error_code", "cycle_step_index", "cycle_id"]
    specimen = {
        "specimenData": {"label": "mint"},
        "heaterProfiles": [{"id": 4, "uid": "heater_354", "steps": [{"temperature": 320, "duration": 5}] * 3}],
        "sensors": [{"id": 9, "index": 2}],
        "sensorConfigs": [{"sensorId": 9, "heaterProfileId": 4}],
        "dataColumns": [{"key": key} for key in keys],
        "specimenDataPoints": [[500.5 + n, 100 * n, 0, n % 3, n // 3] for n in range(9)],
        "cycles": [{"id": n, "sensorId": 9, "dropped": n == 1} for n in range(3)],
    }
    recordings = read(write("a.bmespecimen", json.dumps({"data": specimen})))
    assert [x[0, 0] for x in recordings.X] == [500.5, 506.5]
    assert recordings.about.loc[0, ["label", "heater", "sensor"]].tolist() == ["mint", "heater_354", "2"]
