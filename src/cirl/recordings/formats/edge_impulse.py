"""Edge Impulse's data acquisition format."""

from cirl.recordings.cells.names import distinct
from cirl.recordings.formats import json_records
from cirl.recordings.formats.input_file import InputFile, unreadable_as
from cirl.recordings.formats.tables.record_tables import record_tables
from cirl.recordings.table import Table


def read(file: InputFile) -> list[Table]:
    """The label is the start of the file's name, and the interval is the clock, even beside a `timestamp` sensor."""
    match json_records.parse_json(file):
        case {"payload": {"interval_ms": interval, "sensors": sensors, "values": values} as payload}:
            with unreadable_as(file.name, "Edge Impulse data"):
                names = distinct(["time (ms)", *(str(sensor["name"]) for sensor in sensors)])
                cells = [row if isinstance(row, list) else [row] for row in values]
                rows = [dict(zip(names, [at * float(interval), *row], strict=True)) for at, row in enumerate(cells)]
            label = {"label": file.source.file.name.partition(".")[0]} if "." in file.source.file.stem else {}
            return record_tables(file, [({"device": payload.get("device_name")} | label, rows)])
    return json_records.read(file)
