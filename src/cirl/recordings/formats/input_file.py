"""A file as every format's reader gets it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from cirl.errors import CirlError
from cirl.recordings import limits
from cirl.recordings.formats.text.decoding import cleaned, decode
from cirl.recordings.formats.text.header import Header
from cirl.recordings.notes import Notes
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.table import Source


@dataclass
class InputFile:
    source: Source
    data: bytes
    settings: ReadingSettings
    notes: Notes
    previous_header: Header | None = None
    """That of the file before, which is usually the same and need not be found again."""

    @property
    def name(self) -> str:
        return self.source.name

    @cached_property
    def text(self) -> str:
        return self.decoded(self.data)

    def decoded(self, data: bytes) -> str:
        return cleaned(decode(self.name, data, self.settings.encoding))


def read_bytes(name: str, file: Path) -> bytes:
    try:
        with open(file, "rb", buffering=0) as stream:  # noqa: PTH123 (twice as fast on tiny files)
            size = os.fstat(stream.fileno()).st_size
            limits.check_size(name, size)
            if size:
                return stream.readall()
            chunks = []  # a pipe has no size, and may have no end
            while chunk := stream.read(2**20):
                chunks.append(chunk)
                limits.check_size(name, size := size + len(chunk))
            return b"".join(chunks)
    except OSError as error:
        raise CirlError(f"{name}: cannot be opened ({error.strerror}).") from error


@contextmanager
def unreadable_as(name: str, kind: str) -> Iterator[None]:
    """Turn a parser's failure into a message. The parsers raise many types, and Rust's panics are no `Exception`."""
    try:
        yield
    except (CirlError, KeyboardInterrupt, MemoryError):
        raise
    except BaseException as error:
        cause = str(error).partition("\n")[0][:120]
        raise CirlError(f"{name}: cannot be read as {kind} ({cause}). Save it again.") from error


def check_unpacked_size(name: str, data: bytes) -> None:
    if data.startswith(b"PK"):
        with ZipFile(BytesIO(data)) as archive:
            limits.check_size(f"{name}, unpacked", sum(member.file_size for member in archive.infolist()))
            for sheet in filter(re.compile(r"xl/worksheets/[^/]*xml").fullmatch, archive.namelist()):
                # A sheet is unpacked as a full rectangle, out to its farthest cell.
                with archive.open(sheet) as xml:
                    corner = re.search(rb'<dimension ref="\w+:([A-Z]{3})([0-9]{6,})"', xml.read(4096))
                if corner:
                    cell = b"".join(corner.groups()).decode()
                    raise CirlError(f"{name}: has a cell as far out as {cell}. Delete the unused rows and columns.")
