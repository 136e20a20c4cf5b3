"""Instruments whose files are an ordinary table or document, with a meaning of their own."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from cirl.recordings.cells.dates import DAY, read_stamps
from cirl.recordings.cells.names import distinct
from cirl.recordings.formats.archives import unreadable_as
from cirl.recordings.formats.body import Body
from cirl.recordings.formats.records import Row, pieces_of
from cirl.recordings.formats.text import cells_of
from cirl.recordings.notes import Notes
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.table import Source, Table

_IDLE, _AMBIENT = 0, 1


def is_cyranose(body: Body) -> bool:
    return "Flag" in body.head.names and "Cyranose" in body.head.text


def cyranose_table(table: Table, bodies: list[Body], settings: ReadingSettings, notes: Notes) -> Table:
    """Give each export its banner's date, and set aside the idle rows, whose number is the operator's doing."""
    banners = [[*filter(str.strip, body.head.text.split("\n")), ""][1] for body in bodies]
    texts = [" ".join(cells_of(line, body.head.separator)[:2]) for line, body in zip(banners, bodies, strict=True)]
    stamps = read_stamps(pa.array(texts))
    # The instrument's software writes the month first, unless a date shows otherwise.
    usual, other = stamps.days[:: 1 if settings.dates == "day-first" else -1]
    for body, day, clock in zip(bodies, np.where(np.isnan(usual), other, usual), stamps.clock, strict=True):
        if not np.isnan(day):
            body.source.metadata["date"] = str(np.datetime64(int(day), "D"))
            body.source.began = DAY * day + np.nan_to_num(clock)
    flag = table.columns["Flag"].numbers
    idle = (flag == _IDLE) & (np.bincount(table.owner, flag == _AMBIENT) > 0)[table.owner]
    notes.add(
        "idle-rows", "Idle rows before and after the exposures were left out", table.places(idle), "row", idle.sum()
    )
    implied = {"phase": "Flag", "ambient": [str(_AMBIENT)], "time_unit": "s"} if (flag == _AMBIENT).any() else {}
    return replace(table.keep(~idle), implied=implied)


def pieces_by_maker(source: Source, document: Any) -> list[tuple[Row, list[Row]]]:
    """A JSON document's recordings, by its maker's rules where the maker is known."""
    if _is_edge_impulse(document):
        return [_edge_impulse_piece(source, document)]
    return pieces_of(source.name, _with_thingspeak_names(document))


def _with_thingspeak_names(document: Any) -> Any:
    """ThingSpeak's `feeds` call their values `field1` and so on, and its `channel` says what each is."""
    match document:
        case {"channel": dict(channel), "feeds": list(feeds)} if all(isinstance(feed, dict) for feed in feeds):
            names = {field: str(name) for field, name in channel.items() if field.startswith("field") and name}
            return [
                dict(zip(distinct(names.get(field, field) for field in feed), feed.values(), strict=True))
                for feed in feeds
            ]
    return document


def _is_edge_impulse(document: Any) -> bool:
    payload = document.get("payload") if isinstance(document, dict) else None
    return isinstance(payload, dict) and {"interval_ms", "sensors", "values"} <= payload.keys()


def _edge_impulse_piece(source: Source, document: Row) -> tuple[Row, list[Row]]:
    """The label is the start of the file's name, and the interval is the clock, even beside a `timestamp` sensor."""
    payload = document["payload"]
    with unreadable_as(source.name, "Edge Impulse data"):
        names = distinct(["time (ms)", *(str(sensor["name"]) for sensor in payload["sensors"])])
        rows = [
            dict(
                zip(
                    names,
                    [step * float(payload["interval_ms"]), *(row if isinstance(row, list) else [row])],
                    strict=True,
                )
            )
            for step, row in enumerate(payload["values"])
        ]
    metadata = {"device": payload.get("device_name")}
    return metadata | ({"label": source.file.name.partition(".")[0]} if "." in source.file.stem else {}), rows
