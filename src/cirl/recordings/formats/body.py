"""The lines below a header to a table: the one path for delimited text and workbooks."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cirl.recordings.formats.head import Head, is_value
from cirl.recordings.formats.text import CELL, COMMENT, cells_of
from cirl.recordings.names import key
from cirl.recordings.notes import Notes
from cirl.recordings.numerals import as_columns, matches
from cirl.recordings.settings import Settings
from cirl.recordings.table import Source, Table, ranges

_REMARKS = "Lines that are not data were passed over; --marker cuts a log at such lines"
_SUMMARY = r"(?i)^(grand )?(totals?|sum|mean|average|avg|median|min|max|std|st\.? ?dev|sd|count):?$"


@dataclass(frozen=True)
class Body:
    """One source's lines, waiting to be read along with others that have the same columns."""

    source: Source
    head: Head
    text: str
    separator: str

    def is_like(self, other: "Body") -> bool:
        ours, theirs = self.head, other.head
        same = ours.names == theirs.names and ours.separator == theirs.separator and ours.headed == theirs.headed
        return same and self.separator == other.separator


def table_of(bodies: list[Body], settings: Settings, notes: Notes) -> Table:
    head, separator, sources = bodies[0].head, bodies[0].separator, [body.source for body in bodies]
    by_source = pc.split_pattern(pa.array([body.text for body in bodies], pa.string()), "\n")
    lines, owner = by_source.flatten(), pc.list_parent_indices(by_source).to_numpy()
    first_line = np.array([body.head.text.count("\n") + 1 for body in bodies])
    numbers = np.arange(len(lines)) + (first_line - by_source.offsets.to_numpy()[:-1])[owner]

    split = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(lines)) if separator == " " else None
    split = pc.split_pattern(lines, separator) if split is None else split
    starts, widths = split.offsets.to_numpy()[:-1], split.value_lengths().to_numpy()
    blank = pc.binary_length(pc.utf8_trim(lines, f" \t\xa0{separator}")).to_numpy() == 0
    whole = ~blank & _of_full_width(split, widths, owner, blank, len(head.names))
    if any("#" in body.text or "/" in body.text for body in bodies):
        whole &= ~matches(lines, f"^{COMMENT}")

    flat = split.flatten()
    if separator != " " and any(" " in body.text or (separator != "\t" and "\t" in body.text) for body in bodies):
        flat = pc.utf8_trim_whitespace(flat)
    starts, widths = starts[whole], widths[whole]
    cells = {name: flat.take(pa.array(starts + at, mask=widths <= at)) for at, name in enumerate(head.names)}
    del split, flat
    decimal = None if separator == "," else settings.decimal
    columns = as_columns(cells, owner[whole], sources, decimal, notes, semicolons=head.separator == ";")
    table = Table(columns, sources, owner[whole], numbers[whole], head.headed, head.separator)
    sound = ~(_worded(table) | _partial(table) | _summaries(table))
    noisy = np.bincount(owner[~whole & ~blank], minlength=len(sources)) + [source.cut_off for source in sources] > 0
    sound &= ~_missing_decimals(table, np.flatnonzero(noisy[table.owner]))

    whole[whole] = sound
    odd = np.flatnonzero(~whole & ~blank)
    for line, text in zip(odd, lines.take(odd).to_pylist(), strict=True):
        _remark(sources[owner[line]], int(numbers[line]), text, separator, head, notes)
    for source, size in zip(sources, np.bincount(table.owner[sound], minlength=len(sources)).tolist(), strict=True):
        source.rows = size
    notes.empty([s.name for s in sources if not s.rows])
    return table.keep(sound)


def _of_full_width(split: pa.Array, widths: np.ndarray, owner: np.ndarray, blank: np.ndarray, names: int) -> np.ndarray:
    """A row may end in spare separators, and may lack last cells only where that is its file's habit."""
    whole = widths == names
    wide = np.flatnonzero((widths > names) & ~blank)
    spare = pc.binary_join(pc.list_slice(split.take(wide), names), "")
    whole[wide] = matches(spare, r"^\s*(#.*)?$")
    for source in np.unique(owner[(widths < names) & ~blank]):
        rows = slice(*np.searchsorted(owner, [source, source + 1]))
        counts = np.bincount(np.minimum(widths[rows][~blank[rows]], names), minlength=2)
        usual = len(counts) - 1 - (counts * np.arange(len(counts)) ** 2)[::-1].argmax()
        whole[rows] |= (widths[rows] >= usual) & (widths[rows] < names) & (2 * usual > names)
    return whole


def _worded(table: Table) -> np.ndarray:
    """Repeated headers, units and messages: rows with as many words as numbers where numbers belong."""
    numeric = [column for column in table.columns.values() if column.is_numeric]
    if not any(column.worded.any() for column in numeric):
        return np.zeros(len(table), bool)
    words = np.sum([column.worded for column in numeric], axis=0)
    return (words > 0) & (words >= np.sum([~np.isnan(column.numbers) for column in numeric], axis=0))


def _partial(table: Table) -> np.ndarray:
    """A capture that starts inside a row has its values in the wrong columns, and empty cells after them."""
    partial = np.zeros(len(table), bool)
    firsts = (np.cumsum(table.sizes) - table.sizes)[table.sizes > 2]
    last = [column for column in table.columns.values() if column.is_numeric][-2:]
    if len(table.columns) > 3 and len(last) == 2:
        lacking = [np.isnan(column.numbers[firsts]) & ~np.isnan(column.numbers[firsts + 1]) for column in last]
        empty = [~matches(column.cells.take(firsts), ".") for column in last]
        partial[firsts] = np.all(lacking + empty, axis=0)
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


def _remark(source: Source, line: int, text: str, separator: str, head: Head, notes: Notes) -> None:
    source.remarks.append((line, text.replace(CELL, " ")))
    cells = list(filter(None, cells_of(text, separator)))
    if len(cells) == len(head.names):
        keys, names = list(map(key, cells)), list(map(key, head.names))
        if keys != names and sorted(keys) == sorted(names):
            question = "a second header lists the columns in another order. Split the file there."
            notes.doubt(f"{source.name} line {line}", question, "the first order holds")
    if not re.match(COMMENT, text) and 2 * sum(map(is_value, cells[:50])) > len(cells[:50]):
        notes.damaged([f"{source.name} line {line}"])
    else:
        notes.add("remarks", _REMARKS, [source.name], "line")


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
