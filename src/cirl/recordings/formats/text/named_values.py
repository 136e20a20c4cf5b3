"""Serial logs that name each value, as in `MQ2: 301, MQ3: 1500`, on one line or on a line each."""

import re
from collections import Counter

from cirl.recordings.cells.dates import WORDED_STAMP
from cirl.recordings.cells.names import UNIT
from cirl.recordings.cells.vocabulary import kind_of
from cirl.recordings.formats.text.dialect import as_text, likely_rows, line_kind, sample_lines

_NAME, _VALUE = r"[^\W\d][\w ./()%°-]{0,40}?", r"-?\d[\d.]*(?:e[-+]?\d+)?|\w+"
_PAIR = re.compile(rf"\b({_NAME})'? ?[:=]\s?'?({_VALUE})(?: ?(?:{UNIT}|\*?[cf])(?![\w:=]))?", re.IGNORECASE)
_SPACED_PAIR = re.compile(rf"({_NAME}) (-?\d[\d.]*)(?: ?(?:{UNIT}))?", re.IGNORECASE)  # `TVOC 12 ppb`
# What may stand before the values, with no name: a date and time, a time of day or a number.
_STAMP = re.compile(
    rf"\W{{0,2}}?({WORDED_STAMP}|\d+[-/.]\d+[-/.]\d+[ T]\d+:\d\d[\d:.]*Z?|\d+:\d\d[\d:.]*|\d[\d.]*)"
    r"[^\w.]+(?=[^\W\d][^,;\t]*[:=])"
)
_NAME_IN_A_ROW = re.compile(r"(?<![^\s,;|])[^\W\d][\w.()%°/-]{0,40} ?[:=] ?(?=-?\d)")


def named_among_unnamed(text: str) -> str | None:
    """A row that names some of its values and not others, as in `12,MQ2:301,1500`, if the rows are such."""
    rows = [row[:2000] for row in likely_rows(sample_lines(text))]
    # A name that opens the line and stands apart, as in `Gas: 301 1500`, is a tag for the whole row.
    named = [any(name.start() or not name[0].endswith(" ") for name in _NAME_IN_A_ROW.finditer(row)) for row in rows]
    return rows[-1].strip() if rows and all(named) and "{" not in rows[-1] else None


def without_names(text: str) -> str:
    return _NAME_IN_A_ROW.sub("", text)


def named_values_as_rows(text: str) -> str | None:
    """The log as a table that `CELL` separates. None for any other text."""
    if not any(sign in text[:20000] for sign in (":", "=", " pp")):
        return None
    lines = [(line, _pairs(line)) for line in sample_lines(text)]
    counts = Counter(name for _, pairs in lines for name in pairs)
    names = [name for name, count in counts.items() if count > 1 and 2 * count >= max(counts.values())]
    # Status lines such as `Battery: 87` may outnumber a table's rows, but they hold fewer numbers, and of no sensor.
    named = sum(len(pairs.keys() & names) ** 2 for _, pairs in lines) / (1 if "sensor" in map(kind_of, names) else 100)
    plain = [count**2 for prose, count in (line_kind(line) for line, pairs in lines if not pairs) if not prose]
    if not names or (len(plain) > 2 and named <= sum(plain)):
        return None
    names.sort(key=text.find)
    stamps = [bool(_STAMP.match(line)) for line, pairs in lines if pairs]
    stamped = 2 * sum(stamps) > len(stamps)
    rows: list[list[str]] = [[""] * stamped + names]
    row: dict[str, str] = {}
    stamp = ""
    for line in [*text.split("\n"), None]:
        pairs = {name: value for name, value in _pairs(line or "").items() if name in names}
        if row and (line is None or names[0] in pairs or pairs.keys() & row or len(row) == len(names)):
            rows.append([stamp] * stamped + [row.get(name, "") for name in names])
            row = {}
        if stamped and not row:
            stamp = found[1] if (found := _STAMP.match(line or "")) else ""
        row |= pairs
        if line and not pairs:
            rows.append([f"# {line}"])
    return as_text(rows)


def _pairs(line: str) -> dict[str, str]:
    # In a table's row, a colon belongs to a time or to JSON, and most numbers have no name.
    line = line[stamp.end() if (stamp := _STAMP.match(line[:200])) else 0 : 10000].replace("\xa0", " ")
    if not re.search(r"\d", _PAIR.sub("", line)):
        return dict(_PAIR.findall(line))
    spaced = [_SPACED_PAIR.fullmatch(part.strip()) for part in line.strip().split("\t")]
    pairs = {pair[1]: pair[2] for pair in spaced if pair and kind_of(pair[1]) in ("sensor", "humidity", "temperature")}
    return pairs if len(pairs) == len(spaced) else {}
