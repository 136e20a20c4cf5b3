"""Lines from standard input, a file or a serial port."""

import codecs
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from queue import Empty, Queue
from threading import Event, Thread
from typing import Any

from cirl.errors import CirlError, require

LONGEST_LINE = 2**17
_CHUNK = 2**18
_GATHER_SECONDS = 0.05  # a fast sensor's rows are then read many at a time
_RETRY_SECONDS = 0.25
_MOST_BATCHES = 256
_HOLDS_A_NUMBER = re.compile(rb"(^|[\s,;:=|])[-+.]?\d")


def is_port(source: str) -> bool:
    """Whether it is a device, a Windows port, or one of pyserial's URLs such as `socket://host:port`."""
    return bool(re.fullmatch(r"(\\\\\.\\)?COM\d+|\w{2,}://.*", source, re.IGNORECASE)) or Path(source).is_char_device()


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


def arrivals(batches: Iterator[list[str] | None]) -> Iterator[tuple[list[str] | None, float, bool]]:
    """Each batch, when it came, and whether it is the last. An empty one comes whenever the source is silent a moment.

    A thread reads on while the caller is busy, since a port's own buffer holds only a few seconds.
    """
    waiting, abandoned = Queue[Any](_MOST_BATCHES), Event()

    def read() -> None:
        try:
            for batch in batches:
                if abandoned.is_set():
                    return
                waiting.put((batch, time.monotonic(), False))
            waiting.put(([], time.monotonic(), True))
        except Exception as error:
            waiting.put(error)

    Thread(target=read, daemon=True).start()
    last = False
    try:
        while not last:
            try:
                found = waiting.get(timeout=_GATHER_SECONDS)
            except Empty:
                found = [], time.monotonic(), False
            if isinstance(found, Exception):
                raise found
            last = found[2]
            yield found
    finally:
        abandoned.set()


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
    # Unbuffered, since Python cannot exit while another thread waits in a buffered read.
    with (
        nullcontext(getattr(sys.stdin.buffer, "raw", sys.stdin.buffer))
        if source == "-"
        else Path(source).open("rb", 0) as file
    ):
        while chunk := file.read(_CHUNK):
            yield chunk
            if len(chunk) < 4096:
                time.sleep(_GATHER_SECONDS)


def _connections(source: str, baud: int, tell: Callable[[str], None]) -> Iterator[Any]:
    """The port, and the port again each time that it has been plugged back in."""
    serial = require("serial", "live")
    if baud < 1:
        raise CirlError(f"--baud cannot be {baud}. Give the rate that the board sends at, such as 9600.")
    try:
        port = serial.serial_for_url(source, baud, timeout=0, exclusive=True)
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
        early = port.read(_CHUNK)
        tell(f"Listening to {port.name} at {port.baudrate} baud.")
        if early:  # the board was already sending, and half a row can look like a whole one
            while not re.search(b"[\r\n]", early) and len(early) < LONGEST_LINE:
                early += _next_bytes(port)
            first, *rest = re.split(b"[\r\n]", early, maxsplit=1)
            yield b"".join(rest) if _HOLDS_A_NUMBER.search(first) else early
        while True:
            chunk = bytearray(_next_bytes(port))
            with suppress(OSError):  # what came before the port closed still counts
                while len(chunk) < _CHUNK and (more := port.read(_CHUNK)):
                    chunk += more
            yield bytes(chunk)


def _next_bytes(port: Any) -> bytes:
    while not (chunk := port.read(_CHUNK)):
        time.sleep(_GATHER_SECONDS)
    return chunk
