"""Finding the column that holds the label, where no option names one."""

import re

import numpy as np

from cirl.recordings.cells.dates import DATE_OR_TIME
from cirl.recordings.cells.names import bare, find, key
from cirl.recordings.cells.vocabulary import AMBIENT, SUBJECT
from cirl.recordings.columns.logs import Logs
from cirl.recordings.columns.path_labels import folders_are_no_classes, labels_in_file_names
from cirl.recordings.columns.time_column import TimeColumns
from cirl.recordings.columns.values import holds_codes
from cirl.recordings.notes import Notes
from cirl.recordings.recordings import some
from cirl.recordings.settings import ReadingSettings

_SAMPLE = re.compile("(sample|probe|muestra|amostra|sampel|gas|odou?r)?(name|type)?")
_DAY = re.compile(
    r"(?i)\d\d?[- ./](jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)([- ./]\d+)?"
)  # a spreadsheet's `14-Mar`


def find_label(
    logs: Logs, free: list[str], clock: TimeColumns, settings: ReadingSettings, notes: Notes, predicting: bool
) -> str | None:
    """A column that is named as a label; else the folder; else, in one folder, a column that tells classes apart."""
    several_folders = not folders_are_no_classes(logs, splits_only=True)
    candidates = [name for name in free if logs.kinds[name] == "label"]
    candidates = candidates or [name for name in free if bare(name) == "gas" and not logs.is_numeric(name)]
    if settings.regression and not candidates:
        candidates = [name for name in free if logs.kinds[name] == "reference"]
    if not (candidates or predicting or settings.regression) and not several_folders:
        candidates = _unnamed_label(logs, free, clock, settings, notes)
    candidates = [name for name in candidates if name in logs.metadata or logs.words(name).values]
    candidates = [name for name in candidates if key(name) == "label"] or candidates
    candidates = [name for name in candidates if name in logs.metadata] or candidates
    folder = find("folder", logs.all_names)
    if predicting:
        return candidates[0] if candidates else folder if settings.label in (None, ["folder"]) else None
    if len(candidates) > 1:
        question = f"'{candidates[0]}' or '{candidates[1]}' may be the label. Choose with --label."
        notes.doubt(logs.place, question, f"it is '{candidates[0]}'")
    if not candidates:
        return folder
    # A logger that always writes the same label has left the labelling to the folders.
    idle = not (settings.manifest or settings.path or settings.exposures) and len(logs.words(candidates[0]).values) == 1
    return folder if idle and several_folders else candidates[0]


def _unnamed_label(
    logs: Logs, free: list[str], clock: TimeColumns, settings: ReadingSettings, notes: Notes
) -> list[str]:
    """A column such as `fruit` is the label only if nothing else could be. One such as `alarm` is merely offered."""
    likely = [name for name in free if _names_a_sample(logs, name) and _holds_classes(logs, name, clock)]
    likely = [name for name in likely if logs.kinds[name] != "recording"] or likely  # a sample's type, before its name
    possible = [name for name in free if name not in likely and _may_be_an_outcome(logs, name, clock)]
    possible = [name for name in possible if _holds_classes(logs, name, clock)]
    if len(likely) > 1 or not (likely or possible) or settings.label:
        return likely
    pattern, in_names = labels_in_file_names(logs, settings)
    if not likely and (pattern or settings.window or settings.channels):
        return []
    first, *rivals = likely + possible
    options = [f"--label '{name}'" for name in (first, *rivals[:2])]
    # A column that runs through the same values in every file may be the protocol, and the files the classes.
    if pattern and first in logs.names and _is_alike_in_all_files(logs, first):
        options.append(f"--path '{pattern}' for the files' names ({some(in_names, 3)})")
    elif not likely:
        options.append("--label folder")
    if len(options) > 1:
        question = f"'{first}' ({some(logs.words(first).values, 3)}) may be the label. Add {', or '.join(options)}."
        notes.doubt(logs.place, question, "it is")
    return [first]


def _names_a_sample(logs: Logs, name: str) -> bool:
    if name in ("folder", "file", "sheet") or SUBJECT.fullmatch(bare(name)):
        return False
    worded = (logs.kinds[name] in (None, "sensor") or _SAMPLE.fullmatch(bare(name))) and not logs.is_numeric(name)
    return bool(worded or logs.kinds[name] == "outcome" or re.match("label|class", bare(name)))


def _may_be_an_outcome(logs: Logs, name: str, clock: TimeColumns) -> bool:
    """Whether this is a sample's status, or a last column of codes, where data sets for learning keep their label."""
    if name not in logs.names or logs.main.implied:
        return False
    if not logs.is_numeric(name):
        return logs.kinds[name] == "phase" and not clock.name and not AMBIENT & set(map(key, logs.words(name).values))
    unexplained = logs.kinds[name] is None or "alarm" in bare(name)
    return name == logs.names[-1] != logs.names[0] and unexplained and holds_codes(logs.numbers(name))


def _holds_classes(logs: Logs, name: str, clock: TimeColumns) -> bool:
    """Whether a column holds a few values that recur."""
    words = logs.words(name)
    if len(words.values) < 2 or all(DATE_OR_TIME.search(one) or _DAY.fullmatch(one) for one in words.values[:5]):
        return False
    if name in logs.metadata:
        numbers = all(re.fullmatch(r"[-+\d.,]+", value) for value in words.values) and logs.kinds[name] != "outcome"
        return not numbers and bool(_SAMPLE.fullmatch(bare(name)) or 2 * len(words.values) <= len(logs.sources))
    # Beside a clock the label lasts. Without one, each row may be a recording with a label of its own.
    return bool(3 * (np.count_nonzero(np.diff(words.codes)) if clock.name else len(words.values)) < len(words.codes))


def _is_alike_in_all_files(logs: Logs, name: str) -> bool:
    words = logs.words(name)
    pairs = np.unique((logs.owner * len(words.values) + words.codes)[words.codes >= 0])
    return len(pairs) > 0.8 * len(words.values) * len(logs.sources)


def is_quantity(logs: Logs, label: str | None) -> bool:
    if label not in logs.names or label in logs.metadata or not logs.is_numeric(label or ""):
        return False
    values = logs.numbers(label or "")
    values = values[np.isfinite(values)]
    return len(np.unique(values)) > 20 and bool((np.diff(values) != 0).mean() > 0.5)
