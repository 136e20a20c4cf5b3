"""Tables that hold several recordings in blocks of columns, such as `S1_take1, S2_take1, S1_take2, S2_take2`."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from cirl.errors import CirlError
from cirl.recordings.cells.names import key
from cirl.recordings.cells.units import unit_of
from cirl.recordings.cells.vocabulary import kind_of
from cirl.recordings.notes import Notes
from cirl.recordings.recordings import some
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.table import Column, Table

Blocks = dict[str, dict[str, str]]
"""For each block's tag, the column of each sensor."""

_SPLITS = (
    re.compile(r"(?P<sensor>.+?)(?: \((?P<tag>\w+)\))?"),  # a header that repeats itself, or `S1 (tea)`
    re.compile(r"(?P<sensor>.+?)(?P<tag>\.\d+)?"),  # as pandas numbers such a header
    re.compile(r"(?P<sensor>.+)[_ .-](?P<tag>[^\W_]+)"),
    re.compile(r"(?P<tag>[^\W_]+)[_ .-](?P<sensor>.+)"),
    re.compile(r"(?P<sensor>[^\W\d_]+-?\d+) ?(?P<tag>[^\W\d_]+) .+"),  # `MQ-2 clean air`
)
_REPEAT = re.compile(r"(rep|replicate|run|trial|take|sample|test|exp|subject|patient)\d+|[a-z]*0\d\d+")
_FEATURE = re.compile("min|max|mean|avg|std|sd|var|median|range|area|auc|slope|peak|raw|adc|rs|r0|ratio|norm|rel")


def with_blocks_parted(tables: list[Table], settings: ReadingSettings, notes: Notes) -> list[Table]:
    """Each block as a source of its own, with its tag as the column `block`."""
    if settings.side_by_side is False or (settings.side_by_side is None and (settings.learned or settings.channels)):
        return tables
    found = [None if table.implied or not table.headed else _blocks(list(table.columns)) for table in tables]
    if settings.side_by_side and not any(found) and not settings.learned:
        raise CirlError(
            f"{tables[0].sources[0].name}: --side-by-side needs each sensor's name in every block of columns, as in "
            f"S1_a, S2_a, S1_b, S2_b. Its columns are {some(tables[0].columns)}."
        )
    if not any(found) or not (settings.side_by_side or _seem_recordings(tables, found, settings, notes)):
        return tables
    parted = []
    for table, blocks in zip(tables, found, strict=True):
        parted += [_block(table, blocks, tag) for tag in blocks] if blocks else [table]
    return [table for table in parted if len(table)]


def _blocks(names: list[str]) -> Blocks | None:
    for split in _SPLITS:
        blocks: Blocks = {}
        for match in filter(None, map(split.fullmatch, names)):
            blocks.setdefault(match["tag"] or "1", {})[match["sensor"]] = match[0]
        counts = Counter(name for one in blocks.values() for name in one)
        sensors = [name for name in max(blocks.values(), key=len, default={}) if counts[name] > 1]
        blocks = {tag: {name: one[name] for name in sensors if name in one} for tag, one in blocks.items()}
        blocks = {tag: one for tag, one in blocks.items() if 2 * len(one) > len(sensors)}
        reversed_ = set(map(kind_of, blocks)) == {"sensor"} and "sensor" not in map(kind_of, sensors)  # `take1_S1`
        if len(blocks) > 1 < len(sensors) and sum(map(len, blocks.values())) > 0.7 * len(names) and not reversed_:
            return blocks
    return None


def _seem_recordings(tables: list[Table], found: list[Blocks | None], settings: ReadingSettings, notes: Notes) -> bool:
    """Blocks can also be heater steps, boards or features, which are all channels of one recording."""
    table, blocks = next((table, blocks) for table, blocks in zip(tables, found, strict=True) if blocks)
    tags = {key(tag) for one in found for tag in one or ()}
    if any(kind_of(name) == "label" for name in table.columns) or table.sizes.min() < 5:
        return False
    if all(map(_REPEAT.fullmatch, tags)):
        return True
    gas_sensors = [name for name in next(iter(blocks.values())) if kind_of(name) in (None, "sensor")]
    if len(gas_sensors) < 2 or any(kind_of(tag) in ("humidity", "temperature") for tag in tags):
        return False
    files = [source.file for table in tables for source in table.sources]
    many = len(files) > (10 if len(blocks) > 2 else 1) or len({file.parent for file in files}) > 1
    if (many and len(tags) == len(blocks)) or any(_FEATURE.fullmatch(tag) or unit_of(tag) for tag in tags):
        return False
    # Two blocks are mostly twin sensors or electrodes. They may be classes if they have names and nothing else labels.
    labelled = settings.label or settings.regression or settings.exposures or settings.window
    if len(blocks) == 2 and (labelled or not all(tag.isalpha() and len(tag) > 2 for tag in tags)):
        return False
    question = f"{some(blocks, 3)} may be recordings in blocks of columns. Add --side-by-side, or --no-side-by-side."
    notes.doubt(table.sources[0].name, question, "they are")
    return True


def _block(table: Table, blocks: Blocks, tag: str) -> Table:
    in_blocks = {name for block in blocks.values() for name in block.values()}
    shared: dict[str, Column] = {name: column for name, column in table.columns.items() if name not in in_blocks}
    own = {sensor: table.columns[name] for sensor, name in blocks[tag].items()}
    counted = tag == next(iter(blocks))  # a file's rows count once
    sources = [
        replace(one, name=f"{one.name}#{tag}", metadata=one.metadata | {"block": tag}, rows=one.rows * counted)
        for one in table.sources
    ]
    # A shorter recording leaves blank cells below it.
    filled = np.any([~np.isnan(column.numbers) | column.worded for column in own.values()], axis=0)
    return replace(table, columns=shared | own, sources=sources, implied={"side_by_side": True}).keep(filled)
