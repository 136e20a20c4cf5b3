"""Delimited text, and workbooks as such text."""

import re
from io import BytesIO
from itertools import zip_longest

from cirl.errors import CirlError
from cirl.recordings.cells.names import folded
from cirl.recordings.formats.archives import check_unpacked_size, unreadable_as
from cirl.recordings.formats.body import Body
from cirl.recordings.formats.damage import without_cut_off_end
from cirl.recordings.formats.head import Head, find_head, is_value
from cirl.recordings.formats.pairs import as_rows
from cirl.recordings.formats.text import CELL, COMMENT, as_text, cells_of, opening, separator_of, unquoted, unwrapped
from cirl.recordings.notes import Notes
from cirl.recordings.recordings import some
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.table import Source

# What Arduino's monitor and terminal programs put before each line. Lines arrive in bursts, so it is a poor clock.
_ARRIVAL = re.compile(r"^(?:\d\d:\d\d:\d\d\.\d{3} -> |\[[\w /.-]*\d\d:\d\d:\d\d[\d .]*\] )", re.MULTILINE)
# A spreadsheet that expected another separator has saved each line as one cell.
_QUOTED_WHOLE = re.compile(r'(?:"(?=[^"\n]*[,;])[^"\n]*";*\n){3}')


def body_of(
    source: Source,
    text: str,
    settings: ReadingSettings,
    notes: Notes,
    like: Head | None = None,
    separator: str | None = None,
) -> Body | None:
    """Split text into its head and its rows. `like` is the head of the file before, which is usually the same."""
    if _ARRIVAL.search(text[:400]):
        notes.add("arrival-times", "The serial monitor's times of arrival were passed over", [source.name], "file")
        text = _ARRIVAL.sub("", text)
    text = unwrapped(text)
    if _QUOTED_WHOLE.match(text):
        text = re.sub(r'(?m)^"|";*$', "", text)
    if settings.sensor_rows:
        text, separator = (
            _transposed(text, separator or separator_of([line[0] for line in opening(text)], settings)),
            CELL,
        )
    known = like and like.text.endswith("\n") and text.startswith(like.text)
    if not known and separator is None and (rows := as_rows(text)):
        text, separator = rows, CELL
    head = like if known else find_head(source.name, text, settings, separator)
    if head is None:
        return None
    if head.short and not known:
        notes.doubt(
            source.name,
            "the rows hold more values than the header has names. Mend the header, or give the right --separator.",
            "the names belong to the first columns",
        )
    if head.skipped:
        notes.add("above-header", "Rows of numbers above the header were left out", [source.name], "row", head.skipped)
    rows = without_cut_off_end(source, text[len(head.text) :], head.separator, notes)
    if '"' in rows and head.separator != CELL:
        return Body(source, head, unquoted(rows, head.separator), CELL)
    return Body(source, head, rows, head.separator)


def _transposed(text: str, separator: str) -> str:
    rows = [cells_of(line, separator) for line in text.split("\n") if not re.match(COMMENT, line)]
    filled = [sum(map(bool, cells)) for cells in rows]
    widest = max(filled, default=0)
    rows = [cells for cells, count in zip(rows, filled, strict=True) if count and 3 * count > widest]
    named = sum(not is_value(cells[0]) for cells in rows) > len(rows) / 2
    if named and folded(rows[0][0]) in ("", "sensor", "sensors", "channel", "name"):
        rows[0][0] = "step"  # the corner cell names the rows, and what stands beside it counts the steps
    return as_text(zip_longest(*rows, fillvalue=""))


def sheets_of(name: str, data: bytes, wanted: str | None) -> dict[str, str]:
    """A workbook's sheets, as text that `CELL` separates."""
    from python_calamine import CalamineWorkbook

    with unreadable_as(name, "a workbook"):
        check_unpacked_size(name, data)
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        titles = [title for title in book.sheet_names if wanted is None or folded(title) == folded(wanted)]
        if not titles:
            raise CirlError(f"{name}: has no sheet '{wanted}' for --sheet. Its sheets are {some(book.sheet_names)}.")
        sheets = {title: book.get_sheet_by_name(title, load_merged_cells=False) for title in titles}
        return {title: as_text(map(_cell, row) for row in sheet.to_python(False)) for title, sheet in sheets.items()}


def _cell(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
