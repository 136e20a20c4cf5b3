"""Weka's ARFF. SciPy's reader is not used, as it refuses text attributes, sparse rows and accented labels."""

import re
from dataclasses import replace

import numpy as np

from cirl.errors import CirlError
from cirl.recordings import limits
from cirl.recordings.cells.names import distinct
from cirl.recordings.cells.vocabulary import kind_of
from cirl.recordings.formats.input_file import InputFile, unreadable_as
from cirl.recordings.formats.tables.arrays import a_recording_a_row, numbers_between_commas, series_table, table_from
from cirl.recordings.table import Table

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?im)^\s*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)")
_RELATIONAL = re.compile(r"(?ims)(?<=\srelational)\s.*?^\s*@end\b[^\n]*")
_CELL = re.compile(rf"{_QUOTED}|[^\s,]+")


def read(file: InputFile) -> list[Table]:
    top, *rest = re.split(r"(?im)^\s*@data\s*$", file.text, maxsplit=1)
    attributes = _ATTRIBUTE.findall(_RELATIONAL.sub("", top))
    if not rest or not attributes:
        raise CirlError(f"{file.name}: has no @attribute or no @data line, so it is not an ARFF file.")
    limits.check_width(file.name, len(attributes))
    names, kinds = distinct(_unquoted(name) for name, _ in attributes), [kind.strip() for _, kind in attributes]
    # Weka's class is the last attribute.
    label = names[-1] if kinds[-1].startswith("{") and "label" not in map(kind_of, names) else None
    with unreadable_as(file.name, "ARFF"):
        rows = _rows(file, rest[0], top.count("\n") + 1, kinds)
        if kinds[0].lower() == "relational":  # the UEA archive: a line of the first cell for each channel
            series = [np.array([numbers_between_commas(line) for line in row[0].split("\\n")]) for row in rows]
            table = series_table(file, series, [dict(zip(names[1:], row[1:], strict=True)) for row in rows])
        else:
            columns = dict(zip(names, zip(*rows, strict=True), strict=True))
            table = table_from(columns, [file.source], [len(rows)], file.settings, file.notes)
            logged = {"time", "date", "recording"} & set(map(kind_of, names)) or "date" in map(str.lower, kinds)
            cut = file.settings.window or file.settings.recording or file.settings.time not in (None, "none")
            table = table if logged or cut else a_recording_a_row(table)
    return [replace(table, implied={"label": label} if label else {})]


def _rows(file: InputFile, text: str, first_line: int, kinds: list[str]) -> list[list[str]]:
    # In a sparse row, an attribute that is not listed is 0, or the first of its named values.
    zeros = [_unquoted(_CELL.findall(kind.strip("{}"))[0]) if kind.startswith("{") else "0" for kind in kinds]
    rows = []
    for number, line in enumerate(map(str.strip, text.split("\n")), first_line):
        if not line or line.startswith("%"):
            continue
        cells = [_unquoted(cell) for cell in _CELL.findall(re.sub(r",\s*\{[\d.]+\}$", "", line).strip("{}"))]
        if line.startswith("{"):
            listed = dict(zip(map(int, cells[::2]), cells[1::2], strict=True))
            cells = [listed.get(at, zero) for at, zero in enumerate(zeros)]
        if len(cells) == len(kinds):
            rows.append(["" if cell == "?" else cell for cell in cells])
        else:
            file.notes.damaged([f"{file.name} line {number}"])
    if not rows:
        raise CirlError(f"{file.name}: holds no row with a value for each of its {len(kinds)} attributes.")
    return rows


def _unquoted(cell: str) -> str:
    return re.sub(r"""\\(['"\\%])""", r"\1", cell[1:-1]) if cell[0] in "'\"" else cell
