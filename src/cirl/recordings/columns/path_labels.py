"""Labels in the names of folders and files, where no --path says so."""

import re

from cirl.recordings.cells.names import key
from cirl.recordings.columns.file_metadata import add_path_parts, path_pattern, whole_paths
from cirl.recordings.columns.logs import Logs, same_word
from cirl.recordings.notes import Notes
from cirl.recordings.recordings import some
from cirl.recordings.settings import ReadingSettings

_SPLIT = re.compile("train|training|test|testing|validation")
_NO_CLASS = re.compile(rf"{_SPLIT.pattern}|(day|session|batch|run|week|round|set)\d+|\d{{6,}}")
_FORMULA = re.compile(r"(?=..)(?:(?:cl|[chnos])(?:[2-9]|1\d)?){1,12}")  # `h2s`, whose digit counts no take
_FILE_NAMES = (
    "{label}_[0-9]*",
    "{label}-[0-9]*",
    "{label} [0-9]*",
    "{label}.[0-9]*",
    "{label} ([0-9]*",
    "{label}[0-9]*",
)
_FILE_NAMES_TOO = (
    "{label}_*",
    "{label}-*",
    "{label} *",
    "*[0-9]_{label}",
    "*[0-9]-{label}",
    "*_{label}_*",
    "{}_{label}_*",
    "{label}",
)


def folders_are_no_classes(logs: Logs, *, splits_only: bool = False) -> bool:
    folders = set(map(key, set(logs.metadata.get("folder", ()))))
    return len(folders) == 1 or all(map((_SPLIT if splits_only else _NO_CLASS).fullmatch, folders))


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
    if not folders_are_no_classes(logs, splits_only=True):
        if 2 * len(set(starts)) > len(starts):
            return None
        question = (
            f"its label may be '{starts[0]}' or '{folders[0]}'. "
            "Add --path '{label}.*.csv' for the first, or --label folder for the second."
        )
        notes.doubt(logs.place, question, "it is the start of the file's name")
    return "{label}.*"


def _offered_pattern(logs: Logs, settings: ReadingSettings, notes: Notes) -> str | None:
    pattern, labels = labels_in_file_names(logs, settings)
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


def labels_in_file_names(logs: Logs, settings: ReadingSettings) -> tuple[str | None, list[str]]:
    """For names such as `tea_03.csv`: a pattern that parts the files into classes, and those classes."""
    if not folders_are_no_classes(logs):
        return None, []
    paths, found = list(dict.fromkeys(whole_paths(logs))), {}
    for pattern in (*_FILE_NAMES, *_FILE_NAMES_TOO):
        expression = path_pattern(pattern)[1]
        if all(map(expression.search, paths)):
            labels = {
                same_word(match.groups()[-1]): match.groups()[-1] for match in map(expression.search, paths) if match
            }
            # A part with no word in it, or with a number that no other file has, is a count or a date.
            others = [label for label in labels if not _FORMULA.fullmatch(label)]
            worded = all(re.search(r"[^\W\d_]{2}|[^\W\x00-\x7f]", label) for label in others) or settings.regression
            recur = 2 * len(labels) <= len(paths) or not any(re.search(r"\d", label) for label in others)
            stems = {re.sub(r"(?<=[^\W\d])\d+$", "", key(label)) for label in labels}  # `take 1`, `take 2`
            if len(stems) > 1 and worded and recur and not all(map(_SPLIT.fullmatch, stems)):
                found[pattern] = list(labels.values())
    best = max(found, key=lambda each: (2 * len(found[each]) <= len(paths), each in _FILE_NAMES), default=None)
    return best, found.get(best or "", [])
