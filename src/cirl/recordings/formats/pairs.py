"""Serial logs whose lines name their values, as in `MQ2: 301, MQ3: 1500`."""

import re
from collections import Counter

from cirl.recordings.formats.text import as_text, opening
from cirl.recordings.names import UNIT

_PAIR = re.compile(
    rf"\b([^\W\d][\w .()%°-]{{0,40}}?) ?[:=] ?(-?\d[\d.]*(?:e[-+]?\d+)?|\w+)(?: ?(?:{UNIT}|\*?[cf])(?![\w:=]))?",
    re.IGNORECASE,
)


def as_rows(text: str) -> str | None:
    """The log as a table that `CELL` separates. None for any other text."""
    if ":" not in text[:20000] and "=" not in text[:20000]:
        return None
    lines = [line[0] for line in opening(text)][-20:]
    names, count = max(
        Counter(tuple(_pairs(line)) for line in lines).items(), key=lambda item: item[1], default=((), 0)
    )
    if len(names) < 2 or count <= max(1, len(lines) / 2):
        return None
    lines = text.split("\n")
    rows = [list(pairs.values()) if tuple(pairs := _pairs(line)) == names else [line] for line in lines]
    return as_text([names, *rows])


def _pairs(line: str) -> dict[str, str]:
    # In a table's row, a colon belongs to a time or to JSON, and most numbers have no name.
    return {} if re.search(r"\d", _PAIR.sub("", line[:10000])) else dict(_PAIR.findall(line[:10000]))
