"""Finding what tells the recordings of one table apart, where no option says."""

import numpy as np

from cirl.recordings.cells.dates import DATE_OR_TIME
from cirl.recordings.cells.names import bare
from cirl.recordings.cells.vocabulary import DEVICE, SUBJECT
from cirl.recordings.columns.logs import Logs
from cirl.recordings.notes import Notes

_FEWEST_STEPS = 8
_NOISE = 0.03  # of its level; a steady sensor moves less from one row to the next


def numbers_recordings(logs: Logs, name: str) -> bool:
    """Whether a column such as `trial` gives each recording's rows one value."""
    if name not in logs.names or (logs.kinds[name] != "recording" and bare(name) not in ("id", "file", "filename")):
        return False
    codes = logs.words(name).codes
    changes = _changes(logs, codes)
    interleaved = bare(name) not in ("id", "sample") and 0 < 3 * codes.max() < logs.sizes.max()
    return bool(changes and (3 * changes < len(codes) or interleaved))


def check_for_interleaving(logs: Logs, notes: Notes) -> None:
    for name in logs.names:
        if DEVICE.fullmatch(bare(name)):
            codes = logs.words(name).codes
            if _changes(logs, codes) > len(codes) / 4 > codes.max():
                question = f"the rows of several values of '{name}' take turns. Add --recording '{name}' to part them."
                notes.doubt(logs.place, question, "they are read as one")


def rows_are_recordings(logs: Logs, label: str | None, channels: list[str], regression: bool, notes: Notes) -> bool:
    """Whether a table with no clock holds a sample in each row, and is not a log."""
    rows, people = len(logs.owner), [name for name in logs.names if SUBJECT.fullmatch(bare(name))]
    if rows < 6 * len(logs.sources):
        return False
    if any(3.5 * _changes(logs, words.codes) > rows and words.codes.min() >= 0 for words in map(logs.words, people)):
        return True
    labels = logs.words(label).codes if label and label in logs.names else np.zeros(rows, int)
    changes = _changes(logs, labels) if (labels < 0).mean() <= 0.2 else 0
    fleeting = 3 * changes > rows
    if fleeting and not regression:
        return True
    run = logs.owner if fleeting else np.cumsum(np.diff(labels, prepend=-2) != 0) + logs.owner
    least = 0.0 if any(_identifies_rows(logs, name) for name in logs.names) else _NOISE
    if changes and np.mean([_is_scatter(logs.numbers(name), run, least) for name in channels[:32]]) > 0.5:
        if fleeting:
            return True
        sign = "its rows do not follow on from one another"
    elif changes and not fleeting and _FEWEST_STEPS * (changes + len(logs.sources)) > rows:
        sign = "each label lasts only a few rows"
    elif logs.main.sizes[0] >= len(channels) and row_names(logs):  # in a wider table, they may be sensors
        sign = f"'{logs.names[0]}' gives each row a name of its own"
    else:
        return False
    # The rows could also be a log, whose neighbours must not meet in a test.
    notes.doubt(logs.place, f"{sign}. Add --rows-each 1 if each is a sample, or 0 for a log.", "each is a recording")
    return True


def row_names(logs: Logs) -> list[str]:
    """The names of a file's first rows, if its first column gives each one of its own."""
    first = next(iter(logs.main.columns.values()))
    names = [] if first.is_numeric else first.cells[: min(logs.main.sizes[0], 1000)].to_pylist()
    worded = all(name and name[0].isalpha() and not DATE_OR_TIME.search(name) for name in names)
    return names if worded and len(set(names)) == len(names) else []


def _changes(logs: Logs, codes: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(codes)[np.diff(logs.owner) == 0]))


def _identifies_rows(logs: Logs, name: str) -> bool:
    named = logs.kinds[name] == "recording" or bare(name) == "id"
    return named and _changes(logs, logs.words(name).codes) == len(logs.owner) - len(logs.sources)


def _is_scatter(values: np.ndarray, run: np.ndarray, least: float) -> bool:
    """Whether neighbouring rows of a run differ as much as any two of them, and by over `least` of their level."""
    known = np.abs(values) < 1e30
    values, run = values[known], run[known]
    steps = np.diff(values)[np.diff(run) == 0]
    if len(steps) < 4:
        return False
    means = np.bincount(run, values) / np.maximum(np.bincount(run), 1)
    variance = ((values - means[run]) ** 2).sum() / len(steps)
    return bool(np.mean(steps**2) > 1.3 * variance and np.median(np.abs(steps)) > least * np.median(np.abs(values)))
