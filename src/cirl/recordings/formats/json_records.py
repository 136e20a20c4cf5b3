"""JSON and JSON Lines."""

from contextlib import suppress
from typing import Any

from cirl.errors import CirlError
from cirl.recordings.formats.input_file import InputFile
from cirl.recordings.formats.tables.record_tables import record_tables
from cirl.recordings.formats.tables.records import lenient_json, recordings_in, too_deep
from cirl.recordings.table import Table


def read(file: InputFile) -> list[Table]:
    return record_tables(file, recordings_in(file.name, parse_json(file)))


def parse_json(file: InputFile) -> Any:
    """One document, or the list of a file's one-line documents."""
    try:
        return lenient_json(file.text)
    except RecursionError:
        raise too_deep(file.name) from None
    except ValueError as error:
        lines = {number: line for number, line in enumerate(file.text.split("\n"), 1) if line.strip("[], \t")}
        parsed = {}
        for number, line in lines.items():
            with suppress(ValueError, RecursionError):
                parsed[number] = lenient_json(line.strip().rstrip(","))
        records = [record for record in parsed.values() if isinstance(record, dict | list)]
        if 2 * len(records) < len(lines) or not records:
            raise CirlError(f"{file.name}: is not valid JSON ({error}). Mend it there.") from error
        file.notes.damaged(f"{file.name} line {number}" for number in lines if number not in parsed)
        return records if len(records) > 1 else records[0]
