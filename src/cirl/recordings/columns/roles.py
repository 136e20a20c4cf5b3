"""What each column is taken for."""

import re
from dataclasses import dataclass, field

from cirl.errors import CirlError
from cirl.recordings.cells.names import bare, find, key, no_such_column, select, words_of
from cirl.recordings.cells.vocabulary import AMBIENT, DERIVED, TAKE_COLUMNS
from cirl.recordings.columns.boundaries import check_for_interleaving, numbers_recordings, rows_are_recordings
from cirl.recordings.columns.labels import find_label, is_quantity
from cirl.recordings.columns.logs import Logs
from cirl.recordings.columns.path_labels import label_from_file_names
from cirl.recordings.columns.sensors import choose_sensors
from cirl.recordings.columns.time_column import TimeColumns
from cirl.recordings.notes import Notes
from cirl.recordings.recordings import some
from cirl.recordings.settings import ReadingSettings, listed

CALENDAR = ("day", "month")
_NOT_OF_THE_AIR = re.compile(rf"\b({DERIVED}|heater|hotplate|cpu|mcu|core|set|setpoint|target)\b")


@dataclass
class Roles:
    labels: list[str] = field(default_factory=list)
    """One column, or several quantities."""
    groups: list[str] = field(default_factory=list)
    recording: str | None = None
    rows_each: int = 0
    """The rows in each recording, where nothing else tells recordings apart."""
    phase: str | None = None
    confounders: list[str] = field(default_factory=list)
    channels: list[str] = field(default_factory=list)
    regression: bool = False
    path: str | None = None
    """The pattern that gave the label, where none was asked for."""
    unused: dict[str, str] = field(default_factory=dict)
    """Why each of the other columns is not a sensor."""

    @property
    def label(self) -> str | None:
        return self.labels[0] if self.labels else None


def assign_roles(logs: Logs, clock: TimeColumns, settings: ReadingSettings, notes: Notes, predicting: bool) -> Roles:
    def named(option: str, wanted: str | None) -> str | None:
        return named_column(logs, option, wanted, predicting)

    def several(option: str, entries: list[str]) -> list[str]:
        parts = [part for entry in entries for part in ([entry] if find(entry, logs.all_names) else listed([entry]))]
        return list(dict.fromkeys(filter(None, (named(option, part) for part in parts))))

    ignored, unknown = select(settings.ignore or (), logs.all_names)
    if unknown and not predicting:
        raise no_such_column(logs.place, "ignore", unknown[0], logs.names)
    claimed = {clock.name, clock.date_column, *ignored, *select(settings.channels or (), logs.names)[0]}
    free = [name for name in logs.all_names if name not in claimed]

    if not settings.regression:  # a sensor may be called after what it smells
        smells = [name for name in free if re.fullmatch("odou?r|smell|scent", bare(name))]
        logs.kinds |= {name: "sensor" for name in smells if is_quantity(logs, name)}

    roles = Roles(regression=settings.regression, rows_each=settings.rows_each or 0)
    roles.groups = (
        several("group", settings.group) if settings.group else [name for name in free if key(name) == "group"]
    )
    if not (settings.group or roles.groups) and set(TAKE_COLUMNS) <= set(free):
        roles.groups = ["session"]
    roles.phase = named("phase", settings.phase) if settings.phase else _phase(logs, free, settings)
    roles.labels = several("label", settings.label or [])
    roles.regression |= len(roles.labels) > 1
    unsure, wanted = predicting and not settings.labelled, settings.label or []
    if predicting and len(roles.labels) < len(wanted):
        if settings.labelled:
            raise CirlError(
                f"{logs.place}: has no {some(map(repr, wanted))} to take the label from. Say where the labels are with "
                f"--label, --path or --manifest. Its columns are {some(logs.all_names, 40)}."
            )
        roles.labels = []
    if len(wanted) < 2 and (not roles.labels or (unsure and roles.label == "folder")):
        label = find_label(logs, [name for name in free if name not in roles.groups], clock, settings, notes, unsure)
        if label == "folder" and not (settings.label or settings.path or predicting):
            roles.path = label_from_file_names(logs, settings, notes)
        roles.labels = ["label"] if roles.path else [label] if label else []
    if settings.recording:
        roles.recording = named("recording", settings.recording)
    elif not settings.rows_each:
        roles.recording = next(
            (name for name in free if name not in roles.labels and numbers_recordings(logs, name)), None
        )
        roles.recording = roles.recording or (clock.name if clock.stamps_recordings and not settings.window else None)
        if not roles.recording and not logs.main.implied:
            check_for_interleaving(logs, notes)
    if not roles.regression and not predicting and is_quantity(logs, roles.label):
        question = f"the label '{roles.label}' holds measurements, not classes. Add --regression, or choose a --label."
        notes.doubt(logs.place, question, "it is a quantity")
        roles.regression = True
    roles.confounders = _confounders(logs, [name for name in free if name not in roles.labels], settings, predicting)

    taken = {clock.name, clock.date_column, roles.recording, roles.phase, *roles.labels, *roles.groups}
    roles.channels, roles.unused = choose_sensors(
        logs, taken | {*roles.confounders}, ignored, settings, notes, predicting
    )
    cut = roles.recording or roles.phase or settings.recording or settings.window or settings.marker
    timed = clock.name or settings.exposures or settings.step or settings.baseline
    if settings.rows_each is None and settings.sensor_rows is None and not (predicting or cut or timed):
        roles.rows_each = int(rows_are_recordings(logs, roles.label, roles.channels, roles.regression, notes))
    for label in () if predicting else roles.labels:
        if label in (*roles.confounders, *roles.channels):
            other = "a confounder" if label in roles.confounders else "one of the --channels"
            raise CirlError(f"{logs.place}: '{label}' cannot be both the label and {other}.")
    return roles


