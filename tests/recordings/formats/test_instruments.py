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


def cyranose(idle, ambient, date):
    flags = [0] * idle + [1] * ambient + [3] * 6 + [7] * 4 + [0] * (idle + 2)
    rows = [
        f"{70 + row / 2:.6f}, 0, 33.9, 4095.0, {flag}, {2 + flag + row / 1000}, {1 + flag}"
        for row, flag in enumerate(flags)
    ]
    head = '"Time","","Ambient Temp [C]","Battery Raw Reading","Flag","S1","S2"'
    return "\n".join(['"Sensigent +++ Cyranose 320 unit"', f'"{date}","3:8 PM","Heater ON"', head, *rows, ""])


def test_cyranose_exports_line_up_at_the_sample_and_carry_their_date(write, tmp_path):
    write("mint/1.csv", cyranose(3, 5, "6/7/2026"))
    write("blank/1.csv", cyranose(9, 6, "7/22/2026"))
    recordings = read(tmp_path, group="date")
    assert (recordings.channels, recordings.baseline, recordings.step_seconds) == (("S1", "S2"), 5, 0.5)
    for x in recordings.X:
        assert x[1].tolist() == [2] * 5 + [4] * 6 + [8] * 4
    assert list(recordings.groups) == ["2026-07-22", "2026-06-07"]
    assert np.datetime64(int(recordings.about["start"][1]), "s") == np.datetime64("2026-06-07T15:08")


def test_edge_impulse_json(write):
    sensors = [{"name": name, "units": "N/A"} for name in ("timestamp", "COavg", "H2avg")]
    payload = {"interval_ms": 250, "sensors": sensors, "values": [[10, 1.5, 2], [20, 3, 4]]}
    recordings = read(write("Pinot.s1.4r5q.json", json.dumps({"protected": {}, "signature": "0", "payload": payload})))
    assert (recordings.channels, recordings.y[0], recordings.step_seconds) == (("COavg", "H2avg"), "Pinot", 0.25)
    assert recordings.X[0].tolist() == [[1.5, 3], [2, 4]]


def test_edge_impulse_csv_is_labelled_by_name_unless_its_folders_may_be_the_label(write, tmp_path, log):
    for seed, name in enumerate(f"{place}/{label}.{n}.csv" for place in "ab" for label in ("rum", "tea") for n in "12"):
        write(name, log(seed=seed, time=np.arange(12) * 250).rename(columns={"time": "timestamp"}))
    recordings = read(tmp_path / "a")
    assert (list(recordings.y), recordings.step_seconds) == (["rum", "rum", "tea", "tea"], 0.25)
    assert list(read(tmp_path, **recordings.reading, predicting=True).y) == list(recordings.y) * 2
    with pytest.raises(CirlError, match=r"--path .* --label folder"):
        read(tmp_path)


def test_thingspeak_fields_take_the_names_of_their_channel(write, log, holds):
    channel = {"id": 7, "name": "Nose", "field1": "MQ2", "field2": "MQ3", "field3": "Humidity"}
    feeds = [
        {"created_at": f"2024-03-14T10:{row.time:02}:00Z", "entry_id": row.time + 1}
        | {"field1": str(row.MQ2), "field2": str(row.MQ3), "field3": f"{row.humidity}\r\n"}
        for row in log().itertuples()
    ]
    recordings = read(write("feeds.json", json.dumps({"channel": channel, "feeds": feeds})))
    holds(recordings, log())
    assert recordings.step_seconds == 60
