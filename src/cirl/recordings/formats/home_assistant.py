"""Home Assistant's history, as its page downloads it or its API returns it: a row for each change of a state."""

from dataclasses import replace

import pandas as pd

from cirl.recordings.formats.input_file import InputFile, unreadable_as
from cirl.recordings.formats.json_records import parse_json
from cirl.recordings.formats.tables.readings import seconds_since_1970, table_of_readings
from cirl.recordings.formats.text.body import text_frame
from cirl.recordings.notes import Notes
from cirl.recordings.settings import ReadingSettings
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
        return [replace(table_of_readings(file, file.source, readings, on_change=True), readings=readings)]


def with_entities_joined(tables: list[Table], settings: ReadingSettings, notes: Notes) -> list[Table]:
    """Downloads in one folder that hold different entities over the same time are one log."""
    logs: list[list[Table]] = []
    for table in tables:
        if log := next((log for log in logs if table.readings is not None and _adds_entities(table, log)), None):
            log.append(table)
        else:
            logs.append([table])
    joined = []
    for first, *others in logs:
        if others:
            names = [table.sources[0].name for table in (first, *others)]
            notes.add("joined-files", "Histories of different entities were read as one log", names, "file")
            file = InputFile(first.sources[0], b"", settings, Notes())
            readings = pd.concat([table.readings for table in (first, *others)], ignore_index=True)
        joined.append(table_of_readings(file, file.source, readings, on_change=True) if others else first)
    return joined


def _adds_entities(table: Table, log: list[Table]) -> bool:
    ours, theirs = table.readings, log[0].readings
    if ours is None or theirs is None or table.sources[0].file.parent != log[0].sources[0].file.parent:
        return False
    overlap = ours["seconds"].min() <= theirs["seconds"].max() and theirs["seconds"].min() <= ours["seconds"].max()
    return overlap and all(table.columns.keys() & other.columns.keys() == {"time"} for other in log)