def named_column(logs: Logs, option: str, wanted: str | None, predicting: bool) -> str | None:
    """The column that an option names. New files for a model may lack it."""
    if wanted is None or wanted == "none":
        return None
    of_rows = option in ("phase", "recording")
    names = logs.names if of_rows else logs.all_names
    found = find(wanted, names) or (key(wanted) if key(wanted) in CALENDAR and not of_rows else None)
    if found is None and not predicting:
        raise no_such_column(logs.place, option, wanted, names)
    return found


def _confounders(logs: Logs, free: list[str], settings: ReadingSettings, predicting: bool) -> list[str]:
    """Those named, after the measured ones. Naming the humidity, or `none`, makes the list complete."""
    chosen: list[str] = []
    for entry in settings.confounder or ():
        remembered = entry in settings.learned.get("kinds", ())
        found, unknown = ([], [entry]) if remembered else select([entry], logs.all_names)
        chosen += found + [named_column(logs, "confounder", _meant(logs, name), predicting) or name for name in unknown]
    kinds = {logs.kinds.get(name) for name in chosen}
    if not ("none" in chosen or "humidity" in kinds or (settings.learned and chosen)):
        chosen = [
            name for kind in ("humidity", "temperature") if kind not in kinds for name in _meter(logs, free, kind)
        ] + chosen
    chosen = [name for name in dict.fromkeys(chosen) if name != "none"]
    return chosen if predicting else sorted(chosen, key=lambda name: logs.kinds.get(name) != "humidity")


def _meter(logs: Logs, free: list[str], kind: str) -> list[str]:
    """The first column of this kind, if any. One that measures the air goes before a z-score or a heater's."""
    found = [name for name in free if logs.kinds[name] == kind and (name in logs.metadata or logs.is_numeric(name))]
    return sorted(found, key=lambda name: bool(_NOT_OF_THE_AIR.search(words_of(name))))[:1]


def _meant(logs: Logs, wanted: str) -> str:
    """`--confounder humidity` finds a column called `RH`."""
    if key(wanted) in ("humidity", "temperature") and find(wanted, logs.all_names) is None:
        return next((name for name in logs.all_names if logs.kinds[name] == key(wanted)), wanted)
    return wanted


def _phase(logs: Logs, free: list[str], settings: ReadingSettings) -> str | None:
    for name in free:
        if (
            logs.kinds[name] in ("phase", "status", "counter")
            and name in logs.names
            and name not in (settings.label or ())
        ):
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
