"""A graph to C: one function with one loop for each stored array. Every index is a position in a flat array."""

import re
from dataclasses import dataclass
from math import prod
from textwrap import indent

import numpy as np

from cirl.deploy.export.c.memory import MemoryPlan, plan_memory
from cirl.deploy.export.graph import ELEMENTWISE, Node, as_range

_TOTALS = {"sum": ("0.0f", "add"), "least": ("INFINITY", "min"), "greatest": ("-INFINITY", "max")}


@dataclass(frozen=True)
class Program:
    tables: dict[str, np.ndarray]
    """Constants, by their names in C."""
    steps: list[str]
    """The bodies of functions of `raw`, to call in turn."""
    offsets: list[int]
    """Where each output then lies in `work`."""
    floats: int
    """The length of `work`."""


def c_program(outputs: list[Node]) -> Program:
    layout = plan_memory(outputs)
    writer = _Writer(layout)
    steps = [writer.step(node) for node in layout.offsets]
    return Program(dict(writer.tables.values()), steps, [layout.offsets[node] for node in outputs], layout.floats)


def c_number(value: float) -> str:
    """The shortest text that gives the same float32."""
    if not np.isfinite(value):
        return "NAN" if np.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
    return f"{np.float32(value)!s}f"


def c_values(values: np.ndarray) -> str:
    """The lines of an array's initialiser."""
    texts = list(map(c_number, values.ravel()) if values.dtype.kind == "f" else map(str, values.ravel()))
    width = 7 if values.dtype.kind == "f" else 18
    return "\n".join(f"    {', '.join(texts[start : start + width])}," for start in range(0, len(texts), width))


def c_string(text: str) -> str:
    """A literal that holds `text` in UTF-8, with nothing in it that could be a trigraph, a comment or its end."""
    plain = b" !#%&'()+,-.:;<=>[]^_{|}~"
    data = text.encode(errors="replace")
    return (
        '"' + "".join(chr(code) if bytes([code]).isalnum() or code in plain else f"\\{code:03o}" for code in data) + '"'
    )


