"""Labels that a table holds only indirectly: under an id that a manifest explains, or as a column for each class."""

import re
from dataclasses import replace
from itertools import compress

import numpy as np
import pyarrow as pa

from cirl.errors import CirlError
from cirl.recordings.cells.names import folded, pair
from cirl.recordings.cells.vocabulary import kind_of
from cirl.recordings.columns.file_metadata import MANIFEST
from cirl.recordings.columns.fingerprints import described
from cirl.recordings.columns.logs import same_word
from cirl.recordings.notes import Notes
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.sheets import read_sheet
from cirl.recordings.table import Column, Table


def manifest_of_ids(tables: list[Table], notes: Notes) -> tuple[list[Table], str | None]:
    """The other tables and its name, if one table such as `metadata.csv` has a row for each of their ids."""
    named = [one for table in tables for one in table.sources if MANIFEST.search(one.file.stem)] if tables[1:] else []
    for source in named[:3]:
        others = [table for table in tables if table.sources != [source]]
        if len(others) < len(tables) and (joined := joined_by_id(others, ReadingSettings(manifest=source.name), notes)):
            parts = [one for table in joined for one in table.sources]
            if all(one.metadata for one in parts) and sum(map(len, others)) > 2 * source.rows:
                notes.add(
                    "manifest-found", f"{source.name} lists the ids, and was taken for the manifest; see --manifest"
                )
                return others, source.name
    return tables, None


def joined_by_id(tables: list[Table], settings: ReadingSettings, notes: Notes) -> list[Table] | None:
    """Each run of one id as a source, with its row of the manifest. None unless that lists ids, and no files."""
    try:
        sheet = read_sheet(str(settings.manifest))
    except CirlError:  # joining by file name says why
        return None
    ids = [
        name
        for name, cells in sheet.items()
        if kind_of(name) in ("recording", "detail") and len(set(cells)) == len(cells)
    ]
    ids = [name for name in ids if all(pair([name], table.columns) for table in tables)]
    if not ids or any(re.search("file|path", folded(name)) for name in sheet):
        return None
    rows = {
        same_word(id_): {name: cells[row] for name, cells in sheet.items() if name != ids[0]}
        for row, id_ in enumerate(sheet[ids[0]])
    }
    return [_parted(table, pair(ids[:1], table.columns)[ids[0]], rows, settings, notes) for table in tables]


def _parted(table: Table, name: str, rows: dict[str, dict[str, str]], settings: ReadingSettings, notes: Notes) -> Table:
    codes, texts = table.columns[name].words()
    opens = (np.diff(codes, prepend=-1) != 0) | (np.diff(table.owner, prepend=-1) != 0)
    first, sources = np.flatnonzero(opens), []
    runs, sizes = np.bincount(table.owner[first]), np.diff(first, append=len(table))
    ids = texts.take(codes[first]).to_pylist()
    for at, id_, size in zip(table.owner[first], ids, sizes.tolist(), strict=True):
        source = table.sources[at]
        title = f"{source.name}#{id_}" if runs[at] > 1 else source.name
        sources.append(replace(source, name=title, rows=size))
    table = replace(table, sources=sources, owner=np.cumsum(opens) - 1)
    ids = [word if word in rows else None for word in map(same_word, ids)]
    for source, id_ in compress(zip(sources, ids, strict=True), described([table], ids, settings, notes)):
        source.metadata = source.metadata | rows[id_]
    return table


def with_one_hot_label(tables: list[Table], settings: ReadingSettings, notes: Notes) -> list[Table]:
    """Three or more columns of which each row has a 1 in just one become the column `label`."""
    if settings.label not in (None, ["label"]) or settings.path or settings.manifest:
        return tables
    found = [_one_hot_columns(table) for table in tables]
    if not all(found) or len({source.file.parent for table in tables for source in table.sources}) > 1:
        return tables
    notes.add("one-hot-label", f"The columns from '{found[0][0]}' to '{found[0][-1]}' mark classes, and give the label")
    labelled = []
    for table, names in zip(tables, found, strict=True):
        label = pa.array(names).take(np.argmax([table.columns[name].numbers for name in names], axis=0))
        others = {name: column for name, column in table.columns.items() if name not in names}
        labelled.append(replace(table, columns=others | {"label": Column.of_texts(label)}))
    return labelled


def _one_hot_columns(table: Table) -> list[str]:
    kinds = {name: kind_of(name) for name in table.columns}
    names = [
        name
        for name, column in table.columns.items()
        if column.numbers[0] in (0, 1) and kinds[name] in (None, "sensor")
    ]
    if len(names) < 3 or {"label", "time"} & set(kinds.values()):
        return []
    names = [name for name in names if np.isin(table.columns[name].numbers, (0, 1)).all()]
    marks = np.array([table.columns[name].numbers for name in names]).reshape(len(names), len(table))
    return names if marks.any(axis=1).sum() > 2 and (marks.sum(axis=0) == 1).all() else []
