"""Lines of text to cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from cirl.recordings import limits
from cirl.recordings.cells.dates import WORDED_STAMP
from cirl.recordings.settings import ReadingSettings

CELL = "\x1f"
"""The separator once quotes are resolved: no cell holds it."""
COMMENT = r"\s*(?:#(?:[^A-Z]|$|[A-Z]+[^A-Z/!?])|//)"  # but not a spreadsheet's #N/A or #REF!
# Values inside something else: Python's print of bytes or of a tuple, `<1,2,3>`, or a tag as in `Data: 1,2,3`.
WRAPPED = re.compile(
    r"^(?:b'(.*?)(?:\\[rn]){0,2}'|[(<](-?\d.*)[)>]|.{0,80}[A-Za-z\]](?:: ?| - )(-?[\d.]+(?:[,;] ?-?[\d.]+){2,}))$",
    re.MULTILINE,
)
_NUMBER = re.compile(r"(?<![\w.])\d[\d.:/-]*(?:[eE][-+]?\d+)?")
_WORD_BEFORE_WORD = re.compile(r"[^\W\d]{2}[:.!]? [^\W\d](?!\w*\d)")
_SPACED_WORD = re.compile(r"[\w:] [^\W\d]{2,}\b")
_LONE_WORD = re.compile(r"(?<![^ \[(])[^\W\d]{2,}[\]):]? ")
_STRETCH, _SAMPLED_CHARACTERS = 16, 2**22
# CleverCSV alone mistakes the separator in about one table in twenty, so it is shown simplified lines.
_SIMPLIFICATIONS = [
    (re.compile(r'"[^"]*"?'), "1"),  # a quoted cell may hold any separator
    (re.compile(WORDED_STAMP), "1"),  # its spaces part nothing
    (re.compile(r"[-+]?\d+(?:[eE][-+]?\d+)?"), "1"),  # a sign or an exponent makes a number look like text
    (re.compile(r"(?<!\S)1,1(?= +\S)|(?<= )1,1(?!\S)"), "1"),  # a decimal comma between spaces
]


def unwrapped(text: str) -> str:
    """The text without the wrapping of its rows, if its last whole lines have the same one."""
    lines = text[-2000:].split("\n")[-4:-1]
    if not (lines and all(map(WRAPPED.match, lines))) or len({re.sub(r"[\W\d]", "", line) for line in lines}) > 1:
        return text
    return WRAPPED.sub(r"\1\2\3", text)


def sample_lines(text: str) -> list[str]:
    """A few stretches of lines from all through the start of the text, or every line if these hold only messages."""
    lines = text[:_SAMPLED_CHARACTERS].split("\n", limits.LINES_ABOVE_HEADER + _STRETCH)
    lines = lines[:-1] if len(lines) > _STRETCH else lines  # the last may be cut off, or all the rest
    sample = lines
    if len(lines) > 8 * _STRETCH:
        sample = [line for end in range(1, 5) for line in lines[: end * len(lines) // 4][-_STRETCH:]]
    if sum(count > 1 and not prose for prose, count in map(line_kind, sample)) < 8:
        sample = lines
    return [line for line in sample if re.search(r"\d", line) and not re.match(COMMENT, line)]


def line_kind(line: str) -> tuple[bool, int]:
    """Whether a line is prose, such as a status message, and how many numbers it holds."""
    count = len(_NUMBER.findall(line, 0, 600))
    sentence = line[:1].isalpha() and (count == 1 or len(_SPACED_WORD.findall(line, 0, 600)) > 2)
    sentence |= len(_LONE_WORD.findall(line, 0, 600)) > max(count, 2)  # `[wifi] retry 3 of 10, rssi -71`
    return sentence or len(_WORD_BEFORE_WORD.findall(line, 0, 600)) >= count, count


def likely_rows(lines: list[str]) -> list[str]:
    """The last few lines of the kind that holds the data. A few long rows outweigh many short messages."""
    kinds = list(map(line_kind, lines))
    weights = {kind: (times - 0.9) * kind[1] ** 2 / (100 if kind[0] else 1) for kind, times in Counter(kinds).items()}
    prose, count = max(weights, key=weights.__getitem__, default=(False, 0))
    return [line for line, kind in zip(lines, kinds, strict=True) if kind[0] <= prose and 2 * kind[1] > count][
        -_STRETCH:
    ]


def separator_of(lines: list[str], settings: ReadingSettings) -> str:
    if settings.separator:
        return {"tab": "\t", "\\t": "\t", "space": " "}.get(settings.separator, settings.separator)
    rows = [_simplified(line[:600]) for line in lines]
    counts = [len(re.findall(r"1[^\s,;|]*|[^\W\d][\w ]*", row)) for row in rows]
    typical = sorted(counts)[len(counts) * 3 // 4] if counts else 0
    return _sniff("\n".join(row for row, count in zip(rows, counts, strict=True) if 2 * count >= typical))


def _simplified(line: str) -> str:
    for pattern, replacement in _SIMPLIFICATIONS:
        line = pattern.sub(replacement, line)
    return " ".join(filter(None, line.strip("\n").split(" ")))


@lru_cache(maxsize=256)
def _sniff(sample: str) -> str:
    # Most tables leave no choice, and importing CleverCSV takes longer than reading a small file.
    rows = sample.split("\n")
    for mark in "\t;|":
        if all(mark in row.strip(mark) and all(cell.count(",") < 2 for cell in row.split(mark)) for row in rows):
            return mark
    if all(re.search(r"(^|,) ?[1.]+(,|$)", row) and "," in row and not re.search(r"[\t;|].", row) for row in rows):
        return ","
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
