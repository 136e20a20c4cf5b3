"""What each column is taken for."""

import re
from dataclasses import dataclass, field

import numpy as np

from cirl.errors import CirlError
from cirl.recordings.cells.names import bare, find, key, no_such_column, select
from cirl.recordings.cells.vocabulary import AMBIENT
from cirl.recordings.columns.logs import Logs
from cirl.recordings.columns.sensors import choose_sensors
from cirl.recordings.columns.time_column import TimeColumns
from cirl.recordings.notes import Notes
from cirl.recordings.recordings import some
from cirl.recordings.settings import ReadingSettings, listed

CALENDAR = ("day", "month")
_SPLITS = {"train", "training", "test", "testing", "validation"}


@dataclass
class Roles:
    label: str | None = None
    group: str | None = None
    recording: str | None = None
    phase: str | None = None
    confounders: list[str] = field(default_factory=list)
    channels: list[str] = field(default_factory=list)
    regression: bool = False
    path: str | None = None
    """The pattern that gave the label, where none was asked for."""
    unused: dict[str, str] = field(default_factory=dict)
    """Why each of the other columns is no sensor."""


def assign_roles(logs: Logs, clock: TimeColumns, settings: ReadingSettings, notes: Notes, predicting: bool) -> Roles:
    def named(option: str, wanted: str | None, *, of_rows: bool = False) -> str | None:
        if wanted is None or wanted == "none":
            return None
        names = logs.names if of_rows else logs.all_names
        found = find(wanted, names)
        if found is None and not of_rows and key(wanted) in CALENDAR:
            return key(wanted)
        if found is None and not predicting:
            raise no_such_column(logs.place, option, wanted, names)
        return found

    ignored, unknown = select(settings.ignore or (), logs.all_names)
    if unknown and not predicting:
        raise no_such_column(logs.place, "ignore", unknown[0], logs.names)
    claimed = {clock.name, *ignored, *select(settings.channels or (), logs.names)[0]}
    free = [name for name in logs.all_names if name not in claimed]

    roles = Roles(regression=settings.regression)
    roles.group = named("group", settings.group) if settings.group else find("group", free)
    roles.phase = named("phase", settings.phase, of_rows=True) if settings.phase else _phase(logs, free, settings)
    roles.label = named("label", settings.label)
    unsure = predicting and not settings.labelled
    if settings.labelled and settings.label and roles.label is None:
        raise CirlError(
            f"{logs.place}: has no '{settings.label}' to take the label from. Say where the labels are with --label, "
            f"--path or --manifest. Its columns are {some(logs.all_names, 40)}."
        )
    if roles.label is None or (unsure and roles.label == "folder"):
        roles.label = _label(logs, [name for name in free if name != roles.group], settings, notes, unsure)
    if roles.label == "folder" and not (settings.label or predicting) and _named_by_label(logs, settings, notes):
        roles.label, roles.path = "label", "{label}.*"
        logs.add_metadata("label", [source.file.name.partition(".")[0] for source in logs.sources])
    if settings.recording:
        roles.recording = named("recording", settings.recording, of_rows=True)
    else:
        roles.recording = next((name for name in free if name != roles.label and _numbers_recordings(logs, name)), None)
    if not settings.recording and not roles.recording and not logs.main.implied:
        _check_for_interleaving(logs, notes)
    if not roles.regression and not predicting and _is_quantity(logs, roles.label):
        question = f"the label '{roles.label}' holds measurements, not classes. Add --regression, or choose a --label."
        notes.doubt(logs.place, question, "it is a quantity")
        roles.regression = True

    if settings.confounder is None:
        for kind in ("humidity", "temperature"):
            found = [name for name in free if logs.kinds[name] == kind and name != roles.label]
            roles.confounders += [name for name in found if name in logs.metadata or logs.is_numeric(name)][:1]
    elif settings.confounder != ["none"]:
        for entry in settings.confounder:
            found, unknown = (
                select([entry], logs.all_names) if entry not in settings.learned.get("kinds", ()) else ([], [entry])
            )
            roles.confounders += found + [named("confounder", _meant(logs, name)) or name for name in unknown]
        roles.confounders = sorted(
            dict.fromkeys(roles.confounders), key=lambda name: logs.kinds.get(name) != "humidity" and not predicting
        )
        if roles.label in roles.confounders and not predicting:
            raise CirlError(f"{logs.place}: '{roles.label}' cannot be both the label and a confounder.")

    taken = {clock.name, clock.date_column, roles.label, roles.group, roles.recording, roles.phase, *roles.confounders}
    roles.channels, roles.unused = choose_sensors(logs, taken, ignored, settings, notes, predicting)
    if roles.label in roles.channels and not predicting:
        raise CirlError(f"{logs.place}: '{roles.label}' cannot be both the label and one of the --channels.")
    return roles


def _meant(logs: Logs, wanted: str) -> str:
    """`--confounder humidity` finds a column called `RH`."""
    if key(wanted) in ("humidity", "temperature") and find(wanted, logs.all_names) is None:
        return next((name for name in logs.all_names if logs.kinds[name] == key(wanted)), wanted)
    return wanted


