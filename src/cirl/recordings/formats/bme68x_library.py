"""What the examples of Bosch's BME68x library print: an ordinary table, with the sensor's status in hexadecimal."""

import re
from dataclasses import replace

import numpy as np

from cirl.recordings.cells.names import pair
from cirl.recordings.cells.vocabulary import kind_of
from cirl.recordings.formats import delimited
from cirl.recordings.formats.input_file import InputFile
from cirl.recordings.formats.text.body import Body
from cirl.recordings.notes import Notes
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.table import Column, Table

_GAS_IS_VALID = 0x20
_NAMES = ("Status", "Gas resistance")
_VALID = {0xA0, 0xB0}


def read(file: InputFile) -> list[Body]:
    return [replace(body, finish=_without_invalid_readings) for body in delimited.read(file)]


def _without_invalid_readings(table: Table, bodies: list[Body], settings: ReadingSettings, notes: Notes) -> Table:
    status, gas = map(pair(_NAMES, table.columns).get, _NAMES)
    if not (status and gas):
        return table
    codes, texts = table.columns[status].words()
    flags = [int(text, 16) if re.fullmatch(r"(?i)(0x)?[89a-f][0-9a-f]", text) else 0xFF for text in texts.to_pylist()]
    if _VALID.isdisjoint(flags) and set(flags) != {0x80}:  # some other kind of status
        return table
    invalid = (np.array(flags, int) & _GAS_IS_VALID == 0)[codes]
    text = "The sensor's own status marks some readings as not valid, so they count as missing"
    notes.add("sensor-fault", text, table.places(invalid), "row", invalid.sum())
    measured = [gas, *(name for name in table.columns if kind_of(name) in ("humidity", "temperature", "pressure"))]
    columns = {name: Column.of_numbers(np.where(invalid, np.nan, table.columns[name].numbers)) for name in measured}
    alone = not any(kind_of(name) in (None, "sensor") for name in table.columns if name != gas and "ndex" not in name)
    return replace(table, columns=table.columns | columns, implied={"channels": [gas]} if alone else {})
