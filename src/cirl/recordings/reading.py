"""Files to `Recordings`: tables, then columns, time, segmentation, annotation and quality."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cirl.errors import CirlError
from cirl.recordings.annotation.confounders import read_confounders
from cirl.recordings.annotation.groups import default_group
from cirl.recordings.annotation.metadata import Annotator
from cirl.recordings.annotation.selection import chosen
from cirl.recordings.columns.file_metadata import add_file_metadata, manifest_among
from cirl.recordings.columns.joining import joined_by_id, manifest_of_ids, with_one_hot_label
from cirl.recordings.columns.label_lists import with_listed_labels
from cirl.recordings.columns.logs import Logs
from cirl.recordings.columns.roles import Roles, assign_roles
from cirl.recordings.columns.side_by_side import with_blocks_parted
from cirl.recordings.columns.values import valid_values
from cirl.recordings.files import Paths, read_tables
from cirl.recordings.formats.reader import TableReader
from cirl.recordings.notes import Notes
from cirl.recordings.quality import faults
from cirl.recordings.quality.duplicates import find_duplicates
from cirl.recordings.quality.screening import screen
from cirl.recordings.recordings import Recordings
from cirl.recordings.resolved import resolved_settings, roles_by_column
from cirl.recordings.scans.cutting import Scans, find_scans
from cirl.recordings.segmentation.ambient import find_ambient
from cirl.recordings.segmentation.cutting import Pieces, cut, cut_at_scans
from cirl.recordings.segmentation.exposures import Exposures
from cirl.recordings.segmentation.grid import Grid, lay_out, windows
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.table import Table
from cirl.recordings.time.clock import read_clock
from cirl.recordings.time.resampling import Series, put_in_order

_SPANS = ("baseline", "window", "length")


def read(
    paths: Paths,
    *,
    predicting: bool = False,
    guess: bool = False,
    progress: Callable[[int, int], None] | None = None,
    **settings: Any,
) -> Recordings:
    """Read files and folders of recordings.

    Parameters
    ----------
    paths : path or sequence of paths
        Files, or folders to search to any depth.
    predicting : bool, default=False
        The files are new ones for a model: `read(paths, **model.reading_, predicting=True)`. Labels, groups and
        confounders are then optional, and a faulty recording is kept.
    guess : bool, default=False
        Where the files can be read in two ways, take the likelier and list it among the problems as `ambiguous`.
    progress : callable, optional
        Called as `progress(done, total)` after each file.
    **settings
        The commands' data options, with `_` for `-`, and `regression=True` for a label that is a quantity.

    Returns
    -------
    Recordings

    Raises
    ------
    CirlError
        If the files cannot be read, or can be read in two ways. The message names the option that settles it.

    Examples
    --------
    >>> import tempfile
    >>> from cirl.simulation import simulate, write_recordings
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_recordings(simulate("ketosis", n=12), folder)
    ...     recordings = read(folder, baseline="30s", channels="film01..film04")
    >>> len(recordings), recordings.X[0].shape
    (12, (4, 170))
    """
    given, notes = ReadingSettings.of(settings), Notes(guessing=guess or (predicting and not settings.get("labelled")))
    recordings = from_tables(read_tables(paths, given, notes, progress), given, notes, predicting)
    pa.default_memory_pool().release_unused()  # Arrow would keep the files' memory, which a fit needs next
    return recordings


def read_text(text: str, name: str = "input", *, predicting: bool = False, **settings: Any) -> Recordings:
    """Read text in memory just as `read` would read a file that holds it.

    Parameters
    ----------
    text : str
        A table, a serial log or JSON.
    name : str, default="input"
        What messages and recordings call it.
    predicting, **settings
        As for `read`.

    Returns
    -------
    Recordings

    Examples
    --------
    >>> read_text("time;MQ2;RH\\n0;1,5;40\\n1;1,7;41\\n").X
    [array([[1.5, 1.7]])]
    """
    given, notes = ReadingSettings.of(settings), Notes(guessing=predicting)
    reader = TableReader(given, notes)
    reader.add(reader.parse(name, Path(name), text) or [])
    if not (tables := reader.tables()):
        raise CirlError(f"{name}: is empty, or holds no rows of numbers.")
    return from_tables(tables, given, notes, predicting)


def from_tables(tables: list[Table], settings: ReadingSettings, notes: Notes, predicting: bool) -> Recordings:
    if scans := find_scans(tables, settings, notes):
        settings = settings.model_copy(update={"window": None})
    logs, settings = _logs(tables, scans, settings, notes, predicting)
    exposures = Exposures.read(settings.exposures, logs) if settings.exposures else None
    clock = read_clock(logs, settings, notes, predicting)
    roles = assign_roles(logs, clock, settings, notes, predicting)

    series = put_in_order(logs, clock, roles, settings, notes)
    spans = {name: series.steps_in(name, getattr(settings, name), logs.place) for name in _SPANS}
    if exposures:
        pieces = exposures.cut(logs, clock, series, spans["baseline"] or 0, settings, notes)
    elif scans:
        pieces = cut_at_scans(logs, series)
    else:
        pieces = cut(logs, series, roles, settings, notes, predicting)
    if spans["baseline"] is None and roles.phase and not predicting:
        spans["baseline"] = _common_baseline(series, pieces)
    grid = _grid(series, pieces, spans, roles, notes, predicting)

    annotator = Annotator(logs, clock, series, pieces, settings, notes, predicting)
    about, grid, not_kept = _annotated(annotator, roles, grid)
    if scans:
        about = about.assign(**{name: annotator.words(name, grid) for name in ("sensor", "heater")})
    values = [grid.sample(valid_values(logs, name, settings, notes), series.rows) for name in roles.channels]
    channels = roles.channels
    if predicting:
        about = _for_a_model(about, grid, pieces, settings, notes)
    else:
        if spans["baseline"] is None and not (settings.window or settings.learned or scans):
            spans["baseline"] = find_ambient(values, grid, notes)
        values, grid, about, channels = screen(values, grid, about, roles, spans["baseline"], settings, notes)
    faults.note_faults(values, grid, channels, about["recording"].to_numpy(), notes)
    X = grid.split(np.stack(values))
    del values
    about.insert(2, "duplicate", find_duplicates(X, about, notes))
    confounders, learned = read_confounders(roles.confounders, annotator, grid)

    learned |= {"longest": int(grid.sizes.max()), "not_kept": not_kept, "scans": scans.learned if scans else None}
    return Recordings(
        X=X,
        channels=tuple(channels),
        about=about,
        confounders=confounders,
        baseline=spans["baseline"] or None,
        step_seconds=series.step,
        dated=clock.dated,
        reading=resolved_settings(annotator, roles, channels, about, spans, learned),
        problems=notes.problems(),
        roles=roles_by_column(logs, clock, roles, channels),
        rows=sum(source.rows for source in logs.sources) + (scans.other_rows if scans else 0),
    )


def _logs(
    tables: list[Table], scans: Scans | None, settings: ReadingSettings, notes: Notes, predicting: bool
) -> tuple[Logs, ReadingSettings]:
    """The tables as one, with the columns from outside them; and the settings with those that the files imply."""
    joined, needs_labels = None, settings.labelled or not predicting
    if scans:
        logs = Logs(scans.tables, settings.model_copy(update={"columns": None}), notes, predicting)
    else:
        tables = with_one_hot_label(with_listed_labels(tables, settings, notes), settings, notes)
        if settings.manifest is None and needs_labels:
            tables, manifest = manifest_of_ids(tables, notes)
            settings = settings.model_copy(update={"manifest": manifest})
        joined = joined_by_id(tables, settings, notes) if settings.manifest else None
        logs = Logs(with_blocks_parted(joined or tables, settings, notes), settings, notes, predicting)
    if unset := {name: value for name, value in logs.main.implied.items() if getattr(settings, name) is None}:
        settings = ReadingSettings.of(dict(settings) | unset)
    if settings.manifest is None and needs_labels:
        settings = settings.model_copy(update={"manifest": manifest_among(logs, notes)})
    add_file_metadata(logs, settings.model_copy(update={"manifest": None}) if joined else settings, notes, predicting)
    return logs, settings


def _annotated(annotator: Annotator, roles: Roles, grid: Grid) -> tuple[pd.DataFrame, Grid, dict[str, list[str]]]:
    """What is known of the chosen recordings, their grid, and the values that `--keep` left out."""
    settings, predicting, about = annotator.settings, annotator.predicting, annotator.table(roles, grid)
    spellings = partial(annotator.spellings, roles, about, grid)
    kept, not_kept = chosen(spellings, about["recording"], settings, annotator.notes, predicting)
    if not kept.all():
        about, grid = about[kept].reset_index(drop=True), grid.take(kept)
    if not (predicting or settings.group or roles.groups) and (group := default_group(annotator, roles, about, grid)):
        roles.groups, about["group"] = [group], pd.Series(annotator.words(group, grid), dtype=object)
        about = about.drop(columns=group, errors="ignore")
        roles.unused.pop(group, None)
    return about, grid, not_kept


def _for_a_model(
    about: pd.DataFrame, grid: Grid, pieces: Pieces, settings: ReadingSettings, notes: Notes
) -> pd.DataFrame:
    """New recordings have a label and a group only if they all have one."""
    uncut = about["recording"][(grid.sizes > 3 * settings.learned.get("longest", np.inf)) & (not pieces.recovery)]
    text = "Some recordings are far longer than any in training; to cut a log, see --window and --exposures"
    notes.add("too-long", text, uncut, "recording")
    optional = ["group"] if settings.labelled else ["label", "group"]
    return about.drop(columns=[part for part in optional if part in about and about[part].isna().any()])


def _common_baseline(series: Series, pieces: Pieces) -> int | None:
    """The length that nearly all ambient phases reach. Longer ones lose their start, so that the onsets line up."""
    lengths = (series.position[pieces.onset] - series.position[pieces.first])[pieces.onset >= 0]
    return max(1, round(np.quantile(lengths, 0.1, method="lower"))) if len(lengths) else None


def _grid(
    series: Series, pieces: Pieces, spans: dict[str, int | None], roles: Roles, notes: Notes, predicting: bool
) -> Grid:
    grid = lay_out(series, pieces, spans["baseline"] or 0, len(roles.channels))
    if spans["window"]:
        grid = windows(grid, series, spans["window"], notes, predicting)
    if spans["length"]:
        grid = grid.part(np.arange(len(grid.sizes)), np.zeros_like(grid.sizes), grid.sizes.clip(max=spans["length"]))
    return grid
