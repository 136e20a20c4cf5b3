"""Bytes to text, and text to cells."""

import csv
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

import chardet

from cirl.errors import CirlError
from cirl.recordings.cells.names import CONTROL_CODES
from cirl.recordings.settings import ReadingSettings

CELL = "\x1f"
"""The separator once quotes are resolved: no cell holds it."""
COMMENT = r"\s*(?:#(?:[^A-Z]|$|[A-Z]+[^A-Z/!?])|//)"  # but not a spreadsheet's #N/A or #REF!
# Values inside something else: Python's print of bytes or of a tuple, `<1,2,3>`, or a tag as in `Data: 1,2,3`.
WRAPPED = re.compile(
    r"^(?:b'(.*?)(?:\\[rn]){0,2}'|[(<](-?\d.*)[)>]|.{0,80}[A-Za-z\]](?:: ?| - )(-?[\d.]+(?:[,;] ?-?[\d.]+){2,}))$",
    re.MULTILINE,
)
# CleverCSV alone mistakes the separator in about one table in twenty, so it is shown simplified lines.
_SIMPLIFICATIONS = [
    (re.compile(r'"[^"]*"?'), "1"),  # a quoted cell may hold any separator
    (re.compile(r" *([,;\t|]) *"), r"\1"),  # padding is no separator
    (re.compile(r"[-+]?\d+(?:[eE][-+]?\d+)?"), "1"),  # a sign or an exponent makes a number look like text
    (re.compile(r"(?<!\S)1,1(?= +\S)|(?<= )1,1(?!\S)"), "1"),  # a decimal comma between spaces
]


def decode(name: str, data: bytes, encoding: str | None) -> str:
    # Plain ASCII needs no detection, which would take longer than reading a small file.
    plain = "ascii" if data.isascii() and b"\0" not in data else None
    encoding = encoding or plain or chardet.detect(data, max_bytes=len(data))["encoding"] or "utf-8"
    try:
        return data.decode(encoding, "replace")
    except (LookupError, UnicodeError):
        raise CirlError(f"{name}: cannot be read as '{encoding}'. Give an --encoding such as utf-8.") from None


def cleaned(text: str) -> str:
    """The text with Unix line ends, and without a terminal's control codes."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return CONTROL_CODES.sub("", text) if any(mark in text for mark in "\0\x1a\x1b\ufeff") else text


def unwrapped(text: str) -> str:
    """The text without the wrapping of its rows, if its last whole lines have the same one."""
    lines = text[-2000:].split("\n")[-4:-1]
    if not (lines and all(map(WRAPPED.match, lines))) or len({re.sub(r"[\W\d]", "", line) for line in lines}) > 1:
        return text
    return WRAPPED.sub(r"\1\2\3", text)


def first_lines(text: str) -> list[re.Match[str]]:
    """The first lines that are not blank: enough to get past any banner."""
    return list(islice((line for line in re.finditer(r"[^\n]+\n?", text) if not line[0].isspace()), 500))


def separator_of(lines: list[str], settings: ReadingSettings) -> str:
    if settings.separator:
        return {"tab": "\t", "\\t": "\t", "space": " "}.get(settings.separator, settings.separator)
    rows = [_simplified(line[:600]) for line in [line for line in lines if not re.match(COMMENT, line)][-16:]]
    counts = [len(re.findall(r"1[^\s,;|]*|[^\W\d][\w ]*", row)) for row in rows]
    typical = sorted(counts)[len(counts) * 3 // 4] if counts else 0
    return _sniff("\n".join(row for row, count in zip(rows, counts, strict=True) if 2 * count >= typical))


def _simplified(line: str) -> str:
    for pattern, replacement in _SIMPLIFICATIONS:
        line = pattern.sub(replacement, line)
    return " ".join(filter(None, line.strip("\n").split(" ")))


@lru_cache(maxsize=256)
def _sniff(sample: str) -> str:
    from clevercsv import Detector

    dialect = Detector().detect(sample, delimiters=list(",;\t| "), method="consistency")
    return (dialect and dialect.delimiter) or CELL


def cells_of(line: str, separator: str) -> list[str]:
    line = line.rstrip("\n")
    if '"' in line and separator != CELL and len(line) < csv.field_size_limit():
        line = line.strip() if separator == " " else line
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    return line.split() if separator == " " else [cell.strip() for cell in line.split(separator)]


def as_text(rows: Iterable[Iterable[str]]) -> str:
    """Rows of cells as text that `CELL` separates."""
    return "".join(CELL.join(row).replace("\n", " ") + "\n" for row in rows)


def unquoted(text: str, separator: str) -> str:
    """The same rows as text that `CELL` separates."""
    lines = text.removesuffix("\n").split("\n")
    try:
        ended = (f"{line.strip() if separator == ' ' else line}\n" for line in lines)
        reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
        return as_text(reader)
    except csv.Error:  # a stray quote spoils its own line, and not those that follow
        return as_text(cells_of(line, separator) for line in lines)
