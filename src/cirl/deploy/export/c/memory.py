"""Which of a graph's arrays C stores, and where. The others are computed, a value at a time, where they are used."""

from collections import defaultdict
from dataclasses import dataclass

from cirl.deploy.export.graph import ELEMENTWISE, VIEWS, Node, in_order

GIVEN = ("input", "constant")
_SLOW = ("pow", "sqrt", "exp", "log", "tanh", "asinh", "div")
_WORTH_STORING = 10  # a value that takes this many additions is stored if it is read twice
_OFTEN = 4  # reads of each value


@dataclass(frozen=True)
class MemoryPlan:
    offsets: dict[Node, int]
    """The stored arrays, in the order in which they are filled, and their places in the working memory."""
    slots: int
    """The size of that memory, in values of four bytes."""


def plan_memory(outputs: list[Node]) -> MemoryPlan:
    nodes = in_order(outputs)
    stored, readers = _stored(nodes, outputs)
    turn = {node: number for number, node in enumerate(stored)}
    last = {node: len(stored) if node in outputs else max(turn[each] for each in readers[node]) for node in stored}
    # The largest go first, each at the lowest offset that is free from when it is filled until it is last read.
    offsets: dict[Node, int] = {}
    for node in sorted(stored, key=lambda node: -node.size):
        offset = 0
        for other in sorted(offsets, key=offsets.__getitem__):
            together = turn[node] <= last[other] and turn[other] <= last[node]
            if together and offsets[other] < offset + node.size:
                offset = max(offset, offsets[other] + other.size)
        offsets[node] = offset
    return MemoryPlan({node: offsets[node] for node in stored}, max(offsets[node] + node.size for node in stored))


def _stored(nodes: list[Node], outputs: list[Node]) -> tuple[list[Node], dict[Node, set[Node]]]:
    """The arrays to store, and for each node the stored arrays whose loops read it.

    An array that is costly and is read twice is stored too. That makes those computed from it cheap, so the
    earliest is chosen, and then the rest are judged again.
    """
    chosen = {*outputs, *(node for node in nodes if node.op not in (*ELEMENTWISE, *VIEWS, *GIVEN))}
    while True:
        stored, readers, reads = _with_often_read(nodes, chosen)
        cost: dict[Node, int] = defaultdict(int)
        for node in (node for node in nodes if node not in stored and node.op not in GIVEN):
            own = _WORTH_STORING if node.op in _SLOW else _computes(node)
            cost[node] = own + max(cost[each] for each in node.inputs)
            if own and cost[node] >= _WORTH_STORING and (len(readers[node]) > 1 or reads[node] > 1):
                chosen.add(node)
                break
        else:
            return [node for node in nodes if node in stored], readers


def _with_often_read(
    nodes: list[Node], chosen: set[Node]
) -> tuple[set[Node], dict[Node, set[Node]], dict[Node, float]]:
    """Add the arrays that one loop reads many times. Also each node's readers, and the most reads by one of them."""
    stored, readers, reads = set(chosen), defaultdict[Node, set[Node]](set), defaultdict[Node, float](float)
    for node in reversed(nodes):
        if _computes(node) and reads[node] > _OFTEN:
            stored.add(node)
        loops, times = ({node}, 1.0) if node in stored else (readers[node], reads[node])
        visits = node.size * (node.inputs[0].shape[1] if node.op == "matmul" else 1)
        for each in node.inputs:
            readers[each] |= loops
            reads[each] = max(reads[each], times * max(1, visits / each.size) if node.op != "concat" else 1)
    return stored, readers, reads


def _computes(node: Node) -> bool:
    return node.op in ELEMENTWISE or node.op == "lookup"
