"""Writing files so that nothing is lost or half written, and users' text stays text."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from uuid import uuid4

from cirl.errors import CirlError

if TYPE_CHECKING:
    import pandas as pd


class OutputKind(NamedTuple):
    """A kind of file that cirl writes, and how to know one again."""

    name: str
    signature: bytes
    """A regular expression that matches from the file's first byte."""

    def matches(self, content: bytes) -> bool:
        return re.match(self.signature, content, re.DOTALL) is not None


MODEL = OutputKind("a model", rb'.{8}\{"__metadata__":\{"cirl":')
ANSWERS = OutputKind("a table of answers", rb"recording,(prediction,)?status")
ONNX = OutputKind("an ONNX export", rb"\x08.\x12\x04cirl")
SETTINGS = OutputKind("a settings file", rb"\[data\]\s+(regression = true\s+)?# Turn parts of each file")
PICTURE = OutputKind("a picture", rb".*Drawn by cirl")
REPORT_FILES = {
    "report.html": OutputKind("a report", rb"<!doctype html>.{,1000}cirl</title>"),
    "results.json": OutputKind("a report's results", rb'\{.*"versions": \{[^}]*"cirl":'),
    "predictions.csv": OutputKind("a report's predictions", rb"recording,(?!prediction,status)[^\n]*predict"),
}
_SIGNATURE_BYTES = 2**26
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def write_file(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replace `path` in one step: a failure leaves the old file whole."""
    write_files({Path(path): content})


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """All are drafted before any is replaced, so that a full disk cannot leave a new header beside old source."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            data = content.encode() if isinstance(content, str) else content
            if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
                path.write_bytes(data)
                continue
            drafts[path] = path.resolve().with_name(f".{uuid4().hex}.partial")
            drafts[path].parent.mkdir(parents=True, exist_ok=True)
            with drafts[path].open("wb") as file:
                if path.exists():  # what was private stays private
                    shutil.copymode(path, drafts[path])
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path.resolve())
    except OSError as error:
        raise CirlError(f"{path}: cannot be written ({error.strerror}). Choose another place for it.") from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def check_writable(path: Path, inputs: Iterable[Path] = (), *, replaces: OutputKind | None) -> None:
    """Refuse, before any long work, an output that cannot be written or that would destroy another file.

    A file may be replaced only if it is empty or is earlier output of the kind `replaces`, and is none of the `inputs`.
    `replaces=None` is for a caller that proves in its own way that the file is cirl's.
    """
    if path.is_dir():
        raise CirlError(f"{path}: is a folder. Give the name of a file to write.")
    if path.is_file() and any(each.is_file() and path.samefile(each) for each in inputs):
        raise CirlError(f"{path}: is also an input, and writing would destroy it. Choose another name.")
    if path.is_file() and replaces:
        with path.open("rb") as file:
            content = file.read(_SIGNATURE_BYTES)
        if content and not replaces.matches(content):
            raise CirlError(
                f"{path}: is not {replaces.name} that cirl wrote, and writing would destroy it. "
                "Choose another name for the output, or move that file."
            )
    if path.exists() and not os.access(path, os.W_OK):
        raise CirlError(f"{path}: is read-only. Choose another name.")
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if (path.is_file() or not path.exists()) and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise CirlError(
            f"{path}: cannot be written, as {folder} is not a writable folder. Choose another place for it."
        )


def as_csv(table: "pd.DataFrame") -> str:
    """CSV text in which no label or name is taken for a spreadsheet formula."""
    safe = table.rename(columns=_defused)
    for position, dtype in enumerate(safe.dtypes):
        if dtype.kind not in "biuf":
            safe.isetitem(position, safe.iloc[:, position].map(_defused))
    return safe.to_csv(index=False, lineterminator="\n")


def _defused(cell: object) -> object:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
