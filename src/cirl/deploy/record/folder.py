"""The folder of takes: a folder a session, and in it an ordinary CSV file a take."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from itertools import count
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from cirl.deploy.record.board import Board, Reading
from cirl.errors import CirlError
from cirl.output import as_csv, check_writable, write_file
from cirl.recordings.cells.names import bare, distinct
from cirl.recordings.cells.vocabulary import TAKE_COLUMNS
from cirl.recordings.table import unnamed

_TAKES = "*/take-*.csv"


class Layout(NamedTuple):
    """What all the takes of a folder must share."""

    columns: set[str]
    baseline: int
    length: int
    period: float


class TakeFolder:
    def __init__(self, path: Path, session: str | None = None) -> None:
        today = (f"{date.today()}_{number}" for number in count(1))
        self.session = session or next(name for name in today if not (path / name).exists())
        if not re.fullmatch(r"\w[\w .-]{,60}\w|\w", self.session):
            raise CirlError(
                f"--session cannot be '{session}', since it names a folder. Use letters, digits and dashes."
            )
        self.path, self.saved = path, list[Path]()
        check_writable(path / self.session / "take", replaces=None)

    def earlier(self) -> Layout | None:
        """The layout of the takes that the folder already holds."""
        for file in sorted(self.path.glob(_TAKES), reverse=True):
            take = (
                pd.read_csv(file, dtype=str, encoding_errors="replace", on_bad_lines="skip")
                if file.stat().st_size
                else {}
            )
            if {*TAKE_COLUMNS, "time"} <= set(take):
                times = pd.to_datetime(take["time"], errors="coerce", utc=True, format="ISO8601")
                period = times.diff().dt.total_seconds().mean()
                return Layout(set(take), int((take["phase"] == "ambient").sum()), len(take), period)
        return None

    def save(self, board: Board, label: str, readings: Sequence[Reading], baseline: int) -> Path:
        names = names_in_file(board)
        take = pd.DataFrame([reading.cells for reading in readings]).rename(columns=names)
        take["label"], take["session"] = label, self.session
        take["phase"] = ["ambient"] * baseline + ["sample"] * (len(readings) - baseline)
        times = (datetime.fromtimestamp(reading.seconds).astimezone() for reading in readings)
        take["time"] = [each.isoformat(timespec="milliseconds") for each in times]
        folder = self.path / self.session
        number = next(number for number in count(1) if not any(folder.rglob(f"take-{number:03}.*")))
        plain = re.sub(r"[^\w-]", "_", label)[:40]
        file = folder / f"take-{number:03}.{plain}.csv"
        write_file(file, as_csv(take))
        self.saved.append(file)
        return file

    def discard_last(self) -> None:
        """Move it to a hidden folder, which reading passes over."""
        file = self.saved.pop()
        (file.parent / ".discarded").mkdir(exist_ok=True)
        file.rename(file.parent / ".discarded" / file.name)


def names_in_file(board: Board) -> dict[str, str]:
    """The board's clock becomes `time`, unnamed sensors get names, and no other column passes for one of the take's."""
    names = {}
    for position, name in enumerate(board.columns):
        if name == board.clock:
            names[name] = "time"
        elif name == unnamed(position) and name in board.sensors:
            names[name] = f"sensor{position + 1}"
        else:
            names[name] = f"board {name}" if bare(name) in (*TAKE_COLUMNS, "time", "group") else name
    return dict(zip(names, distinct(names.values()), strict=True))
