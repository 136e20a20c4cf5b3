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
    return prepare_c(TracedModel(model), Path(folder)).write()


def prepare_c(traced: TracedModel, folder: Path) -> Export:
    source = CSource(traced)
    texts = source.texts | {"main.c": source.render("main.c")}
    for name in texts:
        _check_replaceable(folder / name)
    return Export(
        {folder / name: _stamped(text) for name, text in texts.items()}, source.agreement, source.flash, source.ram
    )


def _stamped(text: str) -> str:
    digest = hashlib.sha256(text.encode()).hexdigest()[:16]
    return f"/* Written by `cirl export`, which replaces this file only while it is unedited: {digest} */\n{text}"


def _check_replaceable(path: Path) -> None:
    if path.parent.exists() and not path.parent.is_dir():
        raise CirlError(f"{path.parent}: is a file. Give --c a folder.")
    check_writable(path, replaces=None)
    if path.exists():
        text = path.read_text("ascii", "replace")
        if text != _stamped(text.partition("\n")[2]):
            raise CirlError(
                f"{path}: was not written by cirl, or has been edited since, and exporting would destroy it. "
                "Rename it, or choose another folder."
            )
