"""Cells to numbers, whatever their decimal and thousands marks."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cirl.recordings.cells.names import UNIT
from cirl.recordings.cells.units import DOSE_UNIT, converted, convertible, unit_of
from cirl.recordings.notes import Notes
from cirl.recordings.table import Column, Source

MISSING = r"|-+|\?|\.|[+-]?(?:nan|inf|infinity)|n/?a|n\.a\.|null|none|nil|missing|ovf|#[a-z/0]+[!?]?"
_NUMBER = r"^[+-]?((\d+|[1-9]\d{0,2}(T\d{3})+)(D\d*)?|D\d+)(e[+-]?\d+)?$"
_UNITS = f"{UNIT}|m?s|sec|[ *]c"


@dataclass(frozen=True)
class _Readings:
    """A column's cells as read with a decimal point and with a decimal comma: NaN where a mark does not fit."""

    point: np.ndarray
    comma: np.ndarray
    worded: np.ndarray
    units: dict[str, np.ndarray]
    """The cells that end in each unit, in the order in which they first appear."""

    @classmethod
    def of(cls, cells: pa.Array, known_units: str = _UNITS) -> "_Readings":
        coded = cells.fill_null("").dictionary_encode()
        text = pc.utf8_trim(pc.utf8_lower(pc.utf8_normalize(coded.dictionary, "NFKC")), " \t\r\n;")
        text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
        for _ in range(2):  # one pass takes only every other mark of `3 695 014`
            text = pc.replace_substring_regex(text, r"(\d)[ '\x{2019}](\d{3})\b", r"\1\2")
        ending = pc.struct_field(pc.extract_regex(text, rf"\d ?(?P<unit>{known_units})$"), "unit").fill_null("")
        text = pc.replace_substring_regex(text, rf"(\d) ?(?:{known_units})$", r"\1")
        point, comma = _read(text, ".", ","), _read(text, ",", ".")
        worded = np.isnan(point) & np.isnan(comma) & ~matches(text, f"^(?:{MISSING})$")
        cell = coded.indices.to_numpy()
        units: dict[str, np.ndarray] = {}
        for spelt in ending.filter(~worded).unique().to_pylist():
            if unit := unit_of(spelt):
                units[unit] = units.get(unit, False) | pc.equal(ending, spelt).to_numpy(zero_copy_only=False)[cell]
        return cls(point[cell], comma[cell], worded[cell], units)

    def votes(self, owner: np.ndarray, count: int) -> np.ndarray:
        """For each source, the cells that only a comma explains, less those that only a point explains."""
        return np.bincount(owner, np.isnan(self.point).astype(int) - np.isnan(self.comma), count)


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def _read(text: pa.Array, decimal: str, thousands: str) -> np.ndarray:
    fits = matches(text, _NUMBER.replace("D", f"[{decimal}]").replace("T", f"[{thousands}]"))
    plain = pc.replace_substring(pc.replace_substring(text.filter(fits), thousands, ""), decimal, ".")
    numbers = np.full(len(text), np.nan)
    numbers[fits] = pc.utf8_ltrim(plain, "+").cast(pa.float64()).to_numpy()
    return numbers


def _plain(cells: pa.Array) -> Column | None:
    """The common case, in one cast: nothing but blanks and numbers with a decimal point."""
    blank = pc.binary_length(cells).fill_null(0).to_numpy() == 0
    filled = pc.if_else(blank, None, cells) if blank.any() else cells
    try:
        filled[:20].cast(pa.float64())  # failing on a whole column of text is slow
        return Column(cells, filled.cast(pa.float64()).to_numpy(zero_copy_only=False), np.zeros(len(cells), bool))
    except pa.ArrowInvalid:
        return None


def _has_hundreds(values: np.ndarray) -> bool:
    """Two values of three digits, since one alone may be a code for a missing value."""
    hundreds = np.abs(values[(np.abs(values) >= 100) & (np.abs(values) < 1000)])
    return bool(len(hundreds) and np.ptp(hundreds) > 0)


