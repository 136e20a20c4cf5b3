"""The order of recording, where only a column of the manifest gives it."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from cirl.recordings.cells.dates import DAY, read_stamps
from cirl.recordings.cells.names import words_of

_COUNTER = re.compile(r"run|seq\w*|order|acquisition|injection|measurement")
_OF_THE_SUBJECT = re.compile(r"birth\w*|born|dob|diagnos\w*|onset|surgery|expir\w*")
_MOSTLY = 0.9


def clocks(columns: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    """Each column of dates or times, in seconds, and each that numbers the runs. Gaps take the median.

    Dates that can be read day first and month first are given both ways: the wrong way only scrambles their order.
    """
    for name, column in columns.items():
        words = words_of(str(name)).split()
        if any(map(_OF_THE_SUBJECT.fullmatch, words)):
            continue
        numbers = pd.to_numeric(column.map(str), errors="coerce")
        if numbers.count() >= _MOSTLY * column.count():  # a serial number is no spreadsheet's count of days
            counts = any(map(_COUNTER.fullmatch, words)) and column.nunique() >= _MOSTLY * len(column)
            readings = numbers.to_numpy(float)[None] if counts else np.empty((0, len(column)))
        else:
            stamps = read_stamps(pa.array(column.map(str).tolist(), pa.string()), dates=True)
            dated = np.isfinite(stamps.days).any()
            readings = stamps.days * DAY + np.nan_to_num(stamps.clock) if dated else stamps.clock[None]
        usable = [np.nan_to_num(one, nan=np.nanmedian(one)) for one in readings if np.isfinite(one).mean() >= _MOSTLY]
        yield from ((str(name), one) for one in np.unique(usable, axis=0) if len(np.unique(one)) > 2)
