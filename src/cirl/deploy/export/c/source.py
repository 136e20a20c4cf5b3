"""A model's C source, filled in from the templates, and checked with the compiler on this machine."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from cirl.deploy.export.c.writing import c_number, c_program, c_string, c_values
from cirl.deploy.export.checking import Agreement
from cirl.deploy.export.graph import Node
from cirl.deploy.export.traced import TracedModel
from cirl.errors import CirlError

# Upper bounds for a Cortex-M4 at -Os or -O2, which the tests hold against arm-none-eabi-gcc.
_LIBM_BYTES, _BYTES_A_LINE, _STACK_BYTES = 10_240, 20, 1024

TEMPLATES = Environment(
    loader=PackageLoader(__package__), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
)
TEMPLATES.filters |= {"number": c_number, "string_literal": c_string, "values": c_values}
TEMPLATES.filters["used_in"] = lambda names, code: [name for name in names if f"{name}[" in code]
TEMPLATES.globals["parameters"] = lambda names: ", ".join(f"const float *{name}" for name in names)


@dataclass(frozen=True)
class Field:
    """A member of `cirl_result`, which holds one output of the model."""

    output: str
    name: str
    c_type: str
    size: int
    is_array: bool

    @classmethod
    def of(cls, output: str, node: Node) -> "Field":
        c_type = (
            "cirl_status" if output == "status" else {"f": "float", "i": "int", "b": "unsigned char"}[node.dtype.kind]
        )
        return cls(output, "faulty" if output == "faults" else output, c_type, node.size, len(node.shape) > 1)

    @property
    def element(self) -> str:
        return f"{self.name}[i]" if self.is_array else self.name


class CSource:
    def __init__(self, traced: TracedModel) -> None:
        self._traced = traced
        self._program = c_program(traced.outputs)
        self._fields = [Field.of(*each) for each in traced.outputs.items()]
        self._inputs = {name: int(np.prod(shape)) for name, shape in traced.inputs.items()}
        self.description = traced.description | {"classes": list(map(str, traced.description["classes"]))}

    def render(self, template: str, **more: Any) -> str:
        return TEMPLATES.get_template(template).render(
            self.description | more,
            program=self._program,
            fields=self._fields,
            inputs=self._inputs,
            predict="cirl_predict_with" if len(self._inputs) > 1 else "cirl_predict",
            vectors=self._traced.reference.few(),
            flash=self.flash,
            ram=self.ram,
        )

    @cached_property
    def texts(self) -> dict[str, str]:
        """The files that every C export holds."""
        return {name: self.render(name) for name in ("cirl_model.h", "cirl_model.c", "cirl_self_test.c")}

    @property
    def flash(self) -> int:
        """Bytes for the model, its names and libm."""
        tables = sum(table.nbytes + 3 for table in self._program.tables.values())
        names = [*self.description["channels"], *self.description["classes"]]
        code = _LIBM_BYTES + _BYTES_A_LINE * sum(step.count("\n") + 1 for step in self._program.steps)
        return tables + sum(len(name.encode(errors="replace")) + 8 for name in names) + code

    @property
    def ram(self) -> int:
        """Bytes for the working memory, the inputs, the result and the stack."""
        values = self._program.slots + sum(self._inputs.values()) + sum(field.size for field in self._fields) + 1
        return 4 * values + _STACK_BYTES

    @cached_property
    def agreement(self) -> Agreement | None:
        """How the compiled C answers for the reference recordings, or None where there is no compiler."""
        compiler = next(filter(None, map(shutil.which, ("cc", "gcc", "clang"))), None)
        if not compiler:
            return None
        reference, texts = self._traced.reference, self.texts | {"check.c": self.render("check.c")}
        with TemporaryDirectory() as folder:
            for name, text in texts.items():
                Path(folder, name).write_text(text)
            np.hstack([each.reshape(len(each), -1) for each in reference.inputs.values()]).astype("f4").tofile(
                Path(folder, "recordings")
            )
            build = [compiler, "-std=c99", *(name for name in texts if name.endswith(".c")), "-lm", "-o", "nose"]
            for command in (build, [os.fspath(Path(folder, "nose"))]):
                done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
                if done.returncode:
                    said = done.stderr.decode(errors="replace").strip()[:600]
                    raise CirlError(f"The C failed its check with {compiler}, so nothing was written. {said}")
        failures, *numbers = map(float, done.stdout.split())
        ends = np.cumsum([field.size for field in self._fields])
        columns = np.split(np.reshape(numbers, (-1, ends[-1])), ends[:-1], axis=1)
        agreement = reference.agreement("C", dict(zip(self._traced.outputs, columns, strict=True)))
        if failures:
            raise CirlError(f"The C failed its self-test with {compiler}, so nothing was written.")
        return agreement
