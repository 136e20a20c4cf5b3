"""Small sheets that people type: a manifest, or a list of exposures."""

import re
from collections import Counter
from pathlib import Path

from cirl.errors import CirlError
from cirl.recordings.cells.names import distinct, tidy
from cirl.recordings.formats.input_file import read_bytes
from cirl.recordings.formats.text.decoding import cleaned, decode
from cirl.recordings.formats.text.dialect import CELL, COMMENT, separator_of, unquoted
from cirl.recordings.settings import ReadingSettings


def read_sheet(name: str) -> dict[str, list[str]]:
    """The named columns, as text."""
    data = read_bytes(name, Path(name))
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from cirl.recordings.formats.workbook import sheets_of

        text = next((text for text in sheets_of(name, data, None).values() if text.strip()), "")
    else:
        lines = [
            line
            for line in cleaned(decode(name, data, None)).split("\n")
            if line.strip() and not re.match(COMMENT, line)
        ]
        # Names and labels hold digits and spaces of their own, which say nothing of the separator.
        shapes = [re.sub(r"[^,;\t|]+", "1", re.sub(r'"[^"]*"', "", line)) for line in lines[-16:]]
        separator = separator_of(shapes, ReadingSettings())
        text = unquoted("\n".join(lines), " " if separator == CELL else separator)
    rows = [[tidy(cell) for cell in line.split(CELL)] for line in text.split("\n") if not re.match(COMMENT, line)]
    rows = [cells for cells in rows if any(cells)]
    filled = [sum(map(bool, cells)) for cells in rows]
    usual = max(Counter(filled).items(), key=lambda item: (item[0] > 1, item[1], item[0]), default=(0, 0))[0]
    top = next((at for at, count in enumerate(filled) if count >= usual), 0)
    if usual < 2 or top + 1 >= len(rows):
        raise CirlError(f"{name}: needs a header and at least one row, of two columns or more.")
    if len(rows[top]) > len(rows[-1]) == filled[top]:  # names lined up with extra tabs
        rows[top] = list(filter(None, rows[top]))
    named = [at for at, cell in enumerate(rows[top]) if cell]
    names = distinct(rows[top][at] for at in named)
    return {
        name: [[*cells, ""][min(at, len(cells))] for cells in rows[top + 1 :]]
        for name, at in zip(names, named, strict=True)
    }
