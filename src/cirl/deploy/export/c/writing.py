"""A graph to C: one function with one loop for each stored array. Every index is a position in a flat array."""

import re
from dataclasses import dataclass
from math import prod
from textwrap import indent

import numpy as np

from cirl.deploy.export.c.memory import MemoryPlan, plan_memory
from cirl.deploy.export.graph import ELEMENTWISE, FLOAT, INT, Node, as_range

_TOTALS = {"sum": "add", "least": "min", "greatest": "max"}
_NEUTRAL = {"sum": ("0.0f", "0"), "least": ("INFINITY", "INT_MAX"), "greatest": ("-INFINITY", "INT_MIN")}
_SHORT_SUM = 16  # terms; a longer sum would lose digits that the model needs, and is compensated
_OF_INTEGERS = {"max": "{0} > {1} ? {0} : {1}", "min": "{0} < {1} ? {0} : {1}"}


@dataclass(frozen=True)
class Program:
    tables: dict[str, np.ndarray]
    """Constants, by their names in C."""
    steps: list[str]
    """The bodies of functions of the inputs, to call in turn."""
    outputs: dict[str, str]
    """Each output's value number `i`, as C."""
    slots: int
    """The length of `work`."""


def c_program(outputs: dict[str, Node]) -> Program:
    layout = plan_memory(list(outputs.values()))
    writer = _Writer(layout)
    steps = [writer.step(node) for node in layout.offsets]
    places = {name: writer.slot(node, "i") for name, node in outputs.items()}
    return Program(dict(writer.tables.values()), steps, places, layout.slots)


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
        self._values: dict[tuple[Node, str], str] = {}

    def slot(self, node: Node, index: str) -> str:
        return f"work[{self._offsets[node]} + {index}].{'f' if node.dtype == FLOAT else 'i'}"

    def step(self, node: Node) -> str:
        if node.op == "concat":
            inner, filled, loops = prod(node.shape[node.detail + 1 :]), 0, []
            for part in node.inputs:
                run = part.shape[node.detail] * inner
                place = _index("i", (part.size // run, run), (node.shape[node.detail] * inner, 1), filled)
                loops.append(self._loop("i", part.size, f"{self.slot(node, place)} = {self._read(part, 'i')};"))
                filled += run
            return "\n".join(loops)
        if node.op == "matmul":
            left, right = node.inputs
            (rows, count), columns = left.shape, right.shape[1]
            first = self._read(left, _index("i", (rows, columns), (count, 0)) + " + k")
            second = self._read(right, _index("i", (rows, columns), (0, 1)) + f" + k * {columns}")
            return self._sum(
                node, count, f"{first} * {second}", self._band(left, right, _index("i", (rows, columns), (0, 1)))
            )
        if node.op in (*_TOTALS, "sort", "argmax", "cumsum"):
            return self._along_axis(node)
        return self._loop("i", node.size, f"{self.slot(node, 'i')} = {self._compute(node, 'i')};")

    def _along_axis(self, node: Node) -> str:
        x = node.inputs[0]
        count, inner = x.shape[node.detail], prod(x.shape[node.detail + 1 :])
        start = _index("i", (x.size // count // inner, inner), (count * inner, 1))
        if node.op == "sort":
            copy = self._loop("i", x.size, f"{self.slot(node, 'i')} = {self._read(x, 'i')};")
            call = f"sort(&work[{self._offsets[node]} + {start}], {count}, {inner});"
            return f"{copy}\n{self._loop('i', x.size // count, call)}"
        place = f"{start} + k" + (f" * {inner}" if inner > 1 else "")
        value, kind = self._read(x, place), _c_type(x)
        if node.op == "cumsum":
            running = self._loop("k", count, f"{self.slot(node, place)} = total += {value};")
            return self._loop("i", x.size // count, f"{kind} total = 0;\n{running}")
        if node.op == "argmax":
            search = self._loop("k", count, f"if (k == 0 || {value} > best) {{ best = {value}; place = k; }}")
            body = f"{kind} best = 0;\nint place = 0;\n{search}\n{self.slot(node, 'i')} = place;"
            return self._loop("i", node.size, body)
        if node.op == "sum" and node.dtype == FLOAT:
            return self._sum(node, count, value)
        update = _formula(_TOTALS[node.op], node).format("total", value)
        return self._total(node, count, _NEUTRAL[node.op][node.dtype != FLOAT], f"total = {update};")

    def _sum(self, node: Node, count: int, term: str, band: tuple[str, str] | None = None) -> str:
        if count <= _SHORT_SUM:
            return self._total(node, count, "0.0f", f"total += {term};")
        start, stop = band or (0, count)
        terms = self._loop("k", stop, f"accumulate(&total, &lost, {term});", start)
        result = f"{self.slot(node, 'i')} = isfinite(lost) ? total + lost : total;"
        return self._loop("i", node.size, f"float total = 0.0f, lost = 0.0f;\n{terms}\n{result}")

    def _band(self, left: Node, matrix: Node, column: str) -> tuple[str, str] | None:
        """The rows between which a constant's column is not 0. A matrix of means over spans is mostly zeros."""
        if matrix.op != "constant" or left.missing or matrix.shape[0] <= _SHORT_SUM or matrix.detail.all():
            return None
        used = matrix.detail != 0
        ends = {"start": used.argmax(axis=0), "stop": len(used) - used[::-1].argmax(axis=0)}
        start, stop = (f"{self._table((matrix, name), _compact(at))}[{column}]" for name, at in ends.items())
        return start, stop

    def _total(self, node: Node, count: int, neutral: str, update: str) -> str:
        inner = self._loop("k", count, update)
        return self._loop(
            "i", node.size, f"{_c_type(node)} total = {neutral};\n{inner}\n{self.slot(node, 'i')} = total;"
        )

    def _loop(self, index: str, stop: int | str, last: str, start: int | str = 0) -> str:
        """`last`, after the values that it needs."""
        body = last
        for expression, (kind, name) in reversed(self._locals.items()):
            if re.search(rf"\b{name}\b", body):
                body = f"const {kind} {name} = {expression};\n{body}"
        self._locals, self._values = {}, {}
        return f"for (int {index} = {start}; {index} < {stop}; {index}++) {{\n{indent(body, '    ')}\n}}"

    def _read(self, node: Node, index: str) -> str:
        if node in self._offsets:
            return self.slot(node, index)
        if (node, index) not in self._values:
            self._values[node, index] = self._compute(node, index)
        return self._values[node, index]

    def _compute(self, node: Node, index: str) -> str:
        if node.op == "input":
            return f"{node.detail}[{index}]"
        if node.op == "constant":
            return self._constant(node, index)
        x = node.inputs[0]
        if node.op in ("reshape", "shortcut"):
            return self._read(x, index)
        index = index if index.isalnum() else self._local("int", index)
        if node.op == "transpose":
            return self._read(x, _index(index, node.shape, [_strides(x.shape)[axis] for axis in node.detail]))
        if node.op == "take":
            return self._read(x, self._taken(node, index))
        if node.op == "lookup":
            return self._local(_c_type(node), self._read(x, self._local("int", self._read(node.inputs[1], index))))
        operands = [self._read(each, _index(index, node.shape, _strides(each.shape))) for each in node.inputs]
        if node.op == "expand":
            return operands[0]
        return self._local(_c_type(node), _formula(node.op, node).format(*operands))

    def _constant(self, node: Node, index: str) -> str:
        values = node.detail
        if node.size == 1 or (values == values.flat[0]).all():
            return c_number(values.flat[0]) if node.dtype == FLOAT else str(int(values.flat[0]))
        if node.dtype != FLOAT and (values.ravel() == np.arange(node.size)).all():
            return f"({index})"
        stored = _compact(values)
        return f"{'' if stored.dtype == FLOAT else f'({_c_type(node)})'}{self._table(node, stored)}[{index}]"

    def _taken(self, node: Node, index: str) -> str:
        (axis, positions), strides = node.detail, _strides(node.inputs[0].shape)
        stride = strides[axis]
        if span := as_range(positions):
            strides[axis] *= span.step
            return _index(index, node.shape, strides, span.start * stride)
        strides[axis] = 0
        table = self._table(positions, _compact(np.array(positions)))
        along = _index(index, node.shape, [int(each == axis) for each in range(len(strides))])
        return f"{_index(index, node.shape, strides)} + (int){table}[{along}] * {stride}"

    def _local(self, kind: str, expression: str) -> str:
        return self._locals.setdefault(expression, (kind, f"v{len(self._locals)}"))[1]

    def _table(self, key: object, values: np.ndarray) -> str:
        return self.tables.setdefault(key, (f"table{len(self.tables)}", values))[0]


def _c_type(node: Node) -> str:
    return "float" if node.dtype == FLOAT else "int"


def _formula(op: str, node: Node) -> str:
    return _OF_INTEGERS[op] if node.dtype != FLOAT and op in _OF_INTEGERS else ELEMENTWISE[op].c


def _compact(values: np.ndarray) -> np.ndarray:
    """The values in the narrowest type that holds them exactly."""
    with np.errstate(invalid="ignore"):
        narrowed = (values.astype(kind) for kind in (np.uint8, np.int8, np.uint16, np.int16))
        return next(
            (each for each in narrowed if (each == values).all()),
            values.astype(FLOAT if values.dtype == FLOAT else INT),
        )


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
