"""Finding the files under the paths given, and reading each into tables."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from cirl.errors import CirlError
from cirl.output import ANSWERS
from cirl.recordings.formats.input_file import read_bytes
from cirl.recordings.formats.reader import TableReader
from cirl.recordings.formats.registry import SUFFIXES
from cirl.recordings.notes import Ambiguity, Notes
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.table import Table

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
_COMPANIONS = (".bmelabelinfo", ".bmeconfig", "info.labels", ".toml", ".md", ".cirl")
_REPORT = {"report.html", "results.json"}
_OWN_OUTPUT = "Answers and reports that cirl wrote were passed over"
_HIDDEN = (".", "~$", "__MACOSX")


def read_tables(
    paths: Paths, settings: ReadingSettings, notes: Notes, progress: Callable[[int, int], None] | None = None
) -> list[Table]:
    """A file that cannot be read is noted and passed over, unless it was named itself or nothing else is left."""
    roots = [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    files = _files_under(roots, settings, notes)
    reader, failures = TableReader(settings, notes), []
    for done, (name, file) in enumerate(files, 1):
        try:
            data = read_bytes(name, file)
            if ANSWERS.matches(data):
                notes.add("own-output", _OWN_OUTPUT, [name], "place")
                continue
            if not data or data.isspace():
                notes.empty([name])
                continue
            parts = reader.parse(name, file, data)
        except CirlError as error:
            if isinstance(error, Ambiguity) or (name in roots and not notes.guessing):
                raise
            failures.append(error)
            cause = str(error).removeprefix(name).lstrip(":, ").rstrip(".")
            notes.add("unreadable-file", f"Passed over, since the file {cause}", [name], "file")
            continue
        if parts is not None and not parts:
            notes.add("no-data", "Files with no rows of numbers were passed over", [name], "file")
        reader.add(parts or [])
        if progress:
            progress(done, len(files))
    tables = reader.tables()
    if not tables:
        raise failures[0] if failures else CirlError(f"{files[0][0]}: is empty, or holds no rows of numbers.")
    return tables


def _files_under(roots: list[str], settings: ReadingSettings, notes: Notes) -> list[tuple[str, Path]]:
    """Each file once, with a name that can be printed."""
    sheets = (settings.manifest, settings.exposures, *map(settings.learned.get, ("manifest", "exposures")))
    seen = {os.path.realpath(sheet) for sheet in sheets if sheet}
    if not roots:
        raise CirlError("Name a file or a folder of recordings.")
    files = []
    for root in roots:
        if not Path(root).exists():
            raise CirlError(f"{root}: there is no such file or folder.")
        named = [(root, os.path.realpath(root))]
        for name, real in _walk(str(Path(root)), named[0][1], set(), notes) if Path(root).is_dir() else named:
            if real not in seen:
                seen.add(real)
                files.append((name if name.isascii() else os.fsencode(name).decode(errors="replace"), Path(name)))
    if not files:
        raise CirlError(f"{', '.join(roots)}: holds no file that ends in {', '.join(SUFFIXES)}.")
    return files


def _walk(folder: str, real: str, above: set[str], notes: Notes) -> Iterator[tuple[str, str]]:
    if real in above:  # a link that leads back up
        return
    with os.scandir(folder) as listing:
        entries = sorted((entry for entry in listing if not entry.name.startswith(_HIDDEN)), key=_in_counting_order)
    if above and {entry.name for entry in entries} >= _REPORT:
        notes.add("own-output", _OWN_OUTPUT, [folder], "place")
        return
    for entry in entries:
        if entry.is_dir():
            inner = os.path.realpath(entry) if entry.is_symlink() else f"{real}{os.sep}{entry.name}"
            yield from _walk(entry.path, inner, above | {real}, notes)
        elif entry.name.lower().endswith(SUFFIXES) and (entry.is_file() or entry.is_symlink()):
            yield entry.path, f"{real}{os.sep}{entry.name}"
        elif not entry.name.lower().endswith(_COMPANIONS):
            notes.add("other-files", "Files of other types were passed over; name one to read it", [entry.path], "file")


def _in_counting_order(entry: os.DirEntry[str]) -> list[str | int]:
    """`2.csv` before `10.csv`."""
    parts: list = re.split("([0-9]+)", entry.name)
    parts[1::2] = map(int, parts[1::2])
    return [*parts, 0, entry.name]
