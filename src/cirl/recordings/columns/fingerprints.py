"""Tying a manifest's rows to the recordings that they described, since new files may reuse their names and ids."""

from hashlib import blake2b

import numpy as np

from cirl.recordings.notes import Notes
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.table import Table


def described(tables: list[Table], names: list[str | None], settings: ReadingSettings, notes: Notes) -> list[bool]:
    """For each source, whether the manifest's row of this name is about it. Each such source is marked as described."""
    values = [part for table in tables for part in np.split(_row_sums(table), np.cumsum(table.sizes)[:-1])]
    sources = [source for table in tables for source in table.sources]
    known, strangers = set(settings.learned.get("described", "").split()), []
    of_training = settings.has_training_manifest
    for source, name, sums in zip(sources, names, values, strict=True):
        mark = None if name is None else blake2b(name.encode() + sums.tobytes(), digest_size=5).hexdigest()
        if mark and of_training and mark not in known:
            strangers.append(source.name)
        else:
            source.fingerprint = mark
    text = "The manifest of training was not used for new recordings that it names; if it is theirs, add --manifest"
    notes.add("old-manifest", text, strangers, "recording")
    return [source.fingerprint is not None for source in sources]


def _row_sums(table: Table) -> np.ndarray:
    return sum(
        (np.where(np.abs(column.numbers) < 1e30, column.numbers, 0) for column in table.columns.values()),
        np.zeros(len(table)),
    )
