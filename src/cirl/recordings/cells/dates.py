"""Dates and times of day, however they are spelt.

`pandas.to_datetime` is not enough here. It gives no date for `14.03.2024 18.00.00`, `20240314_18-00-00` or a Buddhist
year, takes 25 times as long on `03/14/24 06:00:00 PM`, and chooses between day first and month first in silence.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

DAY = 86400
EXCEL_1970 = 25569
"""The first day of 1970 as a spreadsheet counts days."""
DATE_OR_TIME = re.compile(r"\d+[-/.:]\w+[-/.:]\d+|\d:\d\d")
_STAMP = (
    r"(?i)^(?:(?P<date>.*?)[ T_,]+)??(?P<hour>\d{1,3})(?::(?P<minute>\d{1,2})(?::(?P<second>\d{1,2}))?"
    r"|[.-](?P<minute2>\d\d)[.-](?P<second2>\d\d))(?:[.,:](?P<fraction>\d+))? ?(?P<half>[ap]\.?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<zone>\d\d):?(?P<zone_minute>\d\d)?)?(?: ?[a-z]{3,4})?$"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
WORDED_STAMP = (
    rf"(?i:\b(?:[a-z]{{3}},? )?(?:\d\d?[ -])?(?:{'|'.join(_MONTHS)})[a-z]{{,6}}[ -][\d ,]{{2,10}} \d+:\d\d[\d:.]*"
    r"(?: [ap]m)?(?: [12]\d{3}\b(?=[,;\t]))?)"
)
"""A date and time that names its month, as it may stand in a line among other things."""


@dataclass(frozen=True)
class Stamps:
    days: np.ndarray
    """Days since 1970, `(2, cells)`: read day first, and month first. NaN where there is no such date."""
    clock: np.ndarray
    """Seconds since midnight, or NaN."""
    zone: np.ndarray
    """Seconds ahead of UTC."""
    two_parts: np.ndarray
    """Cells such as `12:30`, read as hours and minutes."""


def read_stamps(cells: pa.Array, *, dates: bool = False) -> Stamps:
    """Read each cell as a date, a time of day or both. Among `dates`, `10.03.04` is no time of day."""
    cells = pc.utf8_trim_whitespace(cells.fill_null(""))
    with suppress(pa.ArrowInvalid):
        cells[:20].cast(pa.timestamp("us"))  # failing on a whole column is slow
        days, micros = np.divmod(cells.cast(pa.timestamp("us")).cast(pa.int64()).to_numpy(), 86400_000_000)
        return Stamps(
            np.stack([days, days]).astype(float), micros / 1e6, np.zeros(len(cells)), np.zeros(len(cells), bool)
        )

    cells = pc.utf8_normalize(cells, "NFKC")
    cells = pc.replace_substring_regex(cells, r"^(\d{8})[T_ -]?(\d\d)(\d\d)(\d\d)$", r"\1 \2:\3:\4")
    cells = pc.replace_substring_regex(cells, r"( \d+:\d\d:\d\d)(?: [A-Z]+)?( \d{4})$", r"\2\1")  # C's ctime
    found = pc.extract_regex(cells, _STAMP)
    timed = found.is_valid().to_numpy(zero_copy_only=False)

    def text(part: str) -> pa.Array:
        return pc.struct_field(found, part).fill_null("")

    def has(part: str, start: str = "") -> np.ndarray:
        return pc.match_substring_regex(text(part), f"(?i)^{start or '.'}").to_numpy(zero_copy_only=False)

    def number(part: str, lead: str = "0") -> np.ndarray:
        return pc.binary_join_element_wise(lead, text(part), "").cast(pa.float64()).to_numpy()

    if dates:
        timed = timed & (has("date") | has("minute"))
    hour, minute = number("hour"), number("minute") + number("minute2")
    hour = np.where(has("half"), hour % 12 + 12 * has("half", "p"), hour)
    clock = 3600 * hour + 60 * minute + number("second") + number("second2") + number("fraction", "0.")
    two_parts = has("minute") & ~has("second") & ~has("date")
    minutes_first = two_parts & has("fraction")  # as a spreadsheet shows 12:34.5
    clock = np.where(minutes_first, 60 * hour + minute + number("fraction", "0."), clock)
    zone = (3600 * number("zone") + 60 * number("zone_minute")) * np.where(has("sign", "-"), -1, 1)
    coded = pc.if_else(timed, text("date"), cells).dictionary_encode()
    days = np.array([_days(cell) for cell in coded.dictionary.to_pylist()], float).reshape(-1, 2)
    return Stamps(days[coded.indices.to_numpy()].T, np.where(timed, clock, np.nan), zone, two_parts & ~minutes_first)


def _days(text: str) -> tuple[float, float]:
    numbers = re.findall("[0-9]+", text) if len(text) < 40 else []
    month = next((_MONTHS.index(w[:3]) + 1 for w in re.findall("[a-z]+", text.lower()) if w[:3] in _MONTHS), None)
    if re.fullmatch(r"[3-5][0-9]{4}(\.0)?", text):
        return (float(text) - EXCEL_1970,) * 2
    if re.fullmatch("[0-9]{8}", text):
        numbers = [text[:4], text[4:6], text[6:]]
    if month and len(numbers) == 2:
        year, day = numbers if len(numbers[0]) == 4 else numbers[::-1]
        return (_day(year, str(month), day),) * 2
    if len(numbers) != 3 or re.search("[A-Za-z]{4}|:", text):
        return np.nan, np.nan
    if len(numbers[0]) == 4:
        return (_day(*numbers),) * 2
    first, second, year = numbers
    # Dates with points are day first everywhere.
    return _day(year, second, first), _day(year, *((second, first) if "." in text else (first, second)))


def _day(year: str, month: str, day: str) -> float:
    number = int(year)
    number += (2000 if number < 69 else 1900) if len(year) == 2 else -543 if number > 2400 else 0  # Buddhist era
    try:
        return (date(number, int(month), int(day)) - date(1970, 1, 1)).days if number >= 1900 else np.nan
    except (ValueError, OverflowError):
        return np.nan
