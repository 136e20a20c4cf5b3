"""Excel and OpenDocument workbooks. Each sheet is read as delimited text."""

import re
from dataclasses import replace
from io import BytesIO

from python_calamine import CalamineWorkbook

from cirl.errors import CirlError
from cirl.recordings.cells.names import folded
from cirl.recordings.formats.delimited import bodies_in
from cirl.recordings.formats.input_file import InputFile, check_unpacked_size, unreadable_as
from cirl.recordings.formats.text.body import Body
from cirl.recordings.formats.text.dialect import CELL, as_text
from cirl.recordings.recordings import some
from cirl.recordings.table import Source

_RESULTS = re.compile(r"(?i)\b(normali[sz]\w+|ratios?|summary|averages?|means?|charts?|graphs?|plots?|processed)\b")


def read(file: InputFile) -> list[Body]:
    bodies, notes = {}, file.notes
    for title, text in sheets_of(file.name, file.data, file.settings.sheet).items():
        sheet = Source(f"{file.name}[{title}]", file.source.file, {"sheet": title})
        if found := bodies_in(replace(file, source=sheet), text, CELL):
            bodies[title] = found[0]
        elif text.strip():
            notes.add("other-sheets", "Sheets with no numbers were passed over", [sheet.name], "sheet")
    results = [title for title in bodies if _RESULTS.search(title)]
    for title in results if len(results) < len(bodies) else ():
        text = "Sheets whose names say that they hold results were passed over; --sheet reads one"
        notes.add("other-sheets", text, [bodies.pop(title).source.name], "sheet")
    if len(bodies) == 1:
        next(iter(bodies.values())).source.name = file.name
    return list(bodies.values())


def sheets_of(name: str, data: bytes, wanted: str | None) -> dict[str, str]:
    """A workbook's sheets, as text that `CELL` separates."""
    with unreadable_as(name, "a workbook"):
        check_unpacked_size(name, data)
        if data.startswith(b"PK") and not re.search(rb"xl/|mimetype", data):
            raise CirlError(f"{name}: is a ZIP archive, and no workbook. Unpack it.")
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        titles = [title for title in book.sheet_names if wanted is None or folded(title) == folded(wanted)]
        if not titles:
            raise CirlError(f"{name}: has no sheet '{wanted}' for --sheet. Its sheets are {some(book.sheet_names)}.")
        sheets = {title: book.get_sheet_by_name(title, load_merged_cells=False) for title in titles}
        return {title: as_text(map(_cell, row) for row in sheet.to_python(False)) for title, sheet in sheets.items()}


def _cell(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
