"""Finished jobs on disk, so that a study that was stopped goes on where it left off."""

import json
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from cirl.errors import CirlError, CirlWarning
from cirl.jobs.running import Progress, run_jobs
from cirl.output import check_writable, write_file

FINISHED = ".finished"
Folder = str | os.PathLike[str] | None
Identity = dict[str, Any]


@dataclass(frozen=True)
class Checkpoint:
    """A JSON file a job. With no folder, nothing is kept."""

    folder: Path | None = None

    def run(
        self, work: Callable, shared: object, tasks: Mapping[str, object], jobs: int | None, progress: Progress | None
    ) -> dict[str, Any]:
        """Each named task's result, from its file if it has one. `work` must return plain JSON values."""
        results = {name: stored for name in tasks if (stored := self.get(name)) is not None}
        missing = [name for name in tasks if name not in results]

        def keep(position: int, result: object) -> None:
            name = missing[position]
            results[name] = result
            if self.folder:
                write_file(self._file(name), json.dumps(results[name]))
            if progress:
                progress(len(results), len(tasks))

        run_jobs(work, shared, [tasks[name] for name in missing], jobs=jobs, keep=keep)
        return {name: results[name] for name in tasks}

    def get(self, name: str) -> Any:
        """A finished job's result, or None if its file is missing or damaged."""
        with suppress(FileNotFoundError, ValueError):
            return json.loads(self._file(name).read_bytes()) if self.folder else None

    def _file(self, name: str) -> Path:
        return Path(self.folder or "", f"{name}.json")


@contextmanager
def open_checkpoint(
    folder: Folder, identity: Identity, upgrade: Callable[[Identity], Identity]
) -> Iterator[Checkpoint]:
    """The checkpoint under `folder`, for one run at a time.

    `identity` holds all that the results depend on. `upgrade` puts a stored one in today's terms.
    """
    if folder is None:
        yield Checkpoint()
        return
    home = Path(folder, FINISHED)
    check_writable(home / "identity.json", replaces=None)
    home.mkdir(parents=True, exist_ok=True)
    lock = FileLock(home / "lock")  # the system frees it when its holder dies
    try:
        lock.acquire(blocking=False)
    except Timeout:
        warnings.warn(f"{folder}: another run is working here. Waiting for it to end.", CirlWarning, stacklevel=1)
        lock.acquire()
    try:
        _claim(home, identity, upgrade)
        yield Checkpoint(home)
    finally:
        lock.release()


def _claim(home: Path, identity: Identity, upgrade: Callable[[Identity], Identity]) -> None:
    """Until a job has finished there, a folder is free for any study."""
    file = home / "identity.json"
    if not set(home.glob("*.json")) - {file}:
        write_file(file, json.dumps(identity))
    mend = "Choose another --out, or delete that folder to start afresh."
    try:
        before = dict(json.loads(file.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError) as error:
        raise CirlError(f"{file}: is missing or damaged, so the work beside it cannot be trusted. {mend}") from error
    before = upgrade(before)
    for key in identity | before:
        if (then := before.get(key)) != (now := identity.get(key)):
            change = "on other data" if key == "data" else f"with {key} = {then!r}, where this run has {now!r}"
            raise CirlError(f"{home.parent}: holds work that was done {change}. {mend}")
