"""How to read: what a user can say, and what a model remembers. Imports no numerical library."""

import re
from difflib import get_close_matches
from os import PathLike, fspath
from os.path import realpath
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from cirl.errors import CirlError

SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
_TIME = re.compile(r"(\d{1,9}(?:\.\d*)?(?:e-\d\d)?|\.\d+) *(us|ms|s|min|h|d)")


def seconds_in(span: str) -> float | None:
    """The seconds in a span such as `30s`; None for a count of steps."""
    match = _TIME.fullmatch(span)
    return float(match[1]) * SECONDS[match[2]] if match else None


def listed(entries: list[str] | None) -> list[str]:
    """The values of an option that can be repeated, or written once with commas."""
    return [part.strip() for entry in entries or () for part in entry.split(",")]


def assignments(entries: list[str] | None) -> list[tuple[str, str]]:
    """The two sides of each `NAME=VALUE`."""
    parts = (entry.partition("=") for entry in entries or () if entry != "none")
    return [(name.strip(), value.strip()) for name, _, value in parts]


def _text(value: object) -> object:
    return fspath(value) if isinstance(value, PathLike) else str(value) if isinstance(value, int | float) else value


def _several(value: object) -> object:
    return [_text(one) for one in (value if isinstance(value, list | tuple) else [value] * (value != ""))]


Text = Annotated[str, BeforeValidator(_text)]
Texts = Annotated[list[str], BeforeValidator(_several)]


class Options(BaseModel):
    """Every one may be left out: the files usually explain themselves."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, defer_build=True)

    path: Text | None = None
    """Turn parts of each file's path into columns, as in '{place}/{label}.*.csv'."""
    manifest: Text | None = None
    """A sheet of further columns, joined by file name or by an id; or a plain list of labels."""
    label: Texts | None = None
    """The column to predict; repeat it for several quantities. By default label or class, else the folder."""
    group: Texts | None = None
    """A column whose recordings stay on one side of a split, or day, month, folder, file or none; repeatable."""
    confounder: Texts | None = None
    """What the model must not rely on, beside humidity and temperature; repeatable. 'none' drops those two."""
    keep: Texts | None = None
    """Read only the recordings with COLUMN=VALUE; repeatable."""
    drop: Texts | None = None
    """Leave out the recordings with COLUMN=VALUE; repeatable."""
    rename: Texts | None = None
    """Mend or merge labels, as OLD=NEW; repeatable."""
    channels: Texts | None = None
    """The sensor columns: names, patterns such as 'MQ*' or ranges such as 'S1..S8', with commas between."""
    ignore: Texts | None = None
    """Columns to leave out, written as for --channels."""
    time: Text | None = None
    """The time column; 'none' takes each row for one step."""
    time_unit: Literal["us", "ms", "s", "min", "h", "d"] | None = None
    """The unit of a time column of plain numbers."""
    baseline: Text | None = None
    """The ambient phase that opens each recording, in steps (30) or time (30s); 0 for none."""
    length: Text | None = None
    """Keep only this much of each recording, in steps or time."""
    window: Text | None = None
    """Cut logs into recordings of this many steps, or this much time."""
    step: Text | None = None
    """The time between steps of the common grid, such as 0.5s. By default the files' own."""
    recording: Text | None = None
    """The column that tells the recordings of one long table apart; 'none' keeps each file whole."""
    rows_each: Annotated[int, Field(ge=0, lt=10**9)] | None = None
    """Each recording is this many rows: 1 for a table of samples, and 0 for a log."""
    side_by_side: bool | None = None
    """Each file holds several recordings, in blocks of columns such as S1_take1, S2_take1, S1_take2, S2_take2."""
    marker: Text | None = None
    """Start a recording at each line that holds this text."""
    phase: Text | None = None
    """The column that names the phase; each ambient phase starts a recording. 'none' for none."""
    ambient: Texts | None = None
    """The values of the phase column that mean ambient air."""
    exposures: Text | None = None
    """A sheet with the start, end and label of each exposure in a log."""
    columns: Texts | None = None
    """Names for the columns, in order. They override a header."""
    sensor_rows: bool | None = None
    """The files have a row a sensor and a column a step."""
    sheet: Text | None = None
    """The sheet to read in a workbook. By default, each that holds data."""
    missing: Texts | None = None
    """Further numbers that stand for a missing value."""
    separator: Text | None = None
    """The character between cells, or 'tab' or 'space'."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, where numbers such as 1,234 leave it open."""
    dates: Literal["day-first", "month-first"] | None = None
    """The order in dates such as 01/02/2024."""
    encoding: Text | None = None
    """The encoding of text files, such as cp1252."""


class ReadingSettings(Options):
    """The options, and what only reading or a model can fill in."""

    regression: bool = False
    """Labels are numbers, and a recording's is the mean of its valid values."""
    labelled: bool = Field(default=False, exclude=True)
    """New files for a model are to be learned from, so their labels must come from where they were said to be."""
    manifest_given: bool = Field(default=False, exclude=True)
    """The manifest was named for these very files, even if a model remembers one of that name."""
    learned: dict[str, Any] = {}
    """What the training files showed: their header, dialect, dropped channels and so on."""

    @property
    def training_columns(self) -> list[str]:
        return list(dict.fromkeys([*self.learned.get("header", ()), *self.learned.get("more_columns", ())]))

    @property
    def has_training_manifest(self) -> bool:
        """Whether the manifest is only the one that a model remembers, which may not speak of these files."""
        ours, theirs = self.manifest, self.learned.get("manifest")
        return bool(
            ours and theirs and realpath(ours) == realpath(theirs) and not (self.labelled or self.manifest_given)
        )

    @field_validator("baseline", "length", "window", "step")
    @classmethod
    def _steps_or_time(cls, span: str | None) -> str | None:
        text = span and span.strip().lower().replace(",", ".")
        if text is not None and not (re.fullmatch(r"[0-9]{1,9}", text) or _TIME.fullmatch(text)):
            raise ValueError("give steps, such as 30, or a time, such as 30s, 500ms, 2min or 1h")
        return text

    @field_validator("keep", "drop", "rename")
    @classmethod
    def _two_sides(cls, entries: list[str] | None, field: ValidationInfo) -> list[str] | None:
        if entries != ["none"] and not all(re.fullmatch(r"\s*[^=\s][^=]*=.*\S.*", entry) for entry in entries or ()):
            raise ValueError("write OLD=NEW" if field.field_name == "rename" else "write COLUMN=VALUE, as in label=tea")
        return entries

    @classmethod
    def of(cls, given: dict[str, Any]) -> "ReadingSettings":
        try:
            return cls(**given)
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            if first["type"] == "extra_forbidden":
                close = get_close_matches(name, list(Options.model_fields), 1)
                mend = f"Did you mean '{close[0]}'?" if close else f"There are: {', '.join(Options.model_fields)}."
                raise CirlError(f"'{name}' is not a reading setting. {mend}") from None
            cause = first["msg"].removeprefix("Value error, ")
            raise CirlError(f"--{name.replace('_', '-')} cannot be {first['input']!r}: {cause}.") from None
