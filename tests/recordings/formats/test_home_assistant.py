import json

import numpy as np
import pytest

from cirl.recordings import read_text

STATES = {
    "sensor.voc": {0: "10", 30: "11", 60: "13", 120: "12", 150: "15", 180: "14"},
    "sensor.living_room_co2": {0.2: "400", 90.3: "450"},
    "sensor.humidity": {1: "40", 61: "41.5"},
    "input_select.label": {0: "tea"},
}


@pytest.mark.parametrize("form", ["csv", "json"])
def test_a_state_holds_until_it_changes(form):
    runs = [
        [
            {"entity_id": entity, "state": state, "last_changed": f"2024-03-04T10:{t // 60:02.0f}:{t % 60:06.3f}Z"}
            for t, state in states.items()
        ]
        for entity, states in STATES.items()
    ]
    rows = "".join(",".join(row.values()) + "\n" for run in runs for row in run)
    recordings = read_text(json.dumps(runs) if form == "json" else f"entity_id,state,last_changed\n{rows}")
    assert (recordings.channels, recordings.step_seconds, recordings.y[0]) == (("voc", "livingroom_co2"), 30, "tea")
    np.testing.assert_array_equal(recordings.X[0], [[10, 11, 13, 13, 12, 15, 14], [400] * 3 + [450] * 4])
    assert recordings.confounders.iloc[0, 0].tolist() == [40] * 2 + [41.5] * 5
