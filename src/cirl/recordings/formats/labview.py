"""LabVIEW's measurement files: a file header, then segments that may each have a header of their own."""

import re
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from cirl.errors import CirlError
from cirl.recordings import limits
from cirl.recordings.cells.names import distinct, tidy
from cirl.recordings.formats.input_file import InputFile, unreadable_as
from cirl.recordings.formats.text.body import Body, parse_bodies
from cirl.recordings.formats.text.damage import without_cut_off_end
from cirl.recordings.formats.text.header import Header, with_unit
from cirl.recordings.table import Column, Table, unnamed

_TIME = "X_Value"
_SPECIAL = re.compile(r"(?s)\*\*\*Start_Special\*\*\*.*?\*\*\*End_Special\*\*\*")
_FIELD = re.compile(r"(?!NaN|Inf)[A-Za-z*]")


@dataclass
class _Segment:
    fields: dict[str, list[str]]
    """The header's lines, by their first cell."""
    first_line: int
    rows: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        cells = [re.sub(r"\\([0-9A-F]{2})", lambda code: chr(int(code[1], 16)), cell) for cell in self.fields[_TIME]]
        units = [*self.fields.get("Y_Unit_Label", []), *[""] * len(cells)]
        named = (with_unit(tidy(name), unit) if unit else tidy(name) for name, unit in zip(cells, units, strict=False))
        return distinct([_TIME, *(name or unnamed(at) for at, name in enumerate(named, 1))])

    def number(self, name: str, channel: int, default: float) -> float:
        return float([*self.fields.get(name, [])[channel:], ""][0].replace(",", ".") or default)

    @property
    def began(self) -> float:
        """In seconds since 1970, or NaN."""
        date, time = ([*self.fields.get(name, []), ""][0] for name in ("Date", "Time"))
        if not (stamp := re.fullmatch(r"(\d{4})/(\d\d)/(\d\d) (\d\d:\d\d):(\d\d[.,]?\d*)", f"{date} {time}")):
            return np.nan
        minute = np.datetime64("{}-{}-{}T{}".format(*stamp.groups()), "s")
        return minute.astype(float) + float(stamp[5].replace(",", "."))


def read(file: InputFile) -> list[Table]:
    with unreadable_as(file.name, "a LabVIEW measurement file"):
        found = re.search(r"Writer_Version(\W)", file.text)
        separator = found[1] if found else "\t"
        segments = _segments(without_cut_off_end(file.source, file.text, separator, file.notes), separator)
        if not segments:
            raise CirlError(f"{file.name}: has no rows below a line of names that starts with {_TIME}.")
        runs = [list(run) for _, run in groupby(segments, lambda segment: segment.names)]
        return [_table(file, run, separator) for run in runs]


def _segments(text: str, separator: str) -> list[_Segment]:
    segments: list[_Segment] = []
    fields: dict[str, list[str]] = {}
    for number, line in enumerate(_SPECIAL.sub(lambda block: "\n" * block[0].count("\n"), text).split("\n"), 1):
        if _FIELD.match(line := line.replace('"', "")):
            name, *cells = line.rstrip(f"{separator} ").split(separator)
            fields[name], line = cells, ""
            if name == _TIME:
                segments.append(_Segment(dict(fields), number + 1))
                continue
        if segments:  # a row lacks the cells of channels that have ended, and of a comment that was not made
            segments[-1].rows.append(line + separator * (len(segments[-1].fields[_TIME]) - line.count(separator)))
    return [segment for segment in segments if any(row.strip(f"{separator} ") for row in segment.rows)]


def _table(file: InputFile, segments: list[_Segment], separator: str) -> Table:
    """The segments end to end, on the clock of the first channel."""
    first, names, source = segments[0], segments[0].names, replace(file.source, remarks=[])
    limits.check_width(file.name, len(names))
    lines = [""] * (segments[-1].first_line + len(segments[-1].rows))
    for segment in segments:
        lines[segment.first_line - 1 : segment.first_line - 1 + len(segment.rows)] = segment.rows
    decimal = {".": "point", ",": "comma"}.get([*first.fields.get("Decimal_Separator", []), ""][0])
    settings = file.settings.model_copy(update={"decimal": file.settings.decimal or decimal})
    body = Body(source, Header("", tuple(names), separator, headed=True), "\n".join(lines), separator)
    table = parse_bodies([body], settings, file.notes)
    if not len(table):
        return table

    owner = np.searchsorted([segment.first_line for segment in segments], table.lines, "right") - 1
    columns, clock, own_times = dict(table.columns), None, table.columns[_TIME].numbers
    for at, name in enumerate(names[1:]):
        if name.startswith(_TIME):
            own_times = columns.pop(name).numbers
        elif name != "Comment" and np.isfinite(values := columns[name].numbers).any():
            times = _times(segments, owner, own_times, at)
            clock = times if clock is None else clock
            if not np.allclose(times, clock, rtol=0, equal_nan=True):
                known = np.isfinite(times + values)
                columns[name] = Column.of_numbers(np.interp(clock, times[known], values[known], np.nan, np.nan))
    if clock is not None:
        columns[_TIME] = Column.of_numbers(clock)
    if len(segments) > 1:
        columns["segment index"] = Column.of_numbers(owner + 1.0)
    source.began = None if np.isnan(first.began) else first.began
    return replace(table, columns=columns, implied={"time": _TIME, "time_unit": "s"})


def _times(segments: list[_Segment], owner: np.ndarray, written: np.ndarray, channel: int) -> np.ndarray:
    """One channel's times: those written, or else `X0` and `Delta_X`. A segment that starts again follows the last."""
    times, began, end = written.copy(), segments[0].began, -np.inf
    bounds = np.searchsorted(owner, np.arange(len(segments) + 1))
    for segment, start, stop in zip(segments, bounds, bounds[1:], strict=False):
        part, step = times[start:stop], segment.number("Delta_X", channel, 1)
        if np.isnan(part).all():
            part[:] = segment.number("X0", channel, 0) + step * np.arange(len(part))
        if len(part) and part[0] <= end:
            by_date = np.nan_to_num(segment.began - began)
            part += by_date if part[0] + by_date > end else end + step - part[0]
        end = np.fmax.reduce(part, initial=end)
    return times
