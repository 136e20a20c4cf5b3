"""Home Assistant's history, as its page downloads it or its API returns it: a row for each change of a state."""

import pandas as pd

from cirl.recordings.formats.input_file import InputFile, unreadable_as
from cirl.recordings.formats.json_records import parse_json
from cirl.recordings.formats.tables.readings import seconds_since_1970, table_of_readings
from cirl.recordings.formats.text.body import text_frame
from cirl.recordings.table import Table

# The entity's domain, and the break in `living_room_co2`, where the word "room" would make the column a place.
_NOT_IN_NAMES = r"^(?:sensor|input_\w+)\.|_(?=room_)"


def read(file: InputFile) -> list[Table]:
    with unreadable_as(file.name, "Home Assistant's history"):
        if file.text.lstrip().startswith("["):  # only an entity's first state need name it
            rows = pd.DataFrame([{"entity_id": run[0]["entity_id"]} | row for run in parse_json(file) for row in run])
        else:
            rows = text_frame(file.source, file.text, ["entity_id", "state", "last_changed"], file.notes)
        readings = pd.DataFrame(
            {
                "seconds": seconds_since_1970(rows["last_changed"]),
                "name": rows["entity_id"].str.replace(_NOT_IN_NAMES, "", regex=True),
                "value": rows["state"].replace(["unavailable", "unknown"], ""),
            }
        )
        return [table_of_readings(file, file.source, readings, on_change=True)]
