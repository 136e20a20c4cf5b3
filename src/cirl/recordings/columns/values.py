"""A column's numbers, with NaN for those that only stand for a missing value."""

import numpy as np

from cirl.errors import CirlError
from cirl.recordings.cells.numerals import numbers_in
from cirl.recordings.columns.logs import Logs
from cirl.recordings.notes import Notes
from cirl.recordings.settings import ReadingSettings, listed

_OVERFLOWS = (2**32 - 1, 2**31 - 1)
_COMMON_SENTINELS = (-200, -999, -999.9, -999.99, -9999, -99999, -999999, -32768, 65535)
_MOST_CODES = 12
_HUGE = 9.9e37  # a meter's overload, and the last value that float32 holds


def valid_values(logs: Logs, name: str, settings: ReadingSettings, notes: Notes) -> np.ndarray:
    if name in logs.metadata:
        words = logs.words(name)
        written = numbers_in([*words.values, ""], name, settings.manifest or logs.place, settings.decimal, notes)
        values = logs.in_one_unit(name, written)[words.codes]
    else:
        values = logs.numbers(name)
        for table, column in zip(logs.tables, logs.columns(name), strict=True):
            if column and column.worded.any():
                text = "Cells of {} that hold no number count as missing"
                notes.add("unreadable-cells", text, table.places(column.worded), "cell", column.worded.sum(), name)
            if column and (blank := np.isnan(column.numbers) & ~column.worded).any():
                notes.add(
                    "blank-cells", "Blank cells of {} count as missing", table.places(blank), "cell", blank.sum(), name
                )
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    sentinels = [np.isin(values, _given(settings))] if settings.missing else []
    if max(-low, high) > 2e9:
        large = np.abs(values) > 2e9
        size = np.abs(values[large])
        overflows = [np.abs(size - limit) <= 2e-7 * limit for limit in _OVERFLOWS]  # also once rounded to float32
        large[large] = np.any([*overflows, size >= _HUGE], axis=0)
        sentinels.append(large)
    for number in (*_COMMON_SENTINELS, -127) if logs.kinds.get(name) == "temperature" else _COMMON_SENTINELS:
        if low <= number <= high and (found := values == number).any():
            # A zeroed signal may pass through -200, and a strong one reach 65535; a sentinel has no value near it.
            others = ~np.isin(values, (*_COMMON_SENTINELS, number)) & ~np.isnan(values)
            share = values / number
            apart = np.bincount(logs.owner, others & (share > 0.5) & (share < 2)) == 0
            railed = (np.bincount(logs.owner, others) == 0) & (number > 0)
            sentinels.append(found & (apart & ~railed)[logs.owner])
    for found in sentinels:
        if found.any():
            text = f"The value {values[found.argmax()]:.10g} in {{}} counts as missing"
            notes.add("sentinel", text, logs.where(found), "cell", found.sum(), name)
            values = np.where(found, np.nan, values)
    return values


def holds_codes(values: np.ndarray) -> bool:
    """Whether these are a few whole numbers from 0 or 1, as classes and states are numbered."""
    if not (np.fmin.reduce(values, None) in (-1, 0, 1) and np.fmax.reduce(values, None) <= _MOST_CODES):
        return False
    return not np.nan_to_num(values % 1).any()


def _given(settings: ReadingSettings) -> list[float]:
    try:
        return list(map(float, listed(settings.missing)))
    except ValueError:
        raise CirlError(f"--missing takes numbers, not {settings.missing}. Text counts as missing anyway.") from None
