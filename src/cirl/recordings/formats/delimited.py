"""Delimited text and serial logs: the reader for any text that no other format claims."""

import re
from itertools import zip_longest

from cirl.errors import CirlError
from cirl.recordings.cells.names import folded
from cirl.recordings.formats.input_file import InputFile
from cirl.recordings.formats.text.body import Body
from cirl.recordings.formats.text.damage import without_cut_off_end
from cirl.recordings.formats.text.decoding import is_binary
from cirl.recordings.formats.text.dialect import (
    CELL,
    COMMENT,
    as_text,
    cells_of,
    likely_rows,
    sample_lines,
    separator_of,
    unquoted,
    unwrapped,
)
from cirl.recordings.formats.text.header import Header, find_header, is_value, may_be_a_title
from cirl.recordings.formats.text.named_values import named_among_unnamed, named_values_as_rows, without_names
from cirl.recordings.settings import listed

# What Arduino's monitor, terminals and ESP-IDF put before each line. Lines arrive in bursts, so it is a poor clock.
_ARRIVAL = re.compile(
    r"^(?:\d\d:\d\d:\d\d\.\d{3} -> |\[[\w /.-]*\d\d:\d\d:\d\d[\d .]*\] |[IWED] \(\d+\) [\w.-]+: )", re.MULTILINE
)
# A spreadsheet that expected another separator has saved each line as one cell.
_QUOTED_WHOLE = re.compile(r'(?:"(?=[^"\n]*[,;])[^"\n]*";*\n){3}')


def read(file: InputFile) -> list[Body]:
    if is_binary(file.text):
        packed = file.data.startswith((b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"7z\xbc", b"Rar!"))
        mend = "Unpack it." if packed else "Save it as CSV, or give its --encoding if it is text."
        raise CirlError(f"{file.name}: is a binary file of a kind that cirl does not read. {mend}")
    return bodies_in(file, file.text)


def bodies_in(file: InputFile, text: str, separator: str | None = None) -> list[Body]:
    """The text's header and rows, or nothing where it holds no rows of numbers."""
    source, settings, notes, like = file.source, file.settings, file.notes, None if separator else file.previous_header
    if _ARRIVAL.search(text[:400]):
        notes.add("arrival-times", "The serial monitor's times of arrival were passed over", [source.name], "file")
        text = _ARRIVAL.sub("", text)
    text = unwrapped(text)
    if _QUOTED_WHOLE.match(text):
        text = re.sub(r'(?m)^"|";*$', "", text)
    if settings.sensor_rows:
        separator = separator or separator_of(likely_rows(sample_lines(text)), settings)
        text, separator = _transposed(text, separator), CELL
    known = like and like.text.endswith("\n") and not like.skipped and text.startswith(like.text)
    if not known and separator is None and (rows := named_values_as_rows(text)):
        text, separator = rows, CELL
    header = like if known else find_header(source.name, text, settings, separator)
    if separator is None and not (header and header.text):
        text, header = _with_mixed_lines_plain(file, text) or (text, header)
    if header is None:
        return []
    if header.short and not known:
        question = "the rows hold more values than the header has names. Mend it, or give the right --separator."
        notes.doubt(source.name, question, "the names belong to the first columns")
    if not (known or settings.columns or settings.channels) and may_be_a_title(header):
        question = (
            f"'{' '.join(header.names)}' may be a title, and not the columns' names. "
            "Name the columns with --columns, or the sensors among these with --channels."
        )
        notes.doubt(source.name, question, "they are names")
    source.metadata = header.metadata | source.metadata
    notes.add("above-header", "Rows of numbers above the header were left out", [source.name], "row", header.skipped)
    rows = without_cut_off_end(source, text[len(header.text) :], header.separator, notes)
    if '"' in rows and header.separator != CELL:
        return [Body(source, header, unquoted(rows, header.separator), CELL)]
    return [Body(source, header, rows, header.separator)]


def _with_mixed_lines_plain(file: InputFile, text: str) -> tuple[str, Header] | None:
    """Lines such as `12,MQ2:301,1500` lose their names, so that `--columns` can name every value."""
    settings, row = file.settings, named_among_unnamed(text)
    if not (row and (header := find_header(file.name, text := without_names(text), settings))):
        return None
    given = settings.learned.get("header") or listed(settings.columns)
    if settings.learned and len(given) != len(header.names):
        return None
    if len(given) != len(header.names) and (given or not settings.channels):
        question = (
            f"its lines mix named and unnamed values, as in '{row[:80]}'. "
            f"Name all {len(header.names)} in order with --columns, or make the logger name each value."
        )
        file.notes.doubt(file.source.name, question, "the names are passed over")
    return text, header


def _transposed(text: str, separator: str) -> str:
    rows = [cells_of(line, separator) for line in text.split("\n") if not re.match(COMMENT, line)]
    filled = [sum(map(bool, cells)) for cells in rows]
    widest = max(filled, default=0)
    rows = [cells for cells, count in zip(rows, filled, strict=True) if count and 3 * count > widest]
    named = sum(not is_value(cells[0]) for cells in rows) > len(rows) / 2
    if named and folded(rows[0][0]) in ("", "sensor", "sensors", "channel", "name"):
        rows[0][0] = "step"  # the corner cell names the rows, and what stands beside it counts the steps
    return as_text(zip_longest(*rows, fillvalue=""))
