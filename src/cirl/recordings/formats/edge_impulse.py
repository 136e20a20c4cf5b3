"""Edge Impulse's samples, in JSON or CBOR, and the `info.labels` of its exports."""

import json
import os
import re
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cirl.recordings.cells.names import distinct
from cirl.recordings.formats.input_file import InputFile, read_bytes, unreadable_as
from cirl.recordings.formats.json_records import parse_json
from cirl.recordings.formats.tables.record_tables import record_tables
from cirl.recordings.formats.tables.records import recordings_in
from cirl.recordings.table import Column, Table

# A sample is called `label.id.json`, where the label may be a dose such as 0.25.
_LABEL_IN_NAME = re.compile(r"(\d+\.\d+|[^.]*)\..+")


def read(file: InputFile) -> list[Table]:
    """The interval is the clock, even beside a sensor called `timestamp`."""
    with unreadable_as(file.name, "Edge Impulse data"):
        if file.data[0] >> 5 in (4, 5) or file.name.lower().endswith(".cbor"):  # CBOR's array and map
            import cbor2

            document = cbor2.load(BytesIO(file.data))
        else:
            document = parse_json(file)
        match document:
            case {"payload": {"interval_ms": interval, "sensors": sensors, "values": values} as payload}:
                names = distinct(["time (ms)", *(str(sensor["name"]) for sensor in sensors)])
                cells = [row if isinstance(row, list) else [row] for row in values]
                rows = [dict(zip(names, [at * float(interval), *row], strict=True)) for at, row in enumerate(cells)]
                label = _LABEL_IN_NAME.fullmatch(file.source.file.stem)
                metadata = {"device": payload.get("device_name")} | ({"label": label[1]} if label else {})
                return record_tables(file, [(metadata, rows)])
        return record_tables(file, recordings_in(file.name, document))


def with_listed_labels(tables: list[Table], listings: list[Path]) -> list[Table]:
    """Label the files that these `info.labels` list. A sample that was relabelled keeps its old name."""
    entries = {}
    for listing in listings:
        with unreadable_as(str(listing), "Edge Impulse's labels"):
            for entry in json.loads(read_bytes(str(listing), listing))["files"]:
                entries[os.path.normpath(listing.parent / entry["path"])] = entry
    with unreadable_as(str(listings[0]), "Edge Impulse's labels"):
        return [_labelled(table, entries) for table in tables]


def _labelled(table: Table, entries: dict[str, Any]) -> Table:
    by_row = np.full(len(table), "", object)
    for source, first, size in zip(table.sources, np.cumsum(table.sizes) - table.sizes, table.sizes, strict=True):
        if entry := entries.get(os.path.normpath(source.file.absolute())):
            label = entry.get("label") or {}
            source.metadata |= {str(name): str(value) for name, value in (entry.get("metadata") or {}).items()}
            source.metadata["label"] = str(label.get("label", ""))
            for span in label.get("labels", ()):
                by_row[first : first + size][span["startIndex"] : span["endIndex"] + 1] = str(span["label"])
    if not by_row.any():
        return table
    return replace(table, columns=table.columns | {"label": Column.of_texts(pa.array(by_row, pa.string()))})
