import json

from cirl.recordings import read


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
