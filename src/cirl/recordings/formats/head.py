"""Finding a table's header among the banners, comments and units above its rows."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from cirl.recordings import limits
from cirl.recordings.formats.text import COMMENT, cells_of, opening, separator_of
from cirl.recordings.names import UNIT, distinct, folded, tidy
from cirl.recordings.numerals import MISSING
from cirl.recordings.settings import Settings
from cirl.recordings.table import unnamed
from cirl.recordings.vocabulary import kind_of, time_unit_in

_VALUE = re.compile(rf"[-+\N{{MINUS SIGN}}]?[.,]?\d[\d\s.,:/'+\-etz]*(?:{UNIT}|[ap]m)?|\{{.*\}}", re.IGNORECASE)
_BLANK = re.compile(MISSING, re.IGNORECASE)
_UNIT = re.compile(rf"[(\[].*[)\]]|{UNIT}|[mμu]?s|sec|min|[cfk]|-|a\.?u\.?")


@dataclass(frozen=True)
class Head:
    text: str
    """Everything above the rows."""
    names: tuple[str, ...]
    separator: str
    headed: bool
    short: bool = False
    """The rows hold more values than the header has names."""


def is_value(cell: str) -> bool:
    """Whether a cell holds a number, a date or a time."""
    return bool(_VALUE.fullmatch(cell))


def _is_word(cell: str) -> bool:
    return not is_value(cell) and not _BLANK.fullmatch(cell)


def _filled(cells: list[str]) -> int:
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1]), 0)


def find_head(name: str, text: str, settings: Settings, separator: str | None = None) -> Head | None:
    """None where the text holds no rows of numbers."""
    lines = opening(text)
    separator = separator or separator_of([line[0] for line in lines], settings)
    last = [line[0] for line in lines if not re.match(COMMENT, line[0]) and re.search(r"\d", line[0])][-16:]
    sample = [cells_of(line, separator) for line in last]
    limits.check_width(name, max(map(_filled, sample), default=0))
    counts = [sum(map(is_value, cells)) for cells in sample]
    sample = [cells for cells, count in zip(sample, counts, strict=True) if count and 2 * count >= max(counts)]
    if not sample:
        return None
    width = max(Counter(map(len, sample)).items(), key=lambda item: item[::-1])[0]
    columns = list(zip(*(cells for cells in sample if len(cells) == width), strict=True))
    filled = _filled(["".join(column) for column in columns])
    numeric = [
        at for at, column in enumerate(columns) if sum(map(is_value, column)) >= max(1, sum(map(_is_word, column)))
    ]
    # A banner's row has its title where the data has a number, or nothing.
    wordless = numeric if any(columns[0]) else [0, *numeric]

    above: list[tuple[re.Match[str], list[str]]] = []
    for line in lines:
        comment = re.match(COMMENT, line[0])
        cells = cells_of(line[0].lstrip("#/ ") if comment else line[0], separator)
        fits = not comment and len(cells) >= filled and not any(_is_word(cells[at]) for at in wordless)
        if fits and 2 * sum(is_value(cells[at]) for at in numeric) > len(numeric) and (above or not _counts_up(cells)):
            break
        above.append((line, cells))
    if separator == " ":  # a unit in brackets belongs to the name before it
        above = [(line, _with_units(cells) if len(cells) > width else cells) for line, cells in above]

    found = _header_among(above, numeric, filled, separator)
    if found is None:
        return Head("", tuple(map(unnamed, range(filled))), separator, headed=False)
    line, cells = found
    padded = [*cells, *[""] * filled][: max(_filled(cells), filled)]
    names = [tidy(cell[:200]) or unnamed(at) for at, cell in enumerate(padded)]
    limits.check_width(name, len(names))
    return Head(text[: line.end()], tuple(distinct(_without_junk(names))), separator, True, len(cells) < filled)


def _header_among(
    above: list[tuple[re.Match[str], list[str]]], numeric: list[int], width: int, separator: str
) -> tuple[re.Match[str], list[str]] | None:
    """The names, and the last line that gives them."""

    def names_columns(line: re.Match[str], cells: list[str]) -> bool:
        if re.match(COMMENT, line[0]) and (line is not above[-1][0] or not re.search(r"[^\W\d_]", line[0])):
            return False
        if separator == " " or re.match(COMMENT, line[0]):
            fits = len(cells) == width
        else:
            fits = len(cells) >= width or (len(cells) > 1 and line is above[-1][0])
        named = [cells[at] for at in numeric if at < len(cells) and cells[at]]
        enough = 2 * len(named) > len(numeric) or (len(named) == 1 and width <= 2) or 1 < len(named) == len(cells)
        return fits and enough and (2 * sum(map(_is_word, named)) > len(named) or _counts_up(cells))

    candidates = [at for at, (line, cells) in enumerate(above) if names_columns(line, cells)]
    plain = [at for at in candidates if not re.match(COMMENT, above[at][0][0])]
    if not candidates:
        return None
    at = (plain or candidates)[-1]
    line, cells = above[at]
    if at - 1 in candidates and _are_units(cells, above[at - 1][1]):
        both = zip_longest(above[at - 1][1], cells, fillvalue="")
        # Only the time's unit changes how a column is read.
        return line, [
            f"{name} ({unit.strip('()[]')})" if time_unit_in(unit) and kind_of(name) == "time" else name
            for name, unit in both
        ]
    if len(cells) > width and sum(map(bool, cells)) == width:  # names lined up with extra tabs
        cells = cells if separator != "\t" else list(filter(None, cells))
    return line, cells


def _are_units(cells: list[str], names: list[str]) -> bool:
    cells, names = list(filter(None, cells)), list(filter(None, names))
    known = sum(bool(_UNIT.fullmatch(folded(cell))) for cell in cells)
    return len(names) >= len(cells) and (2 * known > len(cells) or len(set(cells)) < len(set(names)))


def _counts_up(cells: list[str]) -> bool:
    """Whether these are names such as `time,1,2,3`, or the `0,1,2` that pandas writes."""
    numbers = [int(cell) for cell in cells if re.fullmatch("[0-9]{1,4}", cell)]
    if any(is_value(cell) and not cell.isdecimal() for cell in cells) or len(numbers) < 3 or numbers[0] > 1:
        return False
    return len(numbers) == sum(map(is_value, cells)) and all(b == a + 1 for a, b in pairwise(numbers))


def _with_units(cells: list[str]) -> list[str]:
    return re.split(r" (?![(\[])", " ".join(cells))


def _without_junk(names: list[str]) -> list[str]:
    """A serial capture can start inside a row, whose tail then sticks to the first name: `.06A0 A1 A2`."""
    stem = re.match(r"[^\W\d]+", names[1]) if len(names) > 1 else None
    first = re.sub(rf"^[\d.,\ufffd]+(?={re.escape(stem[0])})", "", names[0]) if stem else names[0]
    return [first.lstrip("\ufffd") or unnamed(0), *names[1:]]