def _phase(logs: Logs, free: list[str], settings: ReadingSettings) -> str | None:
    for name in free:
        if logs.kinds[name] in ("phase", "status", "counter") and name in logs.names and name != settings.label:
            if logs.kinds[name] != "phase" and (settings.ambient or logs.is_numeric(name)):
                continue
            ambient = [is_ambient(value, settings) for value in logs.words(name).values]
            if any(ambient) and not all(ambient):
                return name
    if settings.ambient:
        raise CirlError(f"{logs.place}: no phase column holds '{settings.ambient[0]}'. Name the column with --phase.")
    return None


def is_ambient(value: str, settings: ReadingSettings) -> bool:
    def plain(text: str) -> str:
        return key(re.sub(r"[.,]0+$", "", text.strip()))

    return plain(value) in (set(map(plain, listed(settings.ambient))) or AMBIENT)


def _numbers_recordings(logs: Logs, name: str) -> bool:
    if name not in logs.names or (logs.kinds[name] != "recording" and bare(name) not in ("id", "file", "filename")):
        return False
    codes = logs.words(name).codes
    changes = np.count_nonzero(np.diff(codes)[np.diff(logs.owner) == 0])
    interleaved = bare(name) not in ("id", "sample") and 0 < 3 * codes.max() < logs.sizes.max()
    return bool(changes and (3 * changes < len(codes) or interleaved))


def _check_for_interleaving(logs: Logs, notes: Notes) -> None:
    for name in logs.names:
        if re.fullmatch("(sensor|chip|device|node|board)(id|index|no|nr|number|name)?", bare(name)):
            codes = logs.words(name).codes
            if (np.diff(codes) != 0).sum() > len(codes) / 2 > 2 * codes.max():
                question = f"the rows of several values of '{name}' take turns. Add --recording '{name}' to part them."
                notes.doubt(logs.place, question, "they are read as one")


def _label(logs: Logs, free: list[str], settings: ReadingSettings, notes: Notes, predicting: bool) -> str | None:
    candidates = [name for name in free if logs.kinds[name] == "label"]
    candidates = candidates or [name for name in free if bare(name) == "gas" and not logs.is_numeric(name)]
    if settings.regression and not candidates:
        candidates = [name for name in free if logs.kinds[name] == "reference"]
    if not (candidates or predicting or settings.regression) and len(set(logs.metadata.get("folder", ()))) == 1:
        candidates = [name for name in free if _could_be_label(logs, name)]
    candidates = [name for name in candidates if name in logs.metadata or logs.words(name).values]
    candidates = [name for name in candidates if key(name) == "label"] or candidates
    candidates = [name for name in candidates if name in logs.metadata] or candidates
    folder = find("folder", logs.all_names)
    if len(candidates) > 1 and not predicting:
        question = f"'{candidates[0]}' or '{candidates[1]}' may be the label. Choose with --label."
        notes.doubt(logs.place, question, f"it is '{candidates[0]}'")
    if predicting:
        return candidates[0] if candidates else folder if settings.label in (None, "folder") else None
    if candidates:
        # A logger that always writes the same label has left the labelling to the folders.
        idle = candidates[0] not in logs.metadata and len(logs.words(candidates[0]).values) == 1
        return folder if idle and len(set(logs.metadata.get("folder", ()))) > 1 else candidates[0]
    return folder


def _could_be_label(logs: Logs, name: str) -> bool:
    """Where nothing else tells classes apart: a column such as `fruit` or `class_id` with a few lasting values."""
    if name not in logs.names:
        return False
    worded = logs.kinds[name] in (None, "sensor") or re.fullmatch("(sample|gas)?(name|type)?", bare(name))
    if not (re.match("label|class", bare(name)) or (worded and not logs.is_numeric(name))):
        return False
    codes = logs.words(name).codes
    return bool(codes.max() > 0 and 3 * np.count_nonzero(np.diff(codes)) < len(codes))


def _named_by_label(logs: Logs, settings: ReadingSettings, notes: Notes) -> bool:
    """Edge Impulse calls its files `label.id.csv`, and their first column `timestamp`."""
    if logs.names[0] != "timestamp" or settings.path:
        return False
    names, folders = [source.file.name.split(".") for source in logs.sources], logs.metadata.get("folder", [])
    starts = [parts[0] for parts in names]
    if min(map(len, names)) < 3 or len(set(zip(starts, folders, strict=False))) <= len(set(folders)):
        return False
    if len(set(folders)) > 1 and not set(map(key, folders)) <= _SPLITS:
        if 2 * len(set(starts)) > len(starts):
            return False
        question = (
            f"its label may be '{starts[0]}' or '{folders[0]}'. "
            "Add --path '{label}.*.csv' for the first, or --label folder for the second."
        )
        notes.doubt(logs.place, question, "it is the start of the file's name")
    return True


def _is_quantity(logs: Logs, label: str | None) -> bool:
    if label not in logs.names or label in logs.metadata or not logs.is_numeric(label or ""):
        return False
    values = logs.numbers(label or "")
    values = values[np.isfinite(values)]
    return len(np.unique(values)) > 20 and bool((np.diff(values) != 0).mean() > 0.5)
