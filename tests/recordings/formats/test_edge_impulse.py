import json

import cbor2
import numpy as np
import pytest

from cirl.errors import CirlError
from cirl.recordings import read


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


def sample(seed):
    values = np.random.default_rng(seed).uniform(1, 2, (12, 2)).tolist()
    return {"payload": {"interval_ms": 250, "sensors": [{"name": "CO"}, {"name": "H2"}], "values": values}}


def test_cbor_and_doses_in_names(write, tmp_path):
    write("0.25.ab1.cbor", cbor2.dumps(sample(0)))
    write("1.5.ab2.json", json.dumps(sample(1)))
    recordings = read(tmp_path)
    assert list(recordings.y) == ["0.25", "1.5"]
    np.testing.assert_array_equal(recordings.X[0].T, sample(0)["payload"]["values"])


def test_the_listing_overrides_names(write, tmp_path, codes):
    spans = [{"label": "air", "startIndex": 0, "endIndex": 4}, {"label": "gin", "startIndex": 5, "endIndex": 11}]
    labels = [{"type": "label", "label": "tea"}, {"type": "unlabeled"}, {"type": "multi-label", "labels": spans}]
    files = [{"path": f"training/rum.{at}.json", "label": label} for at, label in enumerate(labels)]
    write("info.labels", json.dumps({"files": files}))
    for at in range(4):
        write(f"training/rum.{at}.json", json.dumps(sample(at)))
    recordings = read(tmp_path / "training")
    assert list(recordings.y) == ["tea", "air", "gin", "rum"]
    assert [x.shape[1] for x in recordings.X] == [12, 5, 7, 12]
    assert "no-label" in codes(recordings)
