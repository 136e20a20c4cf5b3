import json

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
