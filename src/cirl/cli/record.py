"""`cirl record`."""

import json
import sys
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from cirl.cli.console import say
from cirl.errors import CirlError, CirlWarning

if TYPE_CHECKING:
    from cirl.deploy.record.board import Board
    from cirl.deploy.record.folder import TakeFolder
    from cirl.deploy.record.plan import Plan


def record(
    source: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    labels: str | None = None,
    takes: int = 5,
    out: Path | None = None,
    baseline: str | None = None,
    length: str | None = None,
    prompt: bool = True,
    warm_up: str | None = None,
    recovery: str | None = None,
    session: str | None = None,
    seed: int | None = None,
    baud: int = 115200,
    columns: str | None = None,
    step: str | None = None,
    time_unit: Literal["us", "ms", "s"] | None = None,
    encoding: str | None = None,
) -> None:
    """Lead a recording session, and write a CSV file for each take. With no --labels, only show the sensors.

    Parameters
    ----------
    source
        A serial port such as /dev/ttyUSB0, COM3 or socket://host:port, or - for standard input.
    labels
        What to record, such as air,tea,rum.
    takes
        How many takes of each label. They come in shuffled rounds.
    out
        The folder of takes. Each run adds a session to it.
    baseline
        The ambient air that opens each take, in rows (20) or time (20s). By default a third of --length.
    length
        A whole take, with its baseline. By default that of the folder's takes, else 60s.
    prompt
        --no-prompt runs on the clock alone, for a rig with valves. A pipe gets a line of JSON at each phase.
    warm_up
        A fixed wait before the first take. By default until the sensors are steady; with --no-prompt, one --length.
    recovery
        A fixed wait after each take. By default until the sensors recover; with --no-prompt, one --length.
    session
        The session's name, to continue one. By default the date and a number.
    seed
        One seed gives one order of takes.
    baud
        The serial port's rate.
    columns
        Names for rows that have no header, such as MQ2,MQ3,humidity.
    step
        The time between rows, such as 0.5s. By default it is measured.
    time_unit
        The unit of the board's clock.
    encoding
        The encoding of the rows, such as cp1252.
    """
    from cirl.deploy.record.board import Board
    from cirl.deploy.record.folder import TakeFolder
    from cirl.deploy.record.plan import Plan
    from cirl.recordings.settings import ReadingSettings

    if (labels is None) != (out is None):
        raise CirlError("Give both --labels and --out to record, or neither to check the wiring.")
    settings = ReadingSettings.of({"columns": columns and [columns], "step": step, "time_unit": time_unit})
    board = Board("stdin" if source == "-" else source, settings, say)
    if labels is None or out is None:
        _listen(source, baud, encoding, board, None, None)
        return
    names = [label.strip() for label in labels.split(",")]
    plan, folder = Plan(names, takes, prompt, baseline, length, warm_up, recovery, seed), TakeFolder(out, session)
    try:
        _listen(source, baud, encoding, board, plan, folder)
    finally:
        if folder.saved:
            say(f"{out} has {len(folder.saved)} new takes, in the session {folder.session}.")


def _listen(
    source: str, baud: int, encoding: str | None, board: "Board", plan: "Plan | None", folder: "TakeFolder | None"
) -> None:
    from cirl.cli.record_screen import keyboard, screen
    from cirl.deploy.live.lines import arrivals, lines_from
    from cirl.deploy.record.session import Session

    session = None
    with _adviser(folder) as advise, keyboard(bool(plan and plan.prompt)) as keys, screen(board) as show:
        for lines, arrival, last in arrivals(lines_from(source, baud, encoding, say)):
            if lines is None:
                board.disconnect()
            readings = board.feed(lines or [], arrival, last)
            if readings and plan and folder and not session:
                session = Session(plan, board, folder, say, _announce, advise)
            pressed = keys()
            if session:
                if lines is None:
                    session.interrupt("The connection was lost")
                for reading in readings:
                    session.feed(reading)
                for key in pressed:
                    session.press(key)
            show(readings, session)
            if "quit" in pressed or (session and session.phase == "done"):
                return
    if not board.rows:
        raise CirlError(f"{board.name}: held no rows of numbers. Check --baud and --encoding.")
    if session and session.waiting:
        raise CirlError(f"{board.name}: ended with {len(session.waiting)} takes still to record.")


def _announce(event: dict[str, Any]) -> None:
    if not sys.stdout.isatty():
        print(json.dumps(event), flush=True)


@contextmanager
def _adviser(folder: "TakeFolder | None") -> Iterator[Callable[[], None]]:
    """Scores in the background, since the session must keep time meanwhile."""

    def speak() -> None:
        from cirl.deploy.record.advice import advise

        for sentence in advise(folder.path) if folder else ():
            say(sentence, "cyan")

    def ask() -> None:
        for earlier in asked:  # one that has not started would only repeat this one
            earlier.cancel()
        asked.append(pool.submit(speak))

    warnings.simplefilter("ignore", CirlWarning)  # those about so few takes would bury the advice
    pool, asked = ThreadPoolExecutor(1), list[Any]()
    try:
        yield ask
    except CirlError:
        pool.shutdown()
        raise
    else:
        for each in asked:
            if not each.cancelled():
                each.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
