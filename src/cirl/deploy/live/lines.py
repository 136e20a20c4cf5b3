"""Lines from standard input, a file or a serial port."""

import codecs
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from cirl.errors import CirlError, require

LONGEST_LINE = 2**17
_CHUNK = 2**18
_GATHER_SECONDS = 0.05  # a fast sensor's rows are then read many at a time
_RETRY_SECONDS = 0.25


def is_port(source: str) -> bool:
    return bool(re.fullmatch(r"COM\d+", source, re.IGNORECASE)) or Path(source).is_char_device()


def lines_from(
    source: str, baud: int = 115200, encoding: str | None = None, tell: Callable[[str], None] = lambda message: None
) -> Iterator[list[str] | None]:
    """Batches of whole lines as they arrive, and None when a port is unplugged. `-` is standard input."""
    try:
        b"a".decode(encoding or "utf-8", "replace")
    except LookupError:
        raise CirlError(f"There is no --encoding '{encoding}'. Give one such as utf-8.") from None
    if not is_port(source):
        yield from _lines(_file_chunks(source), encoding, ends_whole=True)
        return
    for port in _connections(source, baud, tell):
        with port:
            yield from _lines(_port_chunks(port, tell), encoding, ends_whole=False)
        yield None


def _lines(chunks: Iterable[bytes], encoding: str | None, ends_whole: bool) -> Iterator[list[str]]:
    """An endless line is cut just past `LONGEST_LINE`, so it takes little memory and is never read as a row."""
    rest, after_return = "", False
    for text in codecs.iterdecode(chunks, encoding or "utf-8", "replace"):
        *lines, rest = re.split(r"\r\n?|\n", rest + (text.removeprefix("\n") if after_return else text))
        rest, after_return = rest[: LONGEST_LINE + 1], text.endswith("\r")
        if lines:
            yield lines
    if rest and ends_whole:
        yield [rest]


def _file_chunks(source: str) -> Iterator[bytes]:
    if source != "-" and (Path(source).is_dir() or not Path(source).exists()):
        raise CirlError(f"{source}: there is no such file or serial port. Plug the board in, or give - to read a pipe.")
    file: Any
    with nullcontext(sys.stdin.buffer) if source == "-" else Path(source).open("rb") as file:
        while chunk := file.read1(_CHUNK):
            yield chunk
            if len(chunk) < 4096:
                time.sleep(_GATHER_SECONDS)


def _connections(source: str, baud: int, tell: Callable[[str], None]) -> Iterator[Any]:
    """The port, and the port again each time that it has been plugged back in."""
    serial = require("serial", "live")
    if baud < 1:
        raise CirlError(f"--baud cannot be {baud}. Give the rate that the board sends at, such as 9600.")
    try:
        port = serial.Serial(source, baud, timeout=0.5, exclusive=True)
    except (OSError, ValueError, OverflowError) as error:
        raise CirlError(
            f"{source}: cannot be opened as a serial port ({error}). Close any serial monitor, and check that you "
            "may use the port (on Linux, the group dialout)."
        ) from error
    while True:
        yield port
        tell(f"{source} was unplugged. Waiting for it to come back.")
        while not port.is_open:
            time.sleep(_RETRY_SECONDS)
            with suppress(Exception):  # as a device comes and goes, termios raises errors that are no OSError
                port.open()


def _port_chunks(port: Any, tell: Callable[[str], None]) -> Iterator[bytes]:
    with suppress(OSError):
        time.sleep(_GATHER_SECONDS)
        if port.in_waiting:  # the board was already sending, and half a line can look like a whole one
            port.read_until(b"\n", LONGEST_LINE)
        tell(f"Listening to {port.name} at {port.baudrate} baud.")
        while True:
            if chunk := port.read(port.in_waiting or 1):
                yield chunk
                if len(chunk) < 2048:
                    time.sleep(_GATHER_SECONDS / 10 if len(chunk) == 1 else _GATHER_SECONDS)
