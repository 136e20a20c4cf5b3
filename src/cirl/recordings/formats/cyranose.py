"""The Cyranose 320's CSV export."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from cirl.recordings.cells.dates import DAY, read_stamps
from cirl.recordings.formats import delimited
from cirl.recordings.formats.input_file import InputFile
from cirl.recordings.formats.text.body import Body
from cirl.recordings.formats.text.dialect import cells_of
from cirl.recordings.notes import Notes
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.table import Table

_IDLE, _AMBIENT = 0, 1


def read(file: InputFile) -> list[Body]:
    return [replace(body, finish=_finish) if "Flag" in body.header.names else body for body in delimited.read(file)]


def _finish(table: Table, bodies: list[Body], settings: ReadingSettings, notes: Notes) -> Table:
    """Give each export its banner's date, and set aside the idle rows, whose count depends on the operator."""
    banners = [[*filter(str.strip, body.header.text.split("\n")), ""][1] for body in bodies]
    texts = [" ".join(cells_of(line, body.header.separator)[:2]) for line, body in zip(banners, bodies, strict=True)]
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
