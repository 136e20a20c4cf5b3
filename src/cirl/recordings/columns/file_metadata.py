"""Columns from outside the files: their paths and a manifest."""

import os
import re
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path

from cirl.errors import CirlError
from cirl.recordings.cells.names import folded, pair, tidy
from cirl.recordings.columns.fingerprints import described
from cirl.recordings.columns.label_lists import plain_list
from cirl.recordings.columns.logs import Logs
from cirl.recordings.notes import PASSED_OVER, Notes
from cirl.recordings.settings import ReadingSettings
from cirl.recordings.sheets import read_sheet

MANIFEST = re.compile("(?i)manifest|meta|label|annotat|index|info|class|subject|patient|participant|^samples$")


def add_file_metadata(logs: Logs, settings: ReadingSettings, notes: Notes, predicting: bool) -> None:
    """Add `folder` and `file`, then the parts of `--path`, then the manifest's columns."""
    paths = whole_paths(logs)
    folders = [path.rsplit("/", 2)[-2] for path in paths]
    for name, values in (("folder", folders), ("file", [source.name for source in logs.sources])):
        if not pair([name], logs.all_names):
            logs.add_metadata(name, values)
    if settings.path:
        add_path_parts(logs, paths, settings.path, predicting)
    if settings.manifest not in (None, "none") and not plain_list(str(settings.manifest)):
        try:
            _add_manifest(logs, paths, settings, notes, predicting)
        except CirlError:
            if not (predicting and settings.has_training_manifest):
                raise


def manifest_among(logs: Logs, notes: Notes) -> str | None:
    """A sheet such as `labels.csv` that lies among the recordings and names nearly all their files."""
    for file in [file for file in notes.places(*PASSED_OVER) if MANIFEST.search(Path(file).stem)][:3]:
        with suppress(CirlError):
            if 10 * sum(map(bool, rows_by_file(read_sheet(file), whole_paths(logs))[1])) >= 9 * len(logs.sources):
                notes.forget(file)
                notes.add("manifest-found", f"{file} names the files, and was taken for the manifest; see --manifest")
                return file
    return None


def whole_paths(logs: Logs) -> list[str]:
    """Each source's absolute path, with `/` between its parts."""
    absolute = cache(lambda folder: os.path.abspath(folder).replace(os.sep, "/").rstrip("/"))  # noqa: PTH100
    paths = [f"{absolute(folder)}/{name}" for folder, name in (os.path.split(source.file) for source in logs.sources)]
    return [path if path.isascii() else tidy(os.fsencode(path).decode(errors="replace")) for path in paths]


def path_pattern(pattern: str) -> tuple[list[str], re.Pattern[str]]:
    """The names in a `--path` pattern's braces, and an expression with a group for each."""
    text = tidy(pattern).replace("\\", "/").removeprefix("./").lstrip("/")
    pieces = re.split(r"(\{[^{}]*\}|\*\*/|\*+|\?|\[0-9\])", text)
    names = [piece[1:-1].strip() for piece in pieces[1::2] if piece.startswith("{")]
    if not any(names) or any("{" in piece or "}" in piece for piece in pieces[::2]):
        raise CirlError(f"--path '{pattern}' must name parts in braces, as in '{{place}}/{{label}}.*.csv'.")
    wild = {"**/": "(?:[^/]+/)*", "?": "[^/]", "[0-9]": "[0-9]"}
    pieces[::2] = map(re.escape, pieces[::2])
    pieces[1::2] = ["([^/]+?)" if piece[0] == "{" else wild.get(piece, "[^/]*") for piece in pieces[1::2]]
    # A pattern that stops at a folder, or before the extension, still fits.
    return names, re.compile(f"/{''.join(pieces)}{'[^/]*' if pattern.endswith('/') else r'(?:[.][A-Za-z]+)?'}$", re.I)


def add_path_parts(logs: Logs, paths: list[str], pattern: str, predicting: bool) -> None:
    names, expression = path_pattern(pattern)
    matches = [expression.search(path) for path in paths]
    if not predicting and None in matches:
        misfits = [source.name for source, match in zip(logs.sources, matches, strict=True) if match is None]
        raise CirlError(
            f"{misfits[0]}: does not fit --path '{pattern}' ({len(misfits)} of {len(paths)} files do not). "
            "The pattern must match the end of each file's path."
        )
    for at, name in enumerate(names, 1):
        if name:
            logs.add_metadata(name, [match[at] if match else "" for match in matches])


def rows_by_file(sheet: dict[str, list[str]], paths: list[str]) -> tuple[str, list[list[int]]]:
    """The column of a sheet that names most of the files, and for each file the rows that name it most fully."""
    endings = []
    for path in paths:
        parts = folded(path).split("/")
        tails = ["/".join(parts[at:]) for at in range(len(parts))]
        endings.append([ending for tail in tails for ending in (tail, tail.rpartition(".")[0] or tail)])
    found = {}
    for name, cells in sheet.items():
        rows: dict[str, list[int]] = {}
        for row, cell in enumerate(cells):
            rows.setdefault(re.sub(r"^(\.\.?/)+", "", folded(cell).replace("\\", "/")), []).append(row)
        found[name] = [next((rows[ending] for ending in one if ending in rows), []) for one in endings]
    best = max(found, key=lambda name: (sum(map(bool, found[name])), bool(re.search("file|path", folded(name)))))
    return best, found[best]


def _add_manifest(logs: Logs, paths: list[str], settings: ReadingSettings, notes: Notes, predicting: bool) -> None:
    manifest = str(settings.manifest)
    sheet = read_sheet(manifest)
    naming, rows = rows_by_file(sheet, paths)
    if not any(rows):
        raise CirlError(f"{manifest}: no column holds the files' names, such as {Path(paths[0]).name}. Add one.")
    names = sheet.pop(naming)
    true = described(logs.tables, [names[found[0]] if found else None for found in rows], settings, notes)
    rows = [found if holds else [] for found, holds in zip(rows, true, strict=True)]
    if not any(rows):
        return
    files_of_row = Counter(found[0] for found in dict(zip(paths, rows, strict=True)).values() if found)
    for source, found in zip(logs.sources, rows, strict=True):
        if len({tuple(folded(cells[row]) for cells in sheet.values()) for row in found}) > 1:
            raise CirlError(f"{manifest}: lists {source.name} more than once, with different values. Give whole paths.")
        if found and files_of_row[found[0]] > 1:
            question = f"one row fits {source.name} and another file of that name. Give their folders too."
            notes.doubt(manifest, question, "it holds for both")
    if not predicting:
        unlisted = [source.name for source, found in zip(logs.sources, rows, strict=True) if not found]
        notes.add("not-in-manifest", "Some files are not in the manifest", unlisted, "file")
        unused = len(next(iter(sheet.values()), [])) - len({row for found in rows for row in found})
        notes.add(
            "not-found", "Some rows of the manifest name no file that was read", [manifest], "row", max(unused, 0)
        )
    for name, cells in sheet.items():
        logs.add_metadata(name, [cells[found[0]] if found else "" for found in rows])
