"""A model's C source, filled in from the templates, and checked with the compiler on this machine."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from cirl.deploy.export.c.writing import Program, c_number, c_program, c_string, c_values
from cirl.deploy.export.checking import FLOAT32_ADVICE, Agreement
from cirl.deploy.export.graph import Node
from cirl.deploy.export.traced import Export, TracedModel
from cirl.deploy.export.tracing import trace
from cirl.deploy.onsets import OnsetDetector
from cirl.errors import CirlError
from cirl.model.inference.pipeline import InferencePipeline
from cirl.recordings.segmentation.grid import SHORT_GAP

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
        self._traced, self.model = traced, traced.model
        self._program = c_program(traced.outputs)
        self._fields = [Field.of(*each) for each in traced.outputs.items()]
        self._inputs = {name: int(np.prod(shape)) for name, shape in traced.inputs.items()}
        self._window = int(self.model.reading_.get("window") or 0)
        self._onsets = (
            _onset_program(self.model.pipeline_) if self.model.pipeline_.baseline and not self._window else None
        )
        self._vectors = traced.reference.few()
        self.description: dict[str, Any] = traced.description | {
            "classes": list(map(str, traced.description["classes"]))
        }

    def render(self, template: str, **more: Any) -> str:
        steps, suffix = self.description["steps"], "_with" * (len(self._inputs) > 1)
        return TEMPLATES.get_template(template).render(
            self.description | more,
            program=self._program,
            onsets=self._onsets,
            fields=self._fields,
            inputs=self._inputs,
            predict=f"cirl_predict{suffix}",
            push=f"cirl_push{suffix}",
            window=max(self._window, steps),
            short_gap=min(SHORT_GAP, steps // 4),
            vectors=self._vectors,
            self_test_kb=ceil(self._self_test_bytes / 1024),
            flash=self.flash,
            ram=self.ram,
        )

    @cached_property
    def texts(self) -> dict[str, str]:
        """The files that every C export holds."""
        names = ("cirl_model.h", "cirl_model.c", "cirl_stream.c", "cirl_self_test.c")
        return {name: self.render(name) for name in names}

    def export(self, files: dict[Path, str | bytes]) -> Export:
        return Export(files, self.agreement, self.flash, self.ram)

    @property
    def flash(self) -> int:
        """Bytes for the model, the stream, the names and libm."""
        tables = sum(table.nbytes + 3 for program in self._programs for table in program.tables.values())
        names = [*self.description["channels"], *self.description["classes"]]
        return tables + sum(len(name.encode(errors="replace")) + 8 for name in names) + self._code_bytes

    @property
    def flash_on_any_board(self) -> int:
        """With the self-test, and with room for a processor that has no floating point."""
        return self.flash + self._code_bytes + self._self_test_bytes

    @property
    def ram(self) -> int:
        """Bytes for the working memory, a stream or a recording, the result and the stack."""
        stream = sum(self._inputs.values()) + len(self.description["channels"]) + 3
        result = sum(field.size for field in self._fields) + 1
        return 4 * (sum(program.slots for program in self._programs) + stream + result) + _STACK_BYTES

    @property
    def _programs(self) -> list[Program]:
        return [self._program, self._onsets] if self._onsets else [self._program]

    @property
    def _code_bytes(self) -> int:
        lines = sum(step.count("\n") + 1 for program in self._programs for step in program.steps)
        return _LIBM_BYTES + _BYTES_A_LINE * lines

    @property
    def _self_test_bytes(self) -> int:
        values = sum(self._inputs.values()) + 2 * sum(field.size for field in self._fields)
        return 4 * values * len(self._vectors.scale) + 512

    @cached_property
    def agreement(self) -> Agreement | None:
        """How the compiled C answers for the reference recordings, or None where there is no compiler."""
        reference = self._traced.reference
        return reference.agreement("C", self.answers(reference.inputs)) if _compiler() else None

    def answers(self, inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Compile the C, run its self-test, and give each of its outputs (recordings, values) for these inputs."""
        compiler, texts = _compiler() or "cc", self.texts | {"check.c": self.render("check.c")}
        with TemporaryDirectory() as folder:
            for name, text in texts.items():
                Path(folder, name).write_text(text)
            recordings = np.hstack([each.reshape(len(each), -1) for each in inputs.values()], dtype=np.float32)
            recordings.tofile(Path(folder, "recordings"))
            build = [compiler, "-std=c99", *(name for name in texts if name.endswith(".c")), "-lm", "-o", "nose"]
            for command in (build, [os.fspath(Path(folder, "nose"))]):
                done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
                if done.returncode:
                    said = done.stderr.decode(errors="replace").strip()[:600]
                    raise CirlError(f"The C failed its check with {compiler}, so nothing was written. {said}")
        failures, *numbers = map(float, done.stdout.split())
        if failures:
            raise CirlError(f"The C failed its self-test with {compiler}, so nothing was written. {FLOAT32_ADVICE}")
        ends = np.cumsum([field.size for field in self._fields])
        return dict(
            zip(self._traced.outputs, np.split(np.reshape(numbers, (-1, ends[-1])), ends[:-1], axis=1), strict=True)
        )


def _compiler() -> str | None:
    return next(filter(None, map(shutil.which, ("cc", "gcc", "clang"))), None)


def _onset_program(pipeline: InferencePipeline) -> Program:
    detector = OnsetDetector(pipeline)
    shapes = {"window": (1, pipeline.channels, pipeline.steps), "memory": detector.no_memory.shape, "fresh": (1, 1)}
    finding = trace(detector, shapes)
    return c_program({"skip": finding.skip, "memory": finding.memory})
