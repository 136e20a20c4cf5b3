"""Serial logs that name each value, as in `MQ2: 301, MQ3: 1500`, on one line or on a line each."""

import re
from collections import Counter

from cirl.recordings.cells.names import UNIT
from cirl.recordings.formats.text.dialect import as_text, first_lines

_NAME, _VALUE = r"[^\W\d][\w .()%°-]{0,40}?", r"-?\d[\d.]*(?:e[-+]?\d+)?|\w+"
_PAIR = re.compile(rf"\b({_NAME})'? ?[:=]\s?'?({_VALUE})(?: ?(?:{UNIT}|\*?[cf])(?![\w:=]))?", re.IGNORECASE)


def named_values_as_rows(text: str) -> str | None:
    """The log as a table that `CELL` separates. None for any other text."""
    if ":" not in text[:20000] and "=" not in text[:20000]:
        return None
    lines = [_pairs(line[0]) for line in first_lines(text)[-40:]]
    counts = Counter(name for pairs in lines for name in pairs)
    names = [name for name, count in counts.items() if count > 1 and 2 * count >= max(counts.values())]
    if not names or sum(not pairs.keys().isdisjoint(names) for pairs in lines) <= len(lines) / 2:
        return None
    rows: list[list[str]] = [names]
    row: dict[str, str] = {}
    for line in [*text.split("\n"), None]:
        pairs = {name: value for name, value in _pairs(line or "").items() if name in names}
        if row and (line is None or names[0] in pairs or pairs.keys() & row or len(row) == len(names)):
            rows.append([row.get(name, "") for name in names])
            row = {}
        row |= pairs
        if line and not pairs:
            rows.append([f"# {line}"])
    return as_text(rows)


def _pairs(line: str) -> dict[str, str]:
    # In a table's row, a colon belongs to a time or to JSON, and most numbers have no name.
    return {} if re.search(r"\d", _PAIR.sub("", line[:10000])) else dict(_PAIR.findall(line[:10000]))
