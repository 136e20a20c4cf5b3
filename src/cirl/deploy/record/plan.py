"""What a session records, in what order, and for how many rows."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cirl.deploy.record.board import Board
from cirl.deploy.record.folder import TakeFolder, names_in_file
from cirl.errors import CirlError
from cirl.recordings.cells.vocabulary import TAKE_COLUMNS
from cirl.recordings.columns.logs import same_word
from cirl.recordings.recordings import some
from cirl.recordings.settings import ReadingSettings, seconds_in

LENGTH = "60s"
_MOST_TAKES, _MOST_ROWS = 10_000, 100_000


class Take(NamedTuple):
    label: str
    round: int


class Durations(NamedTuple):
    """In rows. A wait of None lasts until the sensors are ready."""

    baseline: int
    length: int
    warm_up: int | None
    recovery: int | None


@dataclass(frozen=True)
class Plan:
    labels: Sequence[str]
    takes: int
    prompt: bool = True
    baseline: str | None = None
    length: str | None = None
    warm_up: str | None = None
    recovery: str | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        if len(set(map(same_word, self.labels))) < len(self.labels):
            raise CirlError(f"--labels names one label twice: {some(self.labels)}. --takes sets how often each comes.")
        for label in self.labels:
            if not label.isprintable() or not label or label[0] in "=+-@#":
                raise CirlError(f"--labels cannot hold {label!r}. Start each label with a letter or a digit.")
        if not 1 <= self.takes <= _MOST_TAKES:
            raise CirlError(f"--takes cannot be {self.takes}. Give 1 to {_MOST_TAKES:,}.")
        for option in ("baseline", "length", "warm_up", "recovery"):
            try:
                ReadingSettings(length=getattr(self, option))
            except ValueError:
                given = f"--{option.replace('_', '-')} cannot be {getattr(self, option)!r}"
                raise CirlError(f"{given}: give rows, such as 30, or a time, such as 30s or 2min.") from None

    def order(self) -> list[Take]:
        """Each round holds every label once, freshly shuffled, so that no label is tied to the time."""
        shuffler = random.Random(self.seed)
        rounds = (shuffler.sample(self.labels, len(self.labels)) for _ in range(self.takes))
        return [Take(label, number) for number, labels in enumerate(rounds, 1) for label in labels]

    def durations(self, board: Board, folder: TakeFolder) -> Durations:
        """Takes are as long as those that the folder holds, since one model must read them all."""
        if earlier := folder.earlier():
            columns = {*names_in_file(board).values(), *TAKE_COLUMNS, "time"}
            if differing := sorted(columns ^ earlier.columns):
                raise CirlError(
                    f"{folder.path}: its takes and this board differ in the columns {some(differing)}. "
                    "Choose another --out, or name the columns with --columns."
                )
            if board.clock and board.period and abs(earlier.period / board.period - 1) > 0.2:
                raise CirlError(
                    f"{folder.path}: its takes have a row every {earlier.period:.3g} s, and this board sends one every "
                    f"{board.period:g} s. Set the board's rate back, or choose another --out."
                )
            for option in ("baseline", "length"):
                before, span = getattr(earlier, option), getattr(self, option)
                if span and abs(_rows(option, span, board) - before) > before / 10:
                    raise CirlError(
                        f"{folder.path}: its takes have a {option} of {before} rows, and --{option} {span} is "
                        f"{_rows(option, span, board)}. Leave the option out, or choose another --out."
                    )
            baseline, length = earlier.baseline, earlier.length
        else:
            length = _rows("length", self.length or LENGTH, board)
            baseline = _rows("baseline", self.baseline, board) if self.baseline else length // 3
        if not baseline < length <= _MOST_ROWS:
            rate = f" at {board.period:g} s a row (see --time-unit)" if board.period else ""
            raise CirlError(
                f"A take would have {length:,} rows{rate}, {baseline:,} of them ambient. --length includes the "
                f"--baseline, so it must be longer, and at most {_MOST_ROWS:,} rows."
            )
        otherwise = None if self.prompt else length
        warm_up = _rows("warm-up", self.warm_up, board) if self.warm_up else otherwise
        recovery = _rows("recovery", self.recovery, board) if self.recovery else otherwise
        return Durations(baseline, length, warm_up, recovery)


def _rows(option: str, span: str, board: Board) -> int:
    span = ReadingSettings(length=span).length or ""
    if (seconds := seconds_in(span)) is None:
        return int(span)
    if not board.period:
        raise CirlError(
            f"{board.name}: its rows have no clock and came all at once, so a {option} of {span} cannot be measured. "
            f"Give --{option} in rows, or the time between rows with --step."
        )
    return round(seconds / board.period)
