"""ThingSpeak's JSON: `feeds` call their values `field1` and so on, and `channel` says what each is."""

from cirl.recordings.cells.names import distinct
from cirl.recordings.formats.input_file import InputFile
from cirl.recordings.formats.json_records import parse_json
from cirl.recordings.formats.tables.record_tables import record_tables
from cirl.recordings.formats.tables.records import recordings_in
from cirl.recordings.table import Table


def read(file: InputFile) -> list[Table]:
    match document := parse_json(file):
        case {"channel": dict(channel), "feeds": list(feeds)} if all(isinstance(feed, dict) for feed in feeds):
            names = {field: str(name) for field, name in channel.items() if field.startswith("field") and name}
            document = [dict(zip(distinct(map(names.get, feed, feed)), feed.values(), strict=True)) for feed in feeds]
    return record_tables(file, recordings_in(file.name, document))
