"""A serial log that was meant for PLX-DAQ or a like spreadsheet add-in: `LABEL,...` names the cells of `DATA,...`."""

import re

from cirl.recordings.formats.delimited import bodies_in
from cirl.recordings.formats.input_file import InputFile
from cirl.recordings.formats.text.body import Body

# The add-in would have filled these in.
_PLACEHOLDERS = {"TIME", "TIMER", "DATE"}


def read(file: InputFile) -> list[Body]:
    lines = file.text.split("\n")
    commands = [re.search(r"\b(LABEL|DATA),(.*?)(?:,AUTOSCROLL\w*)?\s*$", line[:20_000]) for line in lines]
    first_row = next((found[2].split(",") for found in commands if found and found[1] == "DATA"), [])
    unfilled = {at for at, cell in enumerate(first_row) if cell.strip().upper() in _PLACEHOLDERS}
    rows = [
        ",".join(cell for at, cell in enumerate(found[2].split(",")) if at not in unfilled)
        if found
        else line and f"// {line}"
        for line, found in zip(lines, commands, strict=True)
    ]
    return bodies_in(file, "\n".join(rows), ",")
