"""The screen and the keyboard of `cirl record`."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from math import ceil
from typing import Any

import numpy as np
import plotille
from prompt_toolkit.input import create_input
from prompt_toolkit.keys import Keys
from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from cirl.cli.console import console, printable, say
from cirl.deploy.record.board import Board, Reading
from cirl.deploy.record.session import Session
from cirl.deploy.record.signals import FAULT_ROWS, fault
from cirl.errors import CirlError

_KEYS = {Keys.ControlM: "go", Keys.ControlJ: "go", " ": "go", "r": "redo", "s": "skip", "q": "quit"}
_ROWS_KEPT, _FRAME_SECONDS, _SILENCE_SECONDS = 2400, 0.2, 5.0
_OTHER_LINES, _NARROWEST = 12, 38  # of the screen: the prompt and the latest messages; a channel's characters
_MENDS = {"missing": "check its wires", "railed": "check its load resistor and supply", "flat": "check its power"}
_PROMPTS = {
    "warm-up": ("Warming up. Keep the sensors in clean air.", "Enter: start now"),
    "ambient": ("Ambient air. Get {} ready, but keep it away.", "r: redo the last take   s: skip"),
    "ready": ("Press Enter as you present {}.", "r: redo the last take   s: skip"),
    "sample": ("Recording {}.", "r: start again   s: skip"),
    "recovery": ("Take the sample away. The sensors are recovering.", "Enter: go on now   r: redo the last take"),
    "done": ("Done.", ""),
}


@contextmanager
def keyboard(needed: bool) -> Iterator[Callable[[], list[Any]]]:
    """Yields a function that gives the keys pressed since its last call. The rows may have taken standard input."""
    if not needed:
        yield list
        return
    if not console.is_terminal:
        raise CirlError("There is no terminal to prompt on. Add --no-prompt to run on the clock alone.")
    terminal = create_input(always_prefer_tty=True)

    def pressed() -> list[Any]:
        keys = [press.key for press in terminal.read_keys()]
        if Keys.ControlC in keys:
            raise KeyboardInterrupt
        return [_KEYS[key.lower()] for key in keys if key.lower() in _KEYS]

    with terminal.raw_mode():
        yield pressed


@contextmanager
def screen(board: Board) -> Iterator[Callable[[list[Reading], Session | None], None]]:
    """Yields a function that shows new readings. Faults are also said in words, where a log will keep them."""
    history, faults = deque[np.ndarray](maxlen=_ROWS_KEPT), dict[str, str | None]()
    drawn, heard = 0.0, time.monotonic()
    live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)

    def latest(rows: int) -> np.ndarray:
        return np.array(list(history)[-rows:]).T

    def show(readings: list[Reading], session: Session | None) -> None:
        nonlocal drawn, heard
        history.extend(reading.values for reading in readings)
        now = time.monotonic()
        if readings:
            heard = now
            _update_faults(board, latest(FAULT_ROWS), faults)
        if console.is_terminal and now - drawn >= _FRAME_SECONDS:
            drawn = now
            span = min(max(2 * session.durations.length if session else 0, _ROWS_KEPT // 10), _ROWS_KEPT)
            parts = [_curves(board, latest(span), span, faults), _status(board, now - heard), *_prompt(board, session)]
            live.update(Group(*parts), refresh=True)

    with live if console.is_terminal else nullcontext():
        yield show


def _update_faults(board: Board, values: np.ndarray, faults: dict[str, str | None]) -> None:
    if not faults:
        say(f"Sensors: {', '.join(board.sensors)}.")
    kinds = {name: kind for kind, name in board.climate.items()}
    for name, channel in zip(board.shown, values, strict=True):
        found = fault(channel, kinds.get(name, "sensor"))
        if found and found != faults.get(name):
            say(f"{name} is {found}: {_MENDS[found]}.", "red")
        faults[name] = found


def _curves(board: Board, values: np.ndarray, span: int, faults: dict[str, str | None]) -> RenderableType:
    """A curve a channel, each on its own scale, in as many columns as the screen needs to hold them."""
    if not values.size:
        return Group()
    room = max(console.height - _OTHER_LINES, 4)
    across = min(ceil(len(values) / room), max(console.width // _NARROWEST, 1))
    down = ceil(len(values) / across)
    height, named = max(1, min(3, room // down)), min(max(map(len, board.shown)), 14)
    width = max(console.width // across - named - 12, 4)
    cells = []
    for name, channel in zip(board.shown, values, strict=True):
        colour = "red" if faults[name] else "blue" if name in board.climate.values() else "green"
        value = Text(faults[name] or f"{channel[-1]:.6g}"[:9], "bold red" if faults[name] else "")
        cells.append([Text(printable(name)[:named]), value, Text(_curve(channel, span, width, height), colour)])
    grid = Table.grid(padding=(0, 1))
    for _ in range(across):
        grid.add_column(width=named)
        grid.add_column(width=9, justify="right")
        grid.add_column(no_wrap=True)
    for row in range(down):
        grid.add_row(*(part for cell in cells[row::down] for part in cell))
    return grid


def _curve(values: np.ndarray, span: int, width: int, height: int) -> str:
    """The width stands for `span` rows, with the latest at the right."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    heights = (values - low) / (high - low) if high > low else values * 0 + 0.5
    # A braille character is two dots wide and four high.
    across = np.arange(span - len(values), span) * 2 * width // span
    points = np.column_stack([across, heights * (4 * height - 1)])[np.diff(across, append=2 * width) > 0]
    canvas = plotille.Canvas(width, height, 0, 0, 2 * width, 4 * height)
    for start, end in zip(points[:-1].tolist(), points[1:].tolist(), strict=True):
        if not np.isnan(start[1] + end[1]):
            canvas.line(*start, *end)
    return canvas.plot(linesep="\n")


def _status(board: Board, silence: float) -> Text:
    if not board.rows:
        heard = f"The last line was: {board.last_line[:60]}" if board.last_line else "Nothing has come yet."
        return Text(printable(f"Waiting for rows from {board.name}. {heard}"), "yellow")
    if silence > max(_SILENCE_SECONDS, 3 * (board.period or 0)):
        return Text(f"No row has come for {silence:.0f} s.", "bold red")
    return Text(f"{board.rows:,} rows{f', one every {board.period:g} s' if board.period else ''}. Ctrl-C stops.", "dim")


def _prompt(board: Board, session: Session | None) -> Iterator[RenderableType]:
    if not session:
        return
    (sentence, keys), waiting, plan = _PROMPTS[session.phase], session.waiting, session.plan
    count = plan.takes * len(plan.labels)
    place = f"Take {count - len(waiting) + 1} of {count}. " if session.phase in ("ambient", "ready", "sample") else ""
    style = "bold reverse" if session.phase == "ready" else "bold"
    yield Text(place + sentence.format(waiting[0].label if waiting else ""), style)
    if session.total:
        left, bar = session.total - session.elapsed, Table.grid(padding=(0, 1))
        bar.add_row(
            ProgressBar(session.total, session.elapsed, width=30),
            f"{ceil(left * board.period)} s" if board.period else f"{left} rows",
        )
        yield bar
    if plan.prompt:
        yield Text(f"{keys}   q: finish", "dim")
