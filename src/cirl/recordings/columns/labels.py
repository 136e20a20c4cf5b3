"""Finding the labels where no option says where they are."""

import re

import numpy as np

from cirl.recordings.cells.dates import DATE_OR_TIME
from cirl.recordings.cells.names import bare, find, key
from cirl.recordings.cells.vocabulary import AMBIENT, SUBJECT
from cirl.recordings.columns.file_metadata import add_path_parts, path_pattern, whole_paths
from cirl.recordings.columns.logs import Logs, same_word
from cirl.recordings.columns.time_column import TimeColumns
from cirl.recordings.columns.values import holds_codes
from cirl.recordings.notes import Notes
from cirl.recordings.recordings import some
from cirl.recordings.settings import ReadingSettings

_SPLIT = re.compile("train|training|test|testing|validation")
_NO_CLASS = re.compile(rf"{_SPLIT.pattern}|(day|session|batch|run|week|round|set)\d+|\d{{6,}}")
_SAMPLE = re.compile("(sample|gas|odou?r)?(name|type)?")
_FORMULA = re.compile(r"(?=..)(?:(?:cl|[chnos])(?:[2-9]|1\d)?){1,12}")  # `h2s`, whose digit counts no take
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


def _folders_are_no_classes(logs: Logs, *, splits_only: bool = False) -> bool:
    folders = set(map(key, set(logs.metadata.get("folder", ()))))
    return len(folders) == 1 or all(map((_SPLIT if splits_only else _NO_CLASS).fullmatch, folders))


def _unnamed_label(
    logs: Logs, free: list[str], clock: TimeColumns, settings: ReadingSettings, notes: Notes
) -> list[str]:
    """A column such as `fruit` is the label only if nothing else could be. One such as `alarm` is merely offered."""
    likely = [name for name in free if _names_a_sample(logs, name) and _holds_classes(logs, name, clock)]
    possible = [name for name in free if name not in likely and _may_be_an_outcome(logs, name, clock)]
    possible = [name for name in possible if _holds_classes(logs, name, clock)]
    if len(likely) > 1 or not (likely or possible) or settings.label:
        return likely
    pattern, in_names = _labels_in_file_names(logs, settings)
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
    if len(words.values) < 2 or all(map(DATE_OR_TIME.search, words.values[:5])):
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
    pattern, labels = _labels_in_file_names(logs, settings)
    words = set(map(same_word, labels))
    related = any(word[: end.start()] in words for word in words for end in re.finditer(r"[\W_]", word))
    if pattern == "{label}" and len(set(logs.metadata.get("folder", ()))) == 1 and not related:
        notes.add("label-from-name", "Each file's name was taken for its label; see --label and --path")
    elif pattern:
        merged = " (--rename merges those of one class)" * related  # as `apple` and `apple test` may be
        question = (
            f"the labels may be in the files' names ({some(labels, 4)}). "
            f"Add --path '{pattern}' if so{merged}, or else --label folder."
        )
        notes.doubt(logs.place, question, "they are")
    return pattern


def _labels_in_file_names(logs: Logs, settings: ReadingSettings) -> tuple[str | None, list[str]]:
    """For names such as `tea_03.csv`: a pattern that parts the files into classes, and those classes."""
    if not _folders_are_no_classes(logs):
        return None, []
    paths, found = list(dict.fromkeys(whole_paths(logs))), {}
    for pattern in (*_FILE_NAMES, *_FILE_NAMES_TOO):
        expression = path_pattern(pattern)[1]
        if all(map(expression.search, paths)):
            labels = {same_word(match[1]): match[1] for match in map(expression.search, paths) if match}
            # A part with no word in it, or with a number that no other file has, is a count or a date.
            others = [label for label in labels if not _FORMULA.fullmatch(label)]
            worded = all(re.search(r"[^\W\d_]{2}|[^\W\x00-\x7f]", label) for label in others) or settings.regression
            recur = 2 * len(labels) <= len(paths) or not any(re.search(r"\d", label) for label in others)
            stems = {re.sub(r"(?<=[^\W\d])\d+$", "", key(label)) for label in labels}  # `take 1`, `take 2`
            if len(stems) > 1 and worded and recur and not all(map(_SPLIT.fullmatch, stems)):
                found[pattern] = list(labels.values())
    best = max(found, key=lambda each: (2 * len(found[each]) <= len(paths), each in _FILE_NAMES), default=None)
    return best, found.get(best or "", [])


def is_quantity(logs: Logs, label: str | None) -> bool:
    if label not in logs.names or label in logs.metadata or not logs.is_numeric(label or ""):
        return False
    values = logs.numbers(label or "")
    values = values[np.isfinite(values)]
    return len(np.unique(values)) > 20 and bool((np.diff(values) != 0).mean() > 0.5)
