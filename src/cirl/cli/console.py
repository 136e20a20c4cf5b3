"""Messages and progress, on standard error."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console

if TYPE_CHECKING:
    from cirl.recordings import Recordings

console = Console(stderr=True, markup=False, highlight=False, emoji=False)
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: object) -> str:
    """Text from a file, without the characters that would steer the terminal."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", str(text))


def say(message: str, style: str | None = None) -> None:
    """Print a line that is never wrapped, so that a path in it can be copied."""
    console.print(printable(message), style=style, soft_wrap=True)


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """A bar, on a terminal only. Yields `update(done, total)`; the bar pulses until that is first called."""
    if not console.is_terminal:
        yield lambda done, total: None
        return
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def show_reading(recordings: "Recordings") -> None:
    """Say what was taken for what, and what was wrong."""
    from cirl.recordings.summary import describe

    for line in describe(recordings):
        say(line)
    for problem in recordings.problems:
        say(f"Note: {problem}", "yellow")
