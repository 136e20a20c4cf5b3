"""Rows that have the right number of cells and are still no data."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cirl.recordings.cells.numerals import matches
from cirl.recordings.formats.text.header import is_value
from cirl.recordings.notes import Notes
from cirl.recordings.table import Source, Table, ranges

_SUMMARY = r"(?i)^(grand )?(totals?|sum|mean|average|avg|median|min|max|std|st\.? ?dev|sd|count):?$"


def valid_rows(table: Table, noisy: np.ndarray) -> np.ndarray:
    """The rows to keep. `noisy` marks the sources that have other damaged lines."""
    return ~(
        _worded(table)
        | _dashes(table)
        | _partial(table)
        | _summaries(table)
        | _missing_decimals(table, np.flatnonzero(noisy[table.owner]))
    )


def _worded(table: Table) -> np.ndarray:
    """Repeated headers, units and messages: rows with more words than numbers where numbers belong."""
    columns = list(table.columns.values())
    if not any(column.worded.any() for column in columns):
        return np.zeros(len(table), bool)
    filled = np.sum([~np.isnan(column.numbers) for column in columns], axis=0)
    # Where messages outnumber the rows, only the fullest rows show which columns hold numbers.
    fullest = filled >= max(filled.max(), np.quantile(filled, 0.25) + 2)
    numeric = [each for each in columns if each.is_numeric or (fullest.sum() > 2 and not each.worded[fullest].any())]
    if not numeric:
        return np.zeros(len(table), bool)
    words = np.sum([column.worded for column in numeric], axis=0)
    numbers = np.sum([~np.isnan(column.numbers) for column in numeric], axis=0)
    return (words > numbers) | ((words == numbers) & numeric[0].worded)


def _dashes(table: Table) -> np.ndarray:
    """A first row without any number, as when a row of units says `-` for each."""
    found = np.zeros(len(table), bool)
    firsts = (np.cumsum(table.sizes) - table.sizes)[table.sizes > 1]
    empty = [
        np.all([np.isnan(c.numbers[rows]) for c in table.columns.values()], axis=0) for rows in (firsts, firsts + 1)
    ]
    found[firsts] = empty[0] & ~empty[1]
    return found


def _partial(table: Table) -> np.ndarray:
    """A capture that starts inside a row has its values in the wrong columns, and empty cells after them."""
    partial = np.zeros(len(table), bool)
    firsts = (np.cumsum(table.sizes) - table.sizes)[table.sizes > 2]
    last = [column for column in table.columns.values() if column.is_numeric][-2:]
    if len(table.columns) > 3 and len(last) == 2:
        lacking = [np.isnan(column.numbers[firsts]) & ~np.isnan(column.numbers[firsts + 1]) for column in last]
        if not np.all(lacking, axis=0).any():
            return partial
        empty = [~matches(column.cells.take(firsts).cast(pa.string()), ".") for column in last]
        # A meter that is slow to start leaves cells empty too, but the others then match the next row's.
        pairs = [(column.numbers[firsts], column.numbers[firsts + 1]) for column in table.columns.values()]
        with np.errstate(all="ignore"):
            shifted = np.any([np.abs(first - second) > np.abs(second) / 2 + 2 for first, second in pairs], axis=0)
        partial[firsts] = np.all([*lacking, *empty, shifted], axis=0)
    return partial


def _summaries(table: Table) -> np.ndarray:
    """Totals and means below the data."""
    found = np.zeros(len(table), bool)
    stops, counts = np.cumsum(table.sizes), (table.sizes - 1).clip(0, 6)
    foot = ranges(stops - counts, counts)
    for column in table.columns.values():
        rows = foot[column.worded[foot]]
        for row in rows[matches(column.cells.take(rows), _SUMMARY)] if len(rows) else ():
            around = column.cells[row - 1 : stops[table.owner[row]]].to_pylist()
            found[row] = around.count(around[1]) == 1  # a subject called Max fills more than one row
    return found


def _missing_decimals(table: Table, rows: np.ndarray) -> np.ndarray:
    """A `0.` after a run of `0.29`s has lost characters, where other lines show the connection to be noisy."""
    found = np.zeros(len(table), bool)
    firsts = np.cumsum(table.sizes) - table.sizes
    for column in table.columns.values() if len(rows) else ():
        for row in rows[pc.ends_with(column.cells.take(rows), ".").fill_null(False).to_numpy(zero_copy_only=False)]:
            above = column.cells[max(row - 8, firsts[table.owner[row]]) : row].to_pylist()
            found[row] |= not column.worded[row] and len(above) == 8 and _fixed_decimals(above) > 1
    return found


def _fixed_decimals(cells: list[str]) -> int:
    """The number of decimals that all these cells have, else 0."""
    places = {_decimals(cell or "") for cell in cells}
    return places.pop() if len(places) == 1 else 0


def _decimals(cell: str) -> int:
    match = re.search(r"[.,](\S*)$", cell)
    return len(match[1]) if match else 0


def without_cut_off_end(source: Source, text: str, separator: str, notes: Notes) -> str:
    """Drop an unfinished last line whose last cell is shorter than those above allow, as `0.0` after `0.05`s."""
    if text.endswith("\n"):
        return text
    *lines, unfinished = text[-20000:].split("\n")
    mark = None if separator == " " else separator
    ends = [line.rsplit(mark, 1)[-1].strip() for line in [*lines[-17:], unfinished] if line.strip()]
    if len(ends) < 5 or not unfinished.strip():
        return text
    *above, last = ends[-9:]
    if not is_value(last):
        cut = len(set(above)) == 1 and above[0].startswith(last) and 0 < len(last) < len(above[0])
    elif all(cell.isdecimal() for cell in [*above, last]):
        cut = len(last) < min(map(len, above)) and 5 * float(last) < min(map(float, above))
    else:  # only a logger that pads with zeros never writes fewer decimals
        cut = any(cell.endswith("0") for cell in above) and _decimals(last) < _fixed_decimals(above) > 1
    if not cut:
        return text
    notes.damaged([f"{source.name} last line"])
    source.cut_off = True
    return text[: text.rfind("\n") + 1]