class _Writer:
    def __init__(self, layout: MemoryPlan) -> None:
        self.tables: dict[object, tuple[str, np.ndarray]] = {}
        self._offsets = layout.offsets
        self._locals: dict[str, tuple[str, str]] = {}

    def step(self, node: Node) -> str:
        out = f"work[{self._offsets[node]} + {{}}]".format
        if node.op == "concat":
            inner, filled, loops = prod(node.shape[node.detail + 1 :]), 0, []
            for part in node.inputs:
                run = part.shape[node.detail] * inner
                place = _index("i", (part.size // run, run), (node.shape[node.detail] * inner, 1), filled)
                loops.append(self._loop("i", part.size, f"{out(place)} = {self._read(part, 'i')};"))
                filled += run
            return "\n".join(loops)
        if node.op == "matmul":
            left, right = node.inputs
            (rows, count), columns = left.shape, right.shape[1]
            first = self._read(left, _index("i", (rows, columns), (count, 0)) + " + k")
            second = self._read(right, _index("i", (rows, columns), (0, 1)) + f" + k * {columns}")
            return self._total(node, count, "0.0f", f"total + {first} * {second}")
        if node.op in _TOTALS or node.op == "sort":
            x = node.inputs[0]
            count, inner = x.shape[node.detail], prod(x.shape[node.detail + 1 :])
            start = _index("i", (x.size // count // inner, inner), (count * inner, 1))
            if node.op == "sort":
                copy = self._loop("i", x.size, f"{out('i')} = {self._read(x, 'i')};")
                return f"{copy}\n" + self._loop("i", x.size // count, f"sort(&{out(start)}, {count}, {inner});")
            neutral, op = _TOTALS[node.op]
            value = self._read(x, f"{start} + k" + (f" * {inner}" if inner > 1 else ""))
            return self._total(node, count, neutral, ELEMENTWISE[op].c.format("total", value))
        return self._loop("i", node.size, f"{out('i')} = {self._compute(node, 'i')};")

    def _total(self, node: Node, count: int, neutral: str, update: str) -> str:
        inner = self._loop("k", count, f"total = {update};")
        return self._loop(
            "i", node.size, f"float total = {neutral};\n{inner}\nwork[{self._offsets[node]} + i] = total;"
        )

    def _loop(self, index: str, count: int, last: str) -> str:
        """`last`, after the values that it needs."""
        body = last
        for expression, (kind, name) in reversed(self._locals.items()):
            if re.search(rf"\b{name}\b", body):
                body = f"const {kind} {name} = {expression};\n{body}"
        self._locals = {}
        return f"for (int {index} = 0; {index} < {count}; {index}++) {{\n{indent(body, '    ')}\n}}"

    def _read(self, node: Node, index: str) -> str:
        if node in self._offsets:
            return (
                f"(work[{self._offsets[node]} + {index}] != 0.0f)"
                if node.boolean
                else f"work[{self._offsets[node]} + {index}]"
            )
        return self._compute(node, index)

    def _compute(self, node: Node, index: str) -> str:
        if node.op == "input":
            return f"raw[{index}]"
        if node.op == "constant":
            value = node.detail.astype(np.uint8) if node.boolean else node.detail
            if (value == value.flat[0]).all() or node.size == 1:
                return str(value.flat[0]) if node.boolean else c_number(value.flat[0])
            return f"{self._table(node, value)}[{index}]"
        x = node.inputs[0]
        if node.op == "reshape":
            return self._read(x, index)
        index = index if index.isalnum() else self._local("int", index)
        if node.op == "transpose":
            return self._read(x, _index(index, node.shape, [_strides(x.shape)[axis] for axis in node.detail]))
        if node.op == "take":
            return self._read(x, self._taken(node, index))
        operands = [self._read(each, _index(index, node.shape, _strides(each.shape))) for each in node.inputs]
        if node.op == "expand":
            return operands[0]
        return self._local("int" if node.boolean else "float", ELEMENTWISE[node.op].c.format(*operands))

    def _taken(self, node: Node, index: str) -> str:
        (axis, positions), strides = node.detail, _strides(node.inputs[0].shape)
        stride = strides[axis]
        if span := as_range(positions):
            strides[axis] *= span.step
            return _index(index, node.shape, strides, span.start * stride)
        strides[axis] = 0
        table = self._table(positions, np.array(positions, np.min_scalar_type(max(positions))))
        along = _index(index, node.shape, [int(each == axis) for each in range(len(strides))])
        return f"{_index(index, node.shape, strides)} + (int){table}[{along}] * {stride}"

    def _local(self, kind: str, expression: str) -> str:
        return self._locals.setdefault(expression, (kind, f"v{len(self._locals)}"))[1]

    def _table(self, key: object, values: np.ndarray) -> str:
        return self.tables.setdefault(key, (f"table{len(self.tables)}", values))[0]


def _strides(shape: tuple[int, ...]) -> list[int]:
    """0 along an axis of length 1, so that it broadcasts."""
    return [prod(shape[axis + 1 :]) * (length > 1) for axis, length in enumerate(shape)]


def _index(index: str, shape: tuple[int, ...], strides: tuple[int, ...] | list[int], start: int = 0) -> str:
    """Where element `index` of an array of this shape lies in memory with these strides."""
    axes: list[tuple[int, int]] = []
    for length, stride in zip(shape, strides, strict=True):
        if axes and axes[-1][1] == length * stride:  # two axes that run on as one
            axes[-1] = (axes[-1][0] * length, stride)
        elif length > 1:
            axes.append((length, stride))
    terms = [str(start)] if start else []
    for axis, (length, stride) in enumerate(axes):
        inner = prod(each for each, _ in axes[axis + 1 :])
        if stride:
            terms.append(
                index + f" / {inner}" * (inner > 1) + f" % {length}" * (axis > 0) + f" * {stride}" * (stride > 1)
            )
    return " + ".join(terms) or "0"