def _may_be_grouped(column: Column | None) -> bool:
    """Whether a column's fractions could be thousands: they are all small, and whole hundreds stand beside them."""
    if column is None:
        return False
    whole = ~(column.numbers > np.floor(column.numbers))
    return not whole.all() and np.abs(column.numbers[~whole]).max() < 100 and _has_hundreds(column.numbers[whole])


def as_columns(
    cells: dict[str, pa.Array],
    owner: np.ndarray,
    sources: list[Source],
    decimal: str | None,
    notes: Notes,
    *,
    separator: str = ",",
    known_units: str = _UNITS,
) -> dict[str, Column]:
    """Read text columns. What `1,234` means is settled by its column, else by its file, and never by other files."""
    grouped = separator in (";", "\t")  # as spreadsheets save, with the thousands marks that they show
    plain = {name: _plain(texts) for name, texts in cells.items()}
    both = {name: _Readings.of(cells[name], known_units) for name, column in plain.items() if column is None}
    commas = any((np.isnan(read.point) > np.isnan(read.comma)).any() for read in both.values())
    if decimal == "comma" or commas or (grouped and any(map(_may_be_grouped, plain.values()))):
        both |= {name: _Readings.of(cells[name]) for name, column in plain.items() if column is not None}
    votes = {name: read.votes(owner, len(sources)) for name, read in both.items()}
    of_file = sum(votes.values(), np.zeros(len(sources)))
    columns = {name: column for name, column in plain.items() if column is not None}
    for name, read in both.items():
        numbers = np.where(np.isnan(read.point), read.comma, read.point)
        undecided = np.flatnonzero((read.point != read.comma) & ~np.isnan(read.point) & ~np.isnan(read.comma))
        if len(undecided):
            for other in plain.keys() - votes.keys():
                votes[other] = _Readings.of(cells[other]).votes(owner, len(sources))
                of_file += votes[other]
            evidence = np.where(votes[name] != 0, votes[name], of_file)[owner[undecided]]
            if decimal:
                evidence[evidence == 0] = 1 if decimal == "comma" else -1
            unsettled, has_comma = evidence == 0, np.abs(read.point[undecided]) > np.abs(read.comma[undecided])
            if grouped and _has_hundreds(read.point[read.point == read.comma]):  # `995`, and then `1.003`
                asked, guess, guessed_comma = unsettled, "the mark parts the thousands", ~has_comma
            else:
                asked = unsettled & has_comma & (separator != ";")
                guess, guessed_comma = "the comma is a decimal mark", has_comma
            if asked.any() and not read.worded.any():
                row = undecided[asked][0]
                question = f"'{cells[name][row]}' in {name} can be read in two ways. Add --decimal comma or point."
                notes.doubt(sources[owner[row]].name, question, guess)
            by_comma = undecided[(evidence > 0) | (unsettled & guessed_comma)]
            numbers[by_comma] = read.comma[by_comma]
        for unit, rows in read.units.items():
            first = next(other for other in read.units if convertible(unit, other))
            numbers[rows] = converted(numbers[rows], unit, first)
            if unit != first:
                notes.add("converted-units", "Values of {} are in several units, and were brought to one", column=name)
        columns[name] = Column(cells[name], numbers, read.worded, next(iter(read.units), ""))
    return {name: columns[name] for name in cells}


def numbers_in(texts: list[str], name: str, place: str, decimal: str | None, notes: Notes) -> Column:
    """A few texts from one place, such as a column of a manifest, as numbers."""
    cells, sources = {name: pa.array(texts, pa.string())}, [Source(place, Path(place))]
    owner, units = np.zeros(len(texts), int), f"{_UNITS}|{DOSE_UNIT}"
    return as_columns(cells, owner, sources, decimal, notes, known_units=units)[name]


def resolution(values: np.ndarray) -> np.ndarray:
    """The last decimal place to which each trace is written; 0 past the sixth."""
    places = np.zeros(values.shape[:-1])
    for decimals in range(6, -1, -1):
        scaled = values.clip(-1e15, 1e15) * 10.0**decimals
        places[(np.abs(scaled - scaled.round()) < 1e-3 * 10.0 ** (decimals - 6)).all(axis=-1)] = 10.0**-decimals
    return places
