"""Leaving out of training the recordings and channels that would mislead a model."""

from itertools import compress

import numpy as np
import pandas as pd

from cirl.errors import CirlError
from cirl.recordings.columns.roles import Roles
from cirl.recordings.notes import Notes
from cirl.recordings.quality import faults
from cirl.recordings.quality.classes import note_classes
from cirl.recordings.recordings import columns_for, some
from cirl.recordings.segmentation.grid import Grid
from cirl.recordings.settings import ReadingSettings


def screen(
    values: list[np.ndarray],
    grid: Grid,
    about: pd.DataFrame,
    roles: Roles,
    baseline: int | None,
    settings: ReadingSettings,
    notes: Notes,
) -> tuple[list[np.ndarray], Grid, pd.DataFrame, list[str]]:
    """The values, grid, descriptions and channel names that are left."""
    kept = _labelled(about, roles, notes)
    short = kept & (grid.sizes <= (baseline or 0))
    if short.sum() == kept.sum():
        raise CirlError(
            f"{about['source'][0]}: the ambient phase takes {baseline} steps, and the longest recording has "
            f"{grid.sizes.max()}. Shorten --baseline; --length and --window count the ambient phase too."
        )
    text = "Recordings that end within the ambient phase were left out"
    notes.add("too-short", text, about["recording"][short], "recording")
    missing, gaps = faults.missing_steps(values, grid)
    kept = _with_values(gaps, grid, about, kept & ~short, notes)
    about = about[kept].reset_index(drop=True)
    if not roles.regression:
        note_classes(about["label"].tolist(), notes)
    lacking = (missing - gaps > 0.1 * grid.sizes)[:, kept]
    used = np.ones(len(values), bool)
    if not settings.channels:
        frozen = np.stack([faults.frozen(row, grid) for row in values])[:, kept]
        used = _reliable_channels(lacking, frozen, roles.channels, about, notes)
    values = list(compress(values, used))
    if not kept.all():
        values = [row[np.repeat(kept, grid.sizes)] for row in values]
        grid = grid.take(kept)
    return values, grid, about, list(compress(roles.channels, used))


def _labelled(about: pd.DataFrame, roles: Roles, notes: Notes) -> np.ndarray:
    """Which recordings can be trained on."""
    kept = np.ones(len(about), bool)
    for name, column in zip(roles.labels, columns_for("label", roles.labels), strict=True):
        known, what = about[column].notna().to_numpy(), "number" if roles.regression else "value"
        if not (kept & known).any():
            mend = "Several labels must all be quantities." if len(roles.labels) > 1 else "Choose a --label."
            raise CirlError(f"{about['source'][0]}: the label '{name}' has a {what} for no recording. {mend}")
        text = f"Recordings with no {what} for the label '{name}' were left out"
        notes.add("no-label", text, about["recording"][~known], "recording")
        kept &= known
    for name, column in zip(roles.groups, columns_for("group", roles.groups), strict=True):
        if (lacking := kept & about[column].isna().to_numpy()).any():
            question = f"has no value for the group '{name}'. Give it one, or choose another --group."
            notes.doubt(about["recording"][lacking.argmax()], question, "its file is its group")
            about.fillna({column: about["source"], "group": about["source"]}, inplace=True)
    if about["label"].nunique() == 1 and len(about) > 1:
        text = f"Every recording has the label '{about['label'][kept.argmax()]}', from the {roles.label}"
        notes.add("one-class", f"{text}; to give others, see --label, --path and --manifest", about["source"][:1])
    return kept


def _with_values(gaps: np.ndarray, grid: Grid, about: pd.DataFrame, kept: np.ndarray, notes: Notes) -> np.ndarray:
    empty = kept & (2 * gaps > grid.sizes)
    if not (kept & ~empty).any():
        raise CirlError(
            f"{about['source'][0]}: most values are missing, in every recording. Check --time and --channels."
        )
    text = "Recordings that are mostly missing were left out"
    notes.add("empty-recording", text, about["recording"][empty], "recording")
    return kept & ~empty


def _reliable_channels(
    lacking: np.ndarray, frozen: np.ndarray, channels: list[str], about: pd.DataFrame, notes: Notes
) -> np.ndarray:
    """Drop a channel that many recordings lack, or that fails in most of one class: that would tell the label."""
    risky, lacking = lacking.mean(axis=1) > 0.1, lacking | frozen
    if about["label"].dtype.kind != "f" and lacking.any():
        classes = pd.factorize(about["label"])[0]
        by_class = np.array([np.bincount(classes, row) for row in lacking])
        risky |= ((by_class > np.bincount(classes) / 2) & (by_class > 1)).any(axis=1)
    risky &= (lacking.sum(axis=1) > 1) | lacking.all(axis=1)
    if risky.all():
        question = f"no sensor of {some(channels)} has values in nearly all recordings. Choose some with --channels."
        notes.doubt(about["source"].iloc[lacking[0].argmax()], question, "all are kept")
        return risky
    for at in np.flatnonzero(risky):
        text = f"'{channels[at]}' is not used, since its being missing or stuck could give the label away"
        notes.add("dropped-channel", text, about["recording"][lacking[at]], "recording")
    return ~risky
