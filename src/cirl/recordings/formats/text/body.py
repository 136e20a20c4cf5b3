"""The lines below a header to a table: the one path for delimited text and workbooks."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cirl.recordings.cells.names import distinct, key, pair, select
from cirl.recordings.cells.numerals import as_columns, matches
from cirl.recordings.cells.vocabulary import kind_of
from cirl.recordings.formats.text.damage import valid_rows
from cirl.recordings.formats.text.dialect import CELL, COMMENT, cells_of
from cirl.recordings.formats.text.header import Header, is_value
from cirl.recordings.notes import Notes
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.table import Column, Source, Table, ranges

_REMARKS = "Lines that are not data were passed over; --marker cuts a log at such lines"
# These columns can go straight to numbers. Any other may be a label such as `007`, which must keep its spelling.
_MEASURED = ("sensor", "humidity", "temperature", "pressure", "altitude")


@dataclass(frozen=True)
class Body:
    """One source's lines, waiting to be read along with others that have the same columns."""

    source: Source
    header: Header
    text: str
    separator: str
    finish: "Callable[[Table, list[Body], ReadingSettings, Notes], Table] | None" = None
    """What an instrument's format does to the table once it is parsed."""

    @property
    def first_line(self) -> int:
        return self.header.text.count("\n") + 1

    def is_like(self, other: "Body") -> bool:
        ours, theirs = self.header, other.header
        same = ours.names == theirs.names and ours.separator == theirs.separator and ours.headed == theirs.headed
        return same and (self.separator, self.finish) == (other.separator, other.finish)


def parse_bodies(bodies: list[Body], settings: ReadingSettings, notes: Notes) -> Table:
    """The rows of these bodies. Lines that are no data are reported, and kept as their source's remarks."""
    header, sources = bodies[0].header, [body.source for body in bodies]
    table, odd = _parsed_at_once(bodies, settings, notes) or _parsed_by_line(bodies, settings, notes)
    noisy = np.array([source.cut_off for source in sources])
    noisy[[owner for owner, _ in odd]] = True
    valid = valid_rows(table, noisy)
    odd += zip(table.owner[~valid].tolist(), table.lines[~valid].tolist(), strict=True)
    damaged = Counter[str]()
    for owner, found in groupby(sorted(odd), key=lambda place: place[0]):
        body = bodies[owner]
        lines = body.text.split("\n")
        for _, line in found:
            damaged[body.source.name] += _remark(
                body.source, line, lines[line - body.first_line], body.separator, header, notes
            )
    for source, size in zip(sources, np.bincount(table.owner[valid], minlength=len(sources)).tolist(), strict=True):
        source.rows = size
    notes.empty([source.name for source in sources if not source.rows])
    for source in sources:
        if damaged[source.name] > max(source.rows, 3):
            question = (
                f"{damaged[source.name]:,} rows of numbers do not fit the {len(header.names)} columns of the other "
                f"{source.rows:,}. Give the right --separator, or split the file where its columns change."
            )
            notes.doubt(source.name, question, "they are left out")
    return table.keep(valid)


def _parsed_at_once(
    bodies: list[Body], settings: ReadingSettings, notes: Notes
) -> tuple[Table, list[tuple[int, int]]] | None:
    """Plain comma-separated rows, straight to numbers, in half the time. None if any line is anything else."""
    header, sources = bodies[0].header, [body.source for body in bodies]
    texts = [body.text.rstrip("\n") for body in bodies]
    data = "\n".join([*texts, ""]).encode()
    if bodies[0].separator != "," or b"#" in data or any(source.cut_off for source in sources):
        return None
    asked = select(filter(None, [*(settings.label or ()), *(settings.group or ()), settings.recording]), header.names)[
        0
    ]
    types = {
        name: pa.float64() if kind_of(name) in _MEASURED and name not in asked else pa.string() for name in header.names
    }
    try:
        parsed = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=header.names, use_threads=False, block_size=len(data)),
            pyarrow.csv.ParseOptions(ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=types, null_values=[""], check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    cells = {name: parsed[name].combine_chunks() for name in types}
    counts = np.array([text.count("\n") + 1 for text in texts])
    owner = np.repeat(np.arange(len(bodies)), counts)
    words = {name: pc.utf8_trim_whitespace(cells[name]) for name in types if types[name] == pa.string()}
    read = as_columns(words, owner, sources, None, notes)
    columns = {name: read.get(name) or Column.of_arrow(cells[name]) for name in types}
    if np.logical_and.reduce([np.isnan(column.numbers) for column in columns.values()]).any():
        return None
    lines = ranges(np.array([body.first_line for body in bodies]), counts)
    return Table(columns, sources, owner, lines, header.headed, header.separator), []


def _parsed_by_line(bodies: list[Body], settings: ReadingSettings, notes: Notes) -> tuple[Table, list[tuple[int, int]]]:
    """The lines of full width, and the source and number of each other line that is not blank."""
    header, separator, sources = bodies[0].header, bodies[0].separator, [body.source for body in bodies]
    by_source = pc.split_pattern(pa.array([body.text for body in bodies], pa.string()), "\n")
    lines, owner = by_source.flatten(), pc.list_parent_indices(by_source).to_numpy()
    numbers = ranges(np.array([body.first_line for body in bodies]), by_source.value_lengths().to_numpy())

    spaced = separator == " "
    split = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(lines)) if spaced else pc.split_pattern(lines, separator)
    starts, widths = split.offsets.to_numpy()[:-1], split.value_lengths().to_numpy()
    blank = pc.binary_length(pc.utf8_trim(lines, f" \t\xa0{separator}")).to_numpy() == 0
    whole = ~blank & _of_full_width(lines, split, widths, owner, blank, len(header.names))
    if any("#" in body.text or "/" in body.text for body in bodies):
        whole &= ~matches(lines, f"^{COMMENT}")

    flat = split.flatten()
    if not spaced and any(" " in body.text or (separator != "\t" and "\t" in body.text) for body in bodies):
        flat = pc.utf8_trim_whitespace(flat)
    starts, widths = starts[whole], widths[whole]
    cells = {name: flat.take(pa.array(starts + at, mask=widths <= at)) for at, name in enumerate(header.names)}
    del by_source, lines, split, flat  # each as large as the text
    decimal = None if separator == "," else settings.decimal
    columns = as_columns(cells, owner[whole], sources, decimal, notes, separator=header.separator)
    odd = list(zip(owner[~whole & ~blank].tolist(), numbers[~whole & ~blank].tolist(), strict=True))
    return Table(columns, sources, owner[whole], numbers[whole], header.headed, header.separator), odd


