"""Finding the labels where no option says where they are."""

import re

import numpy as np

from cirl.recordings.cells.names import bare, find, key
from cirl.recordings.cells.vocabulary import SUBJECT
from cirl.recordings.columns.file_metadata import add_path_parts, path_pattern, whole_paths
from cirl.recordings.columns.logs import Logs, same_word
from cirl.recordings.columns.time_column import TimeColumns
from cirl.recordings.notes import Notes
from cirl.recordings.recordings import some
from cirl.recordings.settings import ReadingSettings

_SPLIT = re.compile("train|training|test|testing|validation")
_NO_CLASS = re.compile(rf"{_SPLIT.pattern}|(day|session|batch|run|week|round|set)\d+|\d{{6,}}")
_NAMES_A_SAMPLE = re.compile("(sample|gas|odou?r)?(name|type)?")
_DATE_OR_TIME = re.compile(r"\d+[-/.:]\w+[-/.:]\d+|\d:\d\d")
_FILE_NAMES = (
    "{label}_[0-9]*",
    "{label}-[0-9]*",
    "{label} [0-9]*",
    "{label}.[0-9]*",
    "{label} ([0-9]*",
    "{label}[0-9]*",
)
_FILE_NAMES_TOO = ("{label}_*", "{label}-*", "{label} *", "*[0-9]_{label}", "*[0-9]-{label}", "*_{label}_*", "{label}")


def find_label(
    logs: Logs, free: list[str], clock: TimeColumns, settings: ReadingSettings, notes: Notes, predicting: bool
) -> str | None:
    """A column that is named as a label; else the folder; else, in one folder, a column that tells classes apart."""
    several_folders = not _folders_are_no_classes(logs, splits_only=True)
    candidates = [name for name in free if logs.kinds[name] == "label"]
    candidates = candidates or [name for name in free if bare(name) == "gas" and not logs.is_numeric(name)]
    if settings.regression and not candidates:
        candidates = [name for name in free if logs.kinds[name] == "reference"]
    if not (candidates or predicting or settings.regression) and not several_folders:
        candidates = [name for name in free if _could_be_label(logs, name, clock)]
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


def _folders_are_no_classes(logs: Logs, *, splits_only: bool = False) -> bool:
    folders = set(map(key, set(logs.metadata.get("folder", ()))))
    return len(folders) == 1 or all(map((_SPLIT if splits_only else _NO_CLASS).fullmatch, folders))


def _could_be_label(logs: Logs, name: str, clock: TimeColumns) -> bool:
    """Whether a column such as `fruit` or `class_id` holds a few values that recur."""
    names_sample = _NAMES_A_SAMPLE.fullmatch(bare(name))
    worded = (logs.kinds[name] in (None, "sensor", "outcome") or names_sample) and not logs.is_numeric(name)
    if name in ("folder", "file", "sheet") or SUBJECT.fullmatch(bare(name)):
        return False
    if not (worded or logs.kinds[name] == "outcome" or re.match("label|class", bare(name))):
        return False
    words = logs.words(name)
    if len(words.values) < 2 or all(map(_DATE_OR_TIME.search, words.values[:5])):
        return False
    if name in logs.metadata:
        numbers = all(re.fullmatch(r"[-+\d.,]+", value) for value in words.values) and logs.kinds[name] != "outcome"
        return not numbers and bool(names_sample or 2 * len(words.values) <= len(logs.sources))
    # Beside a clock the label lasts. Without one, each row may be a recording with a label of its own.
    return bool(3 * (np.count_nonzero(np.diff(words.codes)) if clock.name else len(words.values)) < len(words.codes))


def label_from_file_names(logs: Logs, settings: ReadingSettings, notes: Notes) -> str | None:
    """The `--path` pattern that gives the label, where the folders seem not to. It adds the column `label`."""
    pattern = _edge_impulse_pattern(logs, notes) or _offered_pattern(logs, settings, notes)
    if pattern:
        add_path_parts(logs, whole_paths(logs), pattern, predicting=False)
    return pattern


def _edge_impulse_pattern(logs: Logs, notes: Notes) -> str | None:
    """Edge Impulse calls its files `label.id.csv`, and their first column `timestamp`."""
    if logs.names[0] != "timestamp":
        return None
    names, folders = [source.file.name.split(".") for source in logs.sources], logs.metadata.get("folder", [])
    starts = [parts[0] for parts in names]
    if min(map(len, names)) < 3 or len(set(zip(starts, folders, strict=False))) <= len(set(folders)):
        return None
    if not _folders_are_no_classes(logs, splits_only=True):
        if 2 * len(set(starts)) > len(starts):
            return None
        question = (
            f"its label may be '{starts[0]}' or '{folders[0]}'. "
            "Add --path '{label}.*.csv' for the first, or --label folder for the second."
        )
        notes.doubt(logs.place, question, "it is the start of the file's name")
    return "{label}.*"


def _offered_pattern(logs: Logs, settings: ReadingSettings, notes: Notes) -> str | None:
    """For names such as `tea_03.csv`: a pattern that parts the files into classes."""
    if not _folders_are_no_classes(logs):
        return None
    paths, found = list(dict.fromkeys(whole_paths(logs))), {}
    for pattern in (*_FILE_NAMES, *_FILE_NAMES_TOO):
        expression = path_pattern(pattern)[1]
        if all(map(expression.search, paths)):
            labels = {same_word(match[1]): match[1] for match in map(expression.search, paths) if match}
            # A part with no word in it, or with a number that no other file has, is a count or a date.
            worded = all(re.search(r"[^\W\d_]{2}|[^\W\x00-\x7f]", label) for label in labels) or settings.regression
            recur = 2 * len(labels) <= len(paths) or not any(re.search(r"\d", label) for label in labels)
            stems = {re.sub(r"(?<=[^\W\d])\d+$", "", key(label)) for label in labels}  # `take 1`, `take 2`
            if len(stems) > 1 and worded and recur and not all(map(_SPLIT.fullmatch, stems)):
                found[pattern] = list(labels.values())
    if not found:
        return None
    best = max(found, key=lambda pattern: (2 * len(found[pattern]) <= len(paths), pattern in _FILE_NAMES))
    if best == "{label}" and len(set(logs.metadata.get("folder", ()))) == 1:  # the folder would give one class
        notes.add("label-from-name", "Each file's name was taken for its label; see --label and --path")
        return best
    question = (
        f"the labels may be in the files' names ({some(found[best], 4)}). "
        f"Add --path '{best}' if so, or else --label folder."
    )
    notes.doubt(logs.place, question, "they are")
    return best


def is_quantity(logs: Logs, label: str | None) -> bool:
    if label not in logs.names or label in logs.metadata or not logs.is_numeric(label or ""):
        return False
    values = logs.numbers(label or "")
    values = values[np.isfinite(values)]
    return len(np.unique(values)) > 20 and bool((np.diff(values) != 0).mean() > 0.5)
