"""Finding the recordings and rows in nested records, as JSON, CBOR and Parquet hold them."""

import json
import re
from collections.abc import Iterator
from typing import Any

from cirl.errors import CirlError
from cirl.recordings import limits
from cirl.recordings.cells.names import distinct, key
from cirl.recordings.cells.vocabulary import kind_of
from cirl.recordings.table import unnamed

Row = dict[str, Any]
_NOT_JSON = re.compile(r"""("(?:[^"\\\n]|\\.)*")|\b(True|False)\b|(,(?=\s*[]}]))|-?\b(?i:nan|inf|ovf|none)\b""")
_NAMES = ("columns", "channels", "sensors", "names", "fields", "header")
# Keys that only wrap others, so that `{"sensors": {"mq2": 1}}` matches a column called `mq2`.
_WRAPPERS = {"data", "values", "value", "sensors", "readings", "payload", "meta", "metadata", "env", "environment"}


def lenient_json(text: str) -> Any:
    """JSON as boards and Python print it, where `nan`, `inf`, `ovf` or `None` stands for a missing value."""
    try:
        return json.loads(text)
    except ValueError:
        return json.loads(
            _NOT_JSON.sub(lambda found: "" if found[3] else found[1] or (found[2] or "null").lower(), text)
        )


def too_deep(name: str) -> CirlError:
    return CirlError(f"{name}: is nested more than {limits.JSON_DEPTH} levels deep, which is the limit. Flatten it.")


def recordings_in(name: str, document: Any) -> list[tuple[Row, list[Row]]]:
    """Each recording in a document: what holds for all its rows, and those rows."""
    return list(_recordings(name, document, {}, 0))


def _recordings(name: str, node: Any, metadata: Row, depth: int) -> Iterator[tuple[Row, list[Row]]]:
    if depth > limits.JSON_DEPTH:
        raise too_deep(name)
    if isinstance(node, list):
        records = [item for item in node if isinstance(item, dict)]
        if node and all(isinstance(item, list) and item and isinstance(item[0], dict | list) for item in node):
            for item in node:
                yield from _recordings(name, item, metadata, depth + 1)
        elif not records:
            yield metadata, [_numbered(item if isinstance(item, list) else [item], []) for item in node]
        elif all(_holds_rows(_flat(name, record, depth)) for record in records):
            for record in records:
                yield from _recordings(name, record, metadata, depth + 1)
        else:
            yield metadata, [flat_row(name, record, depth) for record in records]
    elif isinstance(node, dict):
        yield from _recordings_of_object(name, node, metadata, depth)


def _recordings_of_object(name: str, node: Row, metadata: Row, depth: int) -> Iterator[tuple[Row, list[Row]]]:
    inner = [value for value in node.values() if isinstance(value, dict)]
    if len(inner) == len(node) > 1 and all(value.keys() == inner[0].keys() for value in inner):
        if all(map(str.isdecimal, inner[0])):  # pandas writes {column: {row: value}}
            node = {column: list(values.values()) for column, values in node.items()}
        else:  # records under their ids or times
            stamped = all(re.match(r"\d{4}-\d\d-|\d{10}", text) for text in node)
            records = [{"timestamp": text} | value for text, value in node.items()] if stamped else inner
            yield from _recordings(name, records, metadata, depth + 1)
            return
    flat = _flat(name, node, depth)
    lists = {field: value for field, value in flat.items() if isinstance(value, list) and value}
    metadata = metadata | {field: value for field, value in flat.items() if not isinstance(value, list)}
    listed = next((lists.pop(field) for field in list(lists) if _are_names(field, lists[field])), [])
    if not lists:
        yield {}, [metadata] if depth == 0 else []
        return
    longest = max(lists.values(), key=lambda items: (isinstance(items[0], dict | list), len(items)))
    if isinstance(longest[0], dict):
        alike = {
            f: items
            for f, items in lists.items()
            if isinstance(items[0], dict) and items[0].keys() == longest[0].keys()
        }
        for field, items in alike.items():
            yield from _recordings(name, items, metadata | ({"key": field} if len(alike) > 1 else {}), depth + 1)
        return
    rows: list[Row] = [{} for _ in longest]
    for field, items in lists.items():
        if len(items) == len(longest):
            for row, item in zip(rows, items, strict=True):
                row |= _numbered(item, listed) if isinstance(item, list) else {field: item}
    yield metadata, rows


def _are_names(field: str, items: list[Any]) -> bool:
    return key(field) in _NAMES and all(isinstance(item, str) for item in items)


def _numbered(values: list[Any], names: list[str]) -> Row:
    return dict(
        zip(distinct(names) if len(names) == len(values) else map(unnamed, range(len(values))), values, strict=True)
    )


def _holds_rows(flat: Row) -> bool:
    """Whether a record is a whole recording, and not one moment of several sensors."""
    lists = {field: value for field, value in flat.items() if isinstance(value, list) and value}
    if any(isinstance(items[0], dict | list) for items in lists.values()):
        return True
    timed = any(kind_of(field) == "time" for field in flat.keys() - lists.keys())
    traces = [len(items) for items in lists.values() if not isinstance(items[0], str)]
    return len(traces) > 1 and len(set(traces)) == 1 and (not timed or traces[0] > 16)


def _flat(name: str, record: Row, depth: int, prefix: str = "") -> Row:
    """Nested objects as dotted names. Lists stay, but for those of `{"name": ..., "value": ...}` pairs."""
    if depth > limits.JSON_DEPTH:
        raise too_deep(name)
    flat: Row = {}
    for field, value in record.items():
        if isinstance(value, list) and value and (pairs := _as_pairs(value)):
            value = pairs
        if isinstance(value, dict):
            nested = _flat(name, value, depth + 1, prefix if field.lower() in _WRAPPERS else f"{prefix}{field}.")
            flat |= nested if flat.keys().isdisjoint(nested) else {f"{field}.{k}": v for k, v in nested.items()}
        else:
            flat[prefix[:-1] if field == "value" and prefix else prefix + field] = value
    return flat


def _as_pairs(items: list[Any]) -> Row | None:
    for naming in ("name", "sensor", "channel", "id"):
        if all(isinstance(item, dict) and naming in item and item.keys() & {"value", "values"} for item in items):
            pairs = {str(item[naming]): item.get("value", item.get("values")) for item in items}
            return pairs if len(pairs) == len(items) and isinstance(items[0][naming], str) else None
    return None


def flat_row(name: str, record: Row, depth: int) -> Row:
    row: Row = {}
    for field, value in _flat(name, record, depth).items():
        if isinstance(value, list):
            row |= {f"{field} {at}": item for at, item in enumerate(value, 1)}
        else:
            row[field] = value
    return row
