"""A folder of C files, which never replace what a user has written or edited."""

import hashlib
from pathlib import Path

from cirl.deploy.export.c.source import CSource
from cirl.deploy.export.traced import Export, PathLike, TracedModel
from cirl.errors import CirlError
from cirl.model import CIRLEstimator
from cirl.output import check_writable


def export_c(model: CIRLEstimator, folder: PathLike) -> Export:
    """Write a model as C99, from raw sensor values to an answer and a status.

    Where a C compiler is installed, the files are written only after they have given the model's own answers.

    Parameters
    ----------
    model : CIRLClassifier or CIRLRegressor
        A fitted model.
    folder : str or path
        Gets the source, a header, a self-test and an example. A file that you have edited is never replaced.

    Returns
    -------
    Export
        The files, how closely they agree with the model, and the flash and RAM that they need.

    Examples
    --------
    >>> import cirl, numpy, tempfile
    >>> y = numpy.arange(40) % 2
    >>> X = numpy.random.default_rng(0).normal(100 + y[:, None, None], 1, (40, 3, 8))
    >>> model = cirl.CIRLClassifier(random_state=0).fit(X, y)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cirl.export_c(model, folder).ram < 64 * 1024
    True
    """
    return prepare_c(CSource(TracedModel(model)), Path(folder)).write()


def prepare_c(source: CSource, folder: Path) -> Export:
    return source.export(stamped(folder, source.texts | {"main.c": source.render("main.c")}))


def stamped(folder: Path, texts: dict[str, str]) -> dict[Path, str | bytes]:
    """Each text under a line by which it is known again. Raises `CirlError` if it would replace any other file."""
    if folder.exists() and not folder.is_dir():
        raise CirlError(f"{folder}: is a file. Give a folder.")
    for path in (folder / name for name in texts):
        check_writable(path, replaces=None)
        if path.exists() and (old := path.read_text("ascii", "replace")) != _stamp(path, old.partition("\n")[2]):
            raise CirlError(
                f"{path}: was not written by cirl, or has been edited since, and exporting would destroy it. "
                "Rename it, or choose another folder."
            )
    return {folder / name: _stamp(folder / name, text) for name, text in texts.items()}


def _stamp(path: Path, text: str) -> str:
    digest = hashlib.sha256(text.encode()).hexdigest()[:16]
    stamp = f"Written by `cirl export`, which replaces this file only while it is unedited: {digest}"
    return f"# {stamp}\n{text}" if path.suffix == ".properties" else f"/* {stamp} */\n{text}"
