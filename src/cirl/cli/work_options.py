"""The options of every command whose work is many independent fits."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from cyclopts import Parameter
from pydantic import BaseModel, ConfigDict

from cirl.errors import CirlError
from cirl.output import check_writable


@Parameter(name="*", group="Cores and clusters")
class WorkOptions(BaseModel):
    """Declare as `work: WorkOptions | None = None`, and run the study inside `on_cluster(work.cluster)`."""

    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)

    jobs: int | None = None
    """How many fits run at once. By default one a core."""
    cluster: str | None = None
    """Send the fits to the Dask scheduler at this address, such as tcp://HOST:8786."""


def check_trials(trials: int | None, tune: bool) -> None:
    if trials is not None:
        from cirl.tuning.search import check_size

        if not tune:
            raise CirlError("--trials sets the size of a search. Add --tune, or leave it out.")
        check_size(trials)


def check_resumable(out: Path, files: Iterable[str], inputs: Sequence[Path]) -> None:
    """Refuse a folder in which these files would replace another's work, or be read as data by the next run."""
    from cirl.jobs.checkpoint import FINISHED

    for path in inputs:
        if out.resolve().is_relative_to(path.resolve()):
            raise CirlError(f"{out}: lies within {path}, so its files would be read as data. Choose another --out.")
    for name in files:
        check_writable(out / name, inputs, replaces=None)
        if (out / name).exists() and not (out / FINISHED).exists():
            raise CirlError(f"{out / name}: was not written by this command. Move it, or choose another --out.")
