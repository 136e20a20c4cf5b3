"""Labels from the tags that Bosch's board logs, and from the `.bmelabelinfo` files that name them."""

import json
import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from cirl.recordings.cells.names import pair
from cirl.recordings.cells.vocabulary import kind_of
from cirl.recordings.formats.input_file import read_bytes, unreadable_as
from cirl.recordings.notes import Notes
from cirl.recordings.table import Column, Source, Table

TAG = "label_tag"
_GENERIC = re.compile(r"(Specimen|Button) [\d+]+|\d+|")
_BOARD_AND_SESSION = re.compile(r"_Board_(\w+?)_PowerOnOff_\d+_(\w+)_File_(\d+)")
_LONGEST_HANDOVER = 60  # seconds from one file's last row to the next file's first


def with_labels(logs: list[Table], scans: list[Table], notes: Notes) -> list[Table]:
    """Label the `scans` that were cut from these `logs`, where they have tags and no labels. Tag 0 is no label."""
    names_in, names = cache(_names_in), {}
    for source, tags in (each for table in filter(_is_tagged, logs) for each in _tags_by_source(table)):
        known = {tag: name for file in _label_files(source) for tag, name in names_in(file).items()}
        names[id(source)] = {tag: known.get(tag, f"{tag:g}") if tag > 0 else "" for tag in np.unique(tags).tolist()}
    _carry_over(list(filter(_is_tagged, logs)), names)
    used = [each for table in filter(_is_tagged, scans) for each in _tags_by_source(table)]
    _keep_generic_names_apart(used, names, notes)

    def labelled(table: Table) -> Table:
        cells = [Column.of_names(tags, names[id(source)]).cells for source, tags in _tags_by_source(table)]
        columns = {name: column for name, column in table.columns.items() if name != TAG}
        return replace(table, columns=columns | {"label": Column.of_texts(pa.concat_arrays(cells))})

    return [labelled(table) if _is_tagged(table) else table for table in scans]


def with_tag_named(table: Table) -> Table:
    """The table with its column of tags under Bosch's key, however it was spelt."""
    spelt = pair([TAG], table.columns).get(TAG, TAG)
    return table if spelt == TAG else table.renamed([TAG if name == spelt else name for name in table.columns])


def _is_tagged(table: Table) -> bool:
    return TAG in table.columns and "label" not in map(kind_of, table.columns)


def _tags_by_source(table: Table) -> list[tuple[Source, np.ndarray]]:
    tags = np.split(np.nan_to_num(table.columns[TAG].numbers), np.cumsum(table.sizes)[:-1])
    return list(zip(table.sources, tags, strict=True))


def _label_files(source: Source) -> list[Path]:
    """The file's own comes last. Before it come those of its session, since a new file's names only the buttons."""
    own, session = source.file.with_suffix(".bmelabelinfo"), _BOARD_AND_SESSION.search(source.file.name)
    others = own.parent.glob(f"*_{session[2]}_File_*.bmelabelinfo") if session else ()
    numbered = [(int(found[3]), file) for file in others if (found := _BOARD_AND_SESSION.search(file.name))]
    earlier = [file for number, file in sorted(numbered) if session and number <= int(session[3])]
    return [file for file in (*earlier, own) if file.is_file()]


def _names_in(file: Path) -> dict[float, str]:
    """Each tag's last name. The app ends a name with its tag, and some people type theirs as the description."""
    names = {}
    with unreadable_as(str(file), "Bosch labels"):
        for entry in json.loads(read_bytes(str(file), file))["labelInformation"]:
            tag, name = float(entry["labelTag"]), str(entry["labelName"]).strip()
            description = str(entry.get("labelDescription") or "").strip()
            if not _GENERIC.fullmatch(name):
                name = name.removesuffix(f" {tag:g}") if tag > 1000 else name
            elif tag > 1000 and description:
                name = description
            if name:
                names[tag] = name
    return names


def _carry_over(tables: list[Table], names: dict[int, dict[float, str]]) -> None:
    """A file that goes on where another of the same board stopped, under the same tag, has the same specimen."""
    logs = [table for table in tables if table.heater_profiles is not None and "time" in table.columns]
    logs.sort(key=lambda table: np.nan_to_num(table.columns["time"].numbers[0]))
    for at, table in enumerate(logs):
        source, tag, start = table.sources[0], table.columns[TAG].numbers[0], table.columns["time"].numbers[0]
        for before in logs[:at] if tag > 1000 and _GENERIC.fullmatch(names[id(source)].get(tag, "")) else ():
            earlier, uptime = before.sources[0], before.columns["time"].numbers
            goes_on = before.columns[TAG].numbers[-1] == tag and 0 <= start - uptime[-1] < _LONGEST_HANDOVER
            if source.began and earlier.began:  # the real-time clocks must agree that the board stayed on
                goes_on &= abs(source.began - start - (earlier.began - uptime[0])) < _LONGEST_HANDOVER
            if goes_on and earlier.metadata.get("board") == source.metadata.get("board"):
                names[id(source)][tag] = names[id(earlier)][tag]


def _keep_generic_names_apart(
    used: list[tuple[Source, np.ndarray]], names: dict[int, dict[float, str]], notes: Notes
) -> None:
    """One day's `Specimen 1001` is not another day's, so each gets its session or its file after it."""
    users: dict[str, dict[str, list[tuple[Source, float]]]] = defaultdict(lambda: defaultdict(list))
    stems = Counter(source.file.stem for source, _ in used)
    for source, tags in used:
        place = source.file.stem if stems[source.file.stem] == 1 else f"{source.file.parent.name}/{source.file.stem}"
        for tag in np.unique(tags[tags > 0]).tolist():
            users[names[id(source)][tag]][source.metadata.get("session") or place].append((source, tag))
    if len(users) == 1 and len({source.file.parent for source, _ in used}) > 1:
        return  # one tag throughout leaves the labelling to the folders
    for name, sessions in users.items():
        if not _GENERIC.fullmatch(name):
            continue
        for session, uses in sessions.items():
            for source, tag in uses:
                names[id(source)][tag] = label = name if len(sessions) == 1 else f"{name} ({session})"
                text = (
                    "Nobody named the tags behind the labels {}; --rename names or merges them, and --drop omits them"
                )
                notes.add("unnamed-tag", text, [source.name], column=label)
