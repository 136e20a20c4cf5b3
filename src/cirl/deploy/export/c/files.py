"""The C files of a model, compiled and checked before they are written."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from cirl.deploy.export.c.writing import Program, c_number, c_program, c_string, c_values
from cirl.deploy.export.checking import Agreement, Reference
from cirl.deploy.export.traced import Export, PathLike, TracedModel
from cirl.errors import CirlError
from cirl.model import CIRLEstimator
from cirl.model.pipeline import Verdict
from cirl.model.safety import STATUSES
from cirl.output import check_writable

_FILES = ("cirl_model.h", "cirl_model.c", "cirl_self_test.c", "main.c")
# Upper bounds for a Cortex-M4 at -Os or -O2, which the tests hold against arm-none-eabi-gcc.
_LIBM_BYTES, _BYTES_A_LINE, _STACK_BYTES = 10_240, 20, 1024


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
    for name in _FILES:
        _check_replaceable(folder / name)
    program, description = c_program(traced.outputs), traced.description
    description["classes"] = list(map(str, description["classes"]))
    flash, ram = _footprint(program, description["channels"], description["classes"], description["steps"])
    templates = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"number": c_number, "string_literal": c_string, "values": c_values}
    values = description | {"program": program, "vectors": traced.reference.few(), "flash": flash, "ram": ram}
    texts = {name: _stamped(templates.get_template(name).render(values)) for name in _FILES}
    compiler = next(filter(None, map(shutil.which, ("cc", "gcc", "clang"))), None)
    agreement = _compiled_agreement(compiler, texts, traced.reference) if compiler else None
    return Export({folder / name: text for name, text in texts.items()}, agreement, flash, ram)


def _footprint(program: Program, channels: list[str], classes: list[str], steps: int) -> tuple[int, int]:
    """Flash for the model, its names and libm. RAM for the working memory, the caller's arrays and the stack."""
    tables = sum(table.nbytes + 3 for table in program.tables.values())
    names = sum(len(name.encode(errors="replace")) + 8 for name in [*channels, *classes])
    code = _LIBM_BYTES + _BYTES_A_LINE * sum(step.count("\n") + 1 for step in program.steps)
    callers = 4 * len(channels) * steps + 4 * len(classes) + len(channels) + 20
    return tables + names + code, 4 * program.floats + callers + _STACK_BYTES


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


def _compiled_agreement(compiler: str, texts: dict[str, str], reference: Reference) -> Agreement:
    """Build the example, which runs the self-test and then answers for every probe."""
    rows = "\n".join(" ".join(map(str, row)) for recording in reference.raw for row in recording.T)
    with TemporaryDirectory() as folder:
        for name, text in texts.items():
            Path(folder, name).write_text(text)
        build = [compiler, "-std=c99", *(name for name in texts if name.endswith(".c")), "-lm", "-o", "nose"]
        for command in (build, [os.fspath(Path(folder, "nose")), "-"]):
            done = subprocess.run(command, cwd=folder, input=rows.encode(), capture_output=True, check=False)
            if done.returncode:
                said = done.stderr.decode(errors="replace").strip()[:600]
                raise CirlError(f"The C failed its check with {compiler}, so nothing was written. {said}")
    count = reference.expected.answer.shape[1]
    lines = [line.decode(errors="replace").split("\t") for line in done.stdout.split(b"\n")]
    cells = np.array([line[: count + 3] for line in lines if line[0] in STATUSES and len(line) >= count + 3])
    found = Verdict(
        cells[:, 1:-2].astype(float),
        np.array([STATUSES.index(status) for status in cells[:, 0]]),
        np.array([[mark == "x" for mark in marks] for marks in cells[:, -1]]),
        cells[:, -2].astype(float),
    )
    return reference.agreement("C", found)
