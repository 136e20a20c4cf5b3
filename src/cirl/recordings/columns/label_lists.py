"""Labels in a plain list beside the data, such as `y.csv` beside `X.csv`."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from cirl.errors import CirlError
from cirl.recordings.cells.names import tidy, words_of
from cirl.recordings.cells.numerals import numbers_in
from cirl.recordings.cells.vocabulary import kind_of
from cirl.recordings.formats.input_file import read_bytes
from cirl.recordings.formats.text.decoding import cleaned, decode
from cirl.recordings.notes import Notes
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.table import Source, Table

_LABELS = {"y", "label", "labels", "target", "targets", "class", "classes"}
_DATA = {"x", "data", "features", "inputs", "signals"}
_NUMBER = re.compile(r"[-+\d.e]+")
_MAY_BE_A_LIST = re.compile("(?i)y|label|target|class")


def plain_list(name: str) -> list[str] | None:
    """The lines of a text file of one column; None for any other file."""
    try:
        lines = cleaned(decode(name, read_bytes(name, Path(name)), None)).split("\n")
    except CirlError:
        return None
    cells = [tidy(line).strip('",; ') for line in lines]
    one_column = not any(re.search(r"[,;\t|]", line.strip('\t",; ')) for line in lines)
    names_files = re.search(r"(?i)\b(file|path)", next(filter(None, cells), ""))  # a manifest with spaces between cells
    return list(filter(None, cells)) if one_column and any(cells) and not names_files else None


def with_listed_labels(tables: list[Table], settings: ReadingSettings, notes: Notes) -> list[Table]:
    """The tables of data, with the labels of each list that fits their files, their rows or equal runs of rows."""
    if settings.manifest and not settings.has_training_manifest:
        labels, sources = plain_list(settings.manifest), [one for table in tables for one in table.sources]
        return _labelled(tables, sources, Path(settings.manifest), labels, True, notes) if labels else tables
    if settings.path or settings.manifest == "none" or settings.label not in (None, ["label"]):
        return tables
    lists = _lists_among(tables, notes)
    for file, labels in lists.items():
        unlabelled = [table for table in tables if "label" not in map(kind_of, table.columns)]
        sources = [one for table in unlabelled for one in table.sources if one.file not in lists]
        alone = len(lists) == 1 == len({one.file.parent for one in sources})
        if sources := [one for one in sources if "label" not in one.metadata and (alone or _belong(file, one.file))]:
            tables = [
                table.keep(np.array([one.file != file for one in table.sources])[table.owner]) for table in tables
            ]
            tables = _labelled([table for table in tables if len(table)], sources, file, labels, False, notes)
    return tables


def _lists_among(tables: list[Table], notes: Notes) -> dict[Path, list[str]]:
    def named_as_labels(file: Path) -> bool:
        return bool(_MAY_BE_A_LIST.search(file.name) and _LABELS & set(words_of(file.stem).split()))

    lists = {file: plain_list(str(file)) or [] for file in map(Path, notes.places("no-data")) if named_as_labels(file)}
    for table in (table for table in tables if len(table.columns) == 1):
        for at, source in enumerate(table.sources):
            if named_as_labels(source.file) and (not table.headed or kind_of(next(iter(table.columns))) != "sensor"):
                codes, texts = next(iter(table.columns.values())).words()
                lists.setdefault(source.file, []).extend(texts.take(codes[table.owner == at]).to_pylist())
    return {file: labels for file, labels in lists.items() if labels}


def _belong(labels: Path, data: Path) -> bool:
    """`y_train.csv` goes with `X_train.csv`, and a bare `labels.txt` with every file in its folder."""
    ours, theirs = (set(words_of(file.stem).split()) - _LABELS - _DATA for file in (labels, data))
    return labels.parent == data.parent and (not ours or ours == theirs)


def _labelled(
    tables: list[Table], sources: list[Source], file: Path, labels: list[str], given: bool, notes: Notes
) -> list[Table]:
    labels = labels[1:] if kind_of(labels[0]) == "label" and labels.count(labels[0]) == 1 else labels
    rows, files = sum(source.rows for source in sources), len({source.file for source in sources})
    if not given and len(set(labels)) == len(labels) != len(sources) and not any(map(_NUMBER.fullmatch, labels)):
        return tables  # the names of the classes, and not a label for each recording
    notes.forget(str(file))
    if len(labels) == len(sources):
        if not given and files > 1:
            question = f"may label the files in order of name, from {sources[0].name}. Add --manifest '{file}' or none."
            notes.doubt(str(file), question, "it does")
        for source, label in zip(sources, labels, strict=True):
            source.metadata["label"] = label
        return tables
    at = next((at for at, table in enumerate(tables) if any(one is sources[0] for one in table.sources)), 0)
    own = np.array([one is sources[0] for one in tables[at].sources])[tables[at].owner]
    if len(sources) > 1 or not labels or rows % len(labels) or own.sum() != rows:
        question = (
            f"its {len(labels)} labels fit neither the {len(sources)} recordings beside it nor their {rows:,} rows. "
            "Give a --manifest with a column of file names, or --manifest none."
        )
        notes.doubt(str(file), question, "it is passed over")
        return tables
    each, table = rows // len(labels), tables[at].keep(own)
    notes.add("label-list", f"Each line of {file} was taken for the label of {each:,} of the rows", [sources[0].name])
    column = numbers_in(np.repeat(labels, each).tolist(), "label", str(file), "point", notes)
    table = replace(table, columns=table.columns | {"label": column}, implied={"rows_each": each} if each > 1 else {})
    return [*tables[:at], table, *(rest for rest in [tables[at].keep(~own)] if len(rest)), *tables[at + 1 :]]
