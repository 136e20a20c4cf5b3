"""`cirl watch`."""

import json
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from cirl.cli.console import console, printable, say
from cirl.cli.data_options import DataOptions
from cirl.errors import CirlError

if TYPE_CHECKING:
    from rich.console import RenderableType

    from cirl.deploy.live import Watcher

Answer = dict[str, Any]
_COLOURS = {"ok": "green", "sensor-fault": "red"}


def watch(
    model: Path,
    source: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    baud: int = 115200,
    together: Annotated[bool, Parameter(negative=())] = False,
    coverage: float | None = None,
    data: DataOptions | None = None,
) -> None:
    """Answer for rows as they arrive: a live display on a terminal, and a line of JSON a recording in a pipe.

    Parameters
    ----------
    model
        A file that `cirl train` wrote. It remembers how to read the rows.
    source
        A serial port such as /dev/ttyUSB0 or COM3, - for standard input, or a file to replay.
    baud
        The serial port's rate.
    together
        For heater scans: one answer from all the board's sensors, in place of one a scan.
    coverage
        For a quantity, the share of true values that the intervals should hold. By default as in training.
    """
    from cirl.deploy.live import Watcher, lines_from
    from cirl.model.profiles import load_predictor

    fitted, given = load_predictor(model).with_coverage(coverage), (data or DataOptions()).given()
    watcher = Watcher(
        fitted, "stdin" if source == "-" else source, say, **given | ({"together": True} if together else {})
    )
    with _display(watcher) if sys.stdout.isatty() else _json_lines() as show:
        for lines in lines_from(source, baud, (fitted.reading_ | given).get("encoding"), say):
            show(watcher.end(broken=True) if lines is None else watcher.feed(lines))
        show(watcher.end())
    if not watcher.rows:
        raise CirlError(f"{source}: held no rows. {watcher.expectation} For other kinds of file, use `cirl predict`.")
    say(f"{_counts(watcher)}.")


def _counts(watcher: "Watcher") -> str:
    return f"Rows: {watcher.rows:,}. Other lines: {watcher.junk:,}. Answers: {watcher.answers:,}"


@contextmanager
def _json_lines() -> Iterator[Callable[[list[Answer]], None]]:
    def show(answers: list[Answer]) -> None:
        sys.stdout.writelines(json.dumps(answer, default=str) + "\n" for answer in answers)
        sys.stdout.flush()

    yield show


@contextmanager
def _display(watcher: "Watcher") -> Iterator[Callable[[list[Answer]], None]]:
    """Answers scroll up, a line each, above the latest one's probabilities and the stream's state."""
    from rich.console import Console
    from rich.live import Live

    screen, latest = Console(markup=False, highlight=False, emoji=False), deque[Answer](maxlen=1)
    with Live(_panel(watcher, {}), console=screen, auto_refresh=False, redirect_stderr=console.is_terminal) as live:

        def show(answers: list[Answer]) -> None:
            for answer in answers:
                screen.print(_line(answer), style=_COLOURS.get(answer["status"], "yellow"))
            latest.extend(answers)
            live.update(_panel(watcher, latest[0] if latest else {}), refresh=True)

        yield show


def _line(answer: Answer) -> str:
    text = "  ".join(_shown(answer, key.removeprefix("prediction")) for key in answer if key.startswith("prediction"))
    text += "  with the measured confounder" * bool(answer.get("confounder_used"))
    why = answer.get("reason") or answer.get("faulty_channels")
    return printable(f"{time.strftime('%X')}  {text}  ({answer['status']}{f': {why}' if why else ''})")


def _shown(answer: Answer, suffix: str) -> str:
    """A class, or a quantity with its interval. The suffix names one of several."""
    value, lower, upper = (answer.get(kind + suffix) for kind in ("prediction", "lower", "upper"))
    text = f"{value:.4g}" if isinstance(value, float) else str(value)
    return f"{suffix[1:]} {text}".lstrip() + ("" if lower is None else f" [{lower:.3g} to {upper:.3g}]")


def _panel(watcher: "Watcher", answer: Answer) -> "RenderableType":
    from rich.console import Group
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    # A refused recording's probabilities mean nothing, and "ambient, 99%" would be believed.
    shown = answer if answer.get("status") in ("ok", "out-of-range") else {}
    shares = sorted(((share, name[2:]) for name, share in shown.items() if name.startswith("p_")), reverse=True)
    bars = Table.grid(padding=(0, 2))
    for share, name in shares[:6]:
        bars.add_row(Text(printable(name)), ProgressBar(1, share, width=30), f"{share:4.0%}")
    return Group(bars, Text(f"{watcher.state}. {_counts(watcher)}. Ctrl-C stops.", "dim"))
