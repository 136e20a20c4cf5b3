"""Finding a table's header among the banners, comments and units above its rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, islice, pairwise, takewhile, zip_longest

from cirl.errors import CirlError
from cirl.recordings import limits
from cirl.recordings.cells.names import UNIT, bare, distinct, folded, tidy
from cirl.recordings.cells.numerals import MISSING
from cirl.recordings.cells.vocabulary import kind_of, time_unit_in
from cirl.recordings.formats.text.dialect import COMMENT, cells_of, likely_rows, sample_lines, separator_of
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.table import unnamed

_VALUE = re.compile(rf"[-+\N{{MINUS SIGN}}]?[.,]?\d[\d\s.,:/'+\-etz]*(?:{UNIT}|[ap]m|m?s|sec)?|\{{.*\}}", re.IGNORECASE)
_QUANTITY = re.compile(rf"[\d.]+ ?(?:{UNIT})", re.IGNORECASE)
_WEATHER_UNIT = re.compile(r"(?i)-?[\d.]+ ?(% ?rh|[hk]pa|mbar|°[cf]|\*c|(?<= )c)")
_BLANK = re.compile(MISSING, re.IGNORECASE)
_UNIT = re.compile(rf"[(\[].*[)\]]|{UNIT}|[mμu]?s|sec|min|[cfk]|-|a\.?u\.?")
# What a board prints as it starts, which may happen to have as many words as the rows have cells.
_MESSAGE = re.compile(
    r"(?i)[!…]|[:=] ?0x|[=~*-]{3}|\d:\d\d:\d\d|\.\.\."
    r"|\b(ready|ok|done|found|hello|welcome|please|wait\w*|start(ing|ed)|warming|warm ?up|booting"
    r"|init\w*(ed|ing)|connect(ed|ing)|calibrating|preheating|complete)\b"
)
_TITLE = re.compile(r"(?i)\b(nose|logger|test|demo|example|firmware|sketch|monitor|version)\b(?!\W?\d)")
_MOST_METADATA = 100


@dataclass(frozen=True)
class Header:
    text: str
    """Everything above the rows."""
    names: tuple[str, ...]
    separator: str
    headed: bool
    short: bool = False
    """The rows hold more values than the header has names."""
    skipped: int = 0
    """Rows of numbers above the header."""
    metadata: dict[str, str] = field(default_factory=dict)
    """What lines such as `Sample Type,rose` say above it."""


def is_value(cell: str) -> bool:
    """Whether a cell holds a number, a date or a time."""
    return bool(_VALUE.fullmatch(cell))


def _is_word(cell: str) -> bool:
    return not is_value(cell) and not _BLANK.fullmatch(cell)


def _filled(cells: list[str]) -> int:
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1]), 0)


def find_header(name: str, text: str, settings: ReadingSettings, separator: str | None = None) -> Header | None:
    """None where the text holds no rows of numbers."""
    last = likely_rows(sample_lines(text))
    separator = separator or separator_of(last, settings)
    sample = [cells_of(line, separator) for line in last]
    limits.check_width(name, max(map(_filled, sample), default=0))
    counts = [sum(map(is_value, cells)) for cells in sample]
    sample = [cells for cells, count in zip(sample, counts, strict=True) if count and 2 * count >= max(counts)]
    if not sample and text.count("\n") > limits.LINES_ABOVE_HEADER and re.search(r"\d", text):
        raise CirlError(
            f"{name}: has no row of numbers in its first {limits.LINES_ABOVE_HEADER:,} lines, which is the limit "
            "for lines above a header. Delete them."
        )
    if not sample:
        return None
    lines = (line for line in re.finditer(r"[^\n]+\n?", text) if not line[0].isspace())
    width = max(Counter(map(len, sample)).items(), key=lambda item: item[::-1])[0]
    columns = list(zip(*(cells for cells in sample if len(cells) == width), strict=True))
    filled = _filled(["".join(column).strip(";") for column in columns])
    numeric = [
        at for at, column in enumerate(columns) if sum(map(is_value, column)) >= max(1, sum(map(_is_word, column)))
    ]
    # A banner's row has its title where the data has a number, or nothing.
    wordless = numeric if any(columns[0]) else [0, *numeric]

    def is_row(line: re.Match[str], cells: list[str]) -> bool:
        if re.match(COMMENT, line[0]) or len(cells) < filled:
            return False
        words = [at for at in wordless if _is_word(cells[at])]
        if words and (words[0] == 0 or len(words) > 1 or not any("." in cells[at] for at in numeric)):
            return False  # but one note among readings is only an odd cell
        names = (not text[: line.start()].strip() and _counts_up(cells)) or _are_settings(cells, sample[-1])
        return 2 * sum(is_value(cells[at]) for at in numeric) > len(numeric) and not names

    split = (
        (line, cells_of(line[0].lstrip("#/ ") if re.match(COMMENT, line[0]) else line[0], separator)) for line in lines
    )
    above = [
        (line, _aligned(line[0], cells, columns, separator))
        for line, cells in takewhile(lambda one: not is_row(*one), split)
    ]
    found, skipped = _header_among(above, sample[-1], numeric, filled, separator), 0
    if found is None:  # a capture can begin with the rows of an earlier run, and a banner can look like a row
        later = enumerate(islice(split, 30), 1)
        skipped, found = next(((count, one) for count, one in later if _are_known_names(*one, filled)), (0, None))
    if found is None:
        return replace(
            _without_header(columns[:filled], separator),
            metadata=_metadata([line[0] for line, _ in above], separator, ()),
        )
    line, cells = found
    padded = [*cells, *[""] * filled][: max(_filled(cells), filled)]
    names = [tidy(cell[:200]) or unnamed(at) for at, cell in enumerate(padded)]
    limits.check_width(name, len(names))
    names = distinct(_without_junk(names))
    given = [name.strip() for entry in settings.columns or () for name in entry.split(",")]
    if len(names) != len(given) == filled or (len(cells) < filled == len(given)):
        return Header(text[: line.end()], tuple(map(unnamed, range(filled))), separator, headed=False)
    metadata = _metadata([one[0] for one, _ in above if one.start() < line.start()], separator, names)
    return Header(text[: line.end()], tuple(names), separator, True, len(cells) < filled, skipped, metadata)


def _metadata(above: list[str], separator: str, columns: Sequence[str]) -> dict[str, str]:
    """The lines that give one value a name. Those that could stand in for a column or the clock are left out."""
    found = {}
    for line in above[-_MOST_METADATA:]:
        cells = cells_of(line.lstrip("#/ "), separator)
        named = re.fullmatch(r"[#/\s]*([^:=,;\t]+?)\s*[:=]\s*([^,;\t]+)[,;\s]*", line[:200])
        pair = list(named.groups() if named else filter(None, cells if re.search("[,;\t|\x1f]", line) else ()))
        if len(pair) == 2 and pair[0][0].isalpha() and len(pair[0].split()) < 5:
            found[tidy(pair[0].rstrip(":="))] = tidy(pair[1]).strip('"')
    kinds = {"time", "date", "humidity", "temperature", "sensor", *map(kind_of, columns)} - {
        None,
        "detail",
    }
    taken = set(map(bare, columns))
    found = {
        name: value for name, value in found.items() if kind_of(name) != "recording" or not re.search(r"\d", value)
    }
    return {name: value for name, value in found.items() if kind_of(name) not in kinds and bare(name) not in taken}


def _without_header(columns: list[tuple[str, ...]], separator: str) -> Header:
    """Columns go by position, unless each value follows its name, as in `MQ2,301,MQ3,1500`."""
    names, tags = [_by_unit(unnamed(at), column[-1]) for at, column in enumerate(columns)], columns[::2]
    tagged = len(columns) > 2 and len(columns) % 2 == 0 and all(len(set(tag)) == 1 and _is_word(tag[0]) for tag in tags)
    if tagged:
        names[1::2] = [tidy(tag[0][:200]) for tag in tags]
    return Header("", tuple(distinct(names)), separator, headed=tagged)


def _by_unit(name: str, cell: str) -> str:
    """A cell such as `39.04 %RH` shows that its column is no gas sensor."""
    unit = _WEATHER_UNIT.fullmatch(cell)
    return f"{name} ({'°C' if unit[1].upper() in ('C', '*C') else unit[1]})" if unit else name


def _header_among(
    above: list[tuple[re.Match[str], list[str]]], row: list[str], numeric: list[int], width: int, separator: str
) -> tuple[re.Match[str], list[str]] | None:
    """The names, and the last line that gives them."""

    def names_columns(line: re.Match[str], cells: list[str]) -> bool:
        if re.match(COMMENT, line[0]) and (line is not above[-1][0] or not re.search(r"[^\W\d_]", line[0])):
            return False
        if not cells or _is_message(line[0], cells, separator):
            return False
        if separator == " " or re.match(COMMENT, line[0]):
            fits = len(cells) == width
        else:
            fits = width <= len(cells) or (len(cells) > 1 and line is above[-1][0])
        named = [cells[at] for at in numeric if at < len(cells) and cells[at]]
        enough = 2 * len(named) > len(numeric) or (len(named) == 1 and width <= 2) or 1 < len(named) == len(cells)
        numbered = kind_of(cells[0]) == "time" and len(cells) == width and all(map(str.isdecimal, cells[1:]))
        worded = 2 * sum(map(_is_word, named)) > len(named)
        return (
            fits
            and _filled(cells) <= 2 * len(row)
            and enough
            and (worded or numbered or _counts_up(cells) or _are_settings(cells, row))
        )

    candidates = [at for at, (line, cells) in enumerate(above) if names_columns(line, cells)]
    plain = [at for at in candidates if not re.match(COMMENT, above[at][0][0])]
    if not candidates:
        return None
    at = (plain or candidates)[-1]
    known = {each: sum(kind_of(cell) is not None for cell in above[each][1] if cell) for each in plain[-20:]}
    best = max(known, key=lambda each: (known[each], each), default=at)
    if (
        at in known
        and known[best] > 2 * known[at]
        and all(above[best][1])
        and not _are_units(above[at][1], above[best][1])
    ):
        return above[best]  # the later line is a message
    line, cells = above[at]
    if at - 1 in candidates and _are_units(cells, above[at - 1][1]):
        both = zip_longest(above[at - 1][1], cells, fillvalue="")
        return line, [with_unit(name, unit) for name, unit in both]
    if at and len(groups := above[at - 1][1]) == len(cells) and sum(map(bool, groups)) > 1:
        # A name that is missing or repeated is told by the merged cell above it.
        named = zip(accumulate(groups, _or_left), cells, strict=True)
        return line, [name if name and cells.count(name) == 1 else f"{group} {name}" for group, name in named]
    return line, cells


def _is_message(line: str, cells: list[str], separator: str) -> bool:
    unknown = [cell for cell in cells if cell and (kind_of(cell) is None or len(cell.split()) > 2)]
    few_known = 2 * len(unknown) >= len(cells) or separator == " "
    return few_known and any(map(_MESSAGE.search, [*unknown, line.strip()[-3:]]))


def may_be_a_title(header: Header) -> bool:
    """Whether a header reads as a title that happens to have a word for each column."""
    unknown = [name for name in header.names if kind_of(name) is None]
    words = (
        header.separator == " "
        and len(unknown) == len(header.names)
        and all(len(n) > 3 and n.isalpha() for n in unknown)
    )
    titled = 2 * len(unknown) >= len(header.names) and any(map(_TITLE.search, unknown))
    return header.headed and len(header.names) > 1 and (words or titled)


def _or_left(left: str, cell: str) -> str:
    return cell or left


def with_unit(name: str, unit: str) -> str:
    """A unit joins a name only where it changes how the column is read."""
    whole = f"{name} ({unit.strip('()[]')})" if name else unit
    tells = time_unit_in(unit) if kind_of(name) == "time" else kind_of(whole) != kind_of(name)
    return whole if tells else name


def _are_units(cells: list[str], names: list[str]) -> bool:
    cells, names = list(filter(None, cells)), list(filter(None, names))
    known = sum(bool(_UNIT.fullmatch(folded(cell))) for cell in cells)
    return len(names) >= len(cells) and (2 * known > len(cells) or len(set(cells)) < len(set(names)))


def _counts_up(cells: list[str]) -> bool:
    """Whether these are names such as `time,1,2,3`, or the `0,1,2` that pandas writes."""
    numbers = [int(cell) for cell in cells if re.fullmatch("[0-9]{1,4}", cell)]
    if any(is_value(cell) and not cell.isdecimal() for cell in cells) or len(numbers) < 3 or numbers[0] > 1:
        return False
    return len(numbers) == sum(map(is_value, cells)) and _rise_by_one(numbers)


def _are_settings(cells: list[str], row: list[str]) -> bool:
    """Whether these are names such as `200 °C,300 °C`: each number has a unit, which the row below it lacks."""
    pairs = [(cell, below) for cell, below in zip(cells, row, strict=False) if is_value(cell)]
    return len(pairs) > 1 and all(_QUANTITY.fullmatch(cell) and below[-1:].isdecimal() for cell, below in pairs)


def _rise_by_one(numbers: list[int]) -> bool:
    return all(b == a + 1 for a, b in pairwise(numbers))


def _aligned(line: str, cells: list[str], columns: list[tuple[str, ...]], separator: str) -> list[str]:
    """A possible header's cells, each above its column."""
    if separator == "\t" and sum(map(bool, cells)) == sum(map(any, columns)) and len(cells) != len(columns):
        names = filter(None, cells)  # lined up with extra tabs
        return [next(names) if any(column) else "" for column in columns]
    if separator == " " and len(cells) > len(columns) == len(padded := re.split(r"\s{2,}", line.strip("#/ \n"))) > 1:
        return padded
    if separator == " " and len(cells) > len(columns):  # a unit in brackets, or a number, belongs to a name
        cells = re.split(r" (?![(\[])(?!\d+(?: |$))", " ".join(cells))
    if len(cells) == len(columns) - 1:
        for at, (column, following) in enumerate(pairwise(columns)):
            if separator == " " and re.search(r"\d[-/.]\d+[-/.]", column[0]) and ":" in following[0]:
                return [*cells[:at], "date", *cells[at:]]
        counts = len(columns[0]) > 2 and all(re.fullmatch("[0-9]{1,9}", cell) for cell in columns[0])
        if counts and _rise_by_one(list(map(int, columns[0]))) and cells and kind_of(cells[0]) in (None, "sensor"):
            return ["index", *cells]  # R gives its row numbers no name
    return cells


def _are_known_names(line: re.Match[str], cells: list[str], width: int) -> bool:
    fits = len(cells) == width and all(map(_is_word, cells)) and not re.match(COMMENT, line[0])
    short = all(len(cell.split()) < 5 for cell in cells)
    return fits and short and 2 * sum(kind_of(cell) is not None for cell in cells) > width


def _without_junk(names: list[str]) -> list[str]:
    """A serial capture can start inside a row, whose tail then sticks to the first name: `.06A0 A1 A2`."""
    stem = re.match(r"[^\W\d]+", names[1]) if len(names) > 1 else None
    first = re.sub(rf"^[\d.,\ufffd]+(?={re.escape(stem[0])})", "", names[0]) if stem else names[0]
    return [first.lstrip("\ufffd") or unnamed(0), *names[1:]]