def _of_full_width(
    lines: pa.Array, split: pa.Array, widths: np.ndarray, owner: np.ndarray, blank: np.ndarray, names: int
) -> np.ndarray:
    """A row may end in spare separators or a note. It may lack last cells only if most of its file's rows do."""
    whole = widths == names
    wide = np.flatnonzero((widths > names) & ~blank)
    spare = pc.binary_join(pc.list_slice(split.take(wide), names), "")
    whole[wide] = matches(spare, r"^[\s;]*(#.*|\pL{2}[^\d]*)?$")
    for source in np.unique(owner[(widths < names) & ~blank]):
        rows = slice(*np.searchsorted(owner, [source, source + 1]))
        worded = matches(lines[rows], r"^\s*\pL")
        alike = ~blank[rows] & (~worded | (2 * worded[whole[rows]].sum() >= whole[rows].sum()))  # not `Cycle 3`
        counts = np.bincount(np.minimum(widths[rows][alike], names), minlength=2)
        usual = len(counts) - 1 - (counts * np.arange(len(counts)) ** 2)[::-1].argmax()
        whole[rows] |= alike & (widths[rows] >= usual) & (widths[rows] < names) & (2 * usual > names)
    return whole


def _remark(source: Source, line: int, text: str, separator: str, header: Header, notes: Notes) -> bool:
    """Report a line that is not a row, and say whether it holds data that is lost."""
    source.remarks.append((line, text.replace(CELL, " ")))
    cells = list(filter(None, cells_of(text, separator)))
    if len(cells) == len(header.names):
        keys, names = list(map(key, cells)), list(map(key, header.names))
        if keys != names and sorted(keys) == sorted(names):
            question = "a second header lists the columns in another order. Split the file there."
            notes.doubt(f"{source.name} line {line}", question, "the first order holds")
    if not re.match(COMMENT, text) and 2 * sum(map(is_value, cells[:50])) > len(cells[:50]):
        notes.damaged([f"{source.name} line {line}"])
        return 2 * len(cells) > len(header.names)
    notes.add("remarks", _REMARKS, [source.name], "line")
    return False


def text_frame(source: Source, text: str, known: Sequence[str], notes: Notes, lines_above: int = 0) -> pd.DataFrame:
    """For formats with `known` names: the cells, as text, below the line that has the first of them."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), lines_above + 1) if line.strip(' ",;\t')]
    lines = [(number, line) for number, line in lines if not line.lstrip('"').startswith("#")]
    start = next(at for at, (_, line) in enumerate(lines) if key(known[0]) in key(line[:2000]))
    separator = max("\t,;|", key=lines[start][1].count) if re.search("[\t,;|]", lines[start][1]) else " "
    names = cells_of(lines[start][1], separator)
    spelt = {theirs: ours for ours, theirs in pair(known, names).items()}
    names = distinct(spelt.get(name, name) for name in names)
    rows = {number: cells_of(line, separator) for number, line in lines[start + 1 :]}
    notes.damaged(f"{source.name} line {number}" for number, cells in rows.items() if len(cells) != len(names))
    return pd.DataFrame([cells for cells in rows.values() if len(cells) == len(names)], columns=names, dtype=str)
