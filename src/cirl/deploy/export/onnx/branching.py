"""From a flat list of ONNX nodes to a graph in which each side of an `If` holds the work that it alone needs."""

from collections import defaultdict
from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from onnx import helper

SHORTCUT = "Shortcut"
"""Stands for an `If`. Its inputs are the condition, and the results of the two sides."""
_Place = tuple[tuple[str, int], ...]  # from the outermost inwards, each `If` and the side of it


def branched(nodes: list[Any], outputs: Iterable[str]) -> tuple[list[Any], set[str]]:
    """The nodes of the outermost graph, and the names of all that is read. What no output needs is left out."""
    places: dict[str, _Place] = dict.fromkeys(outputs, ())
    members = defaultdict[_Place, list[Any]](list)
    for node in reversed(_with_own_casts(nodes)):
        if (place := places.get(node.output[0])) is not None:
            members[place].insert(0, node)
            for side, name in enumerate(node.input):
                wanted = (*place, (node.output[0], side)) if node.op_type == SHORTCUT and side else place
                others = places.get(name, wanted)
                # A side lies in one place only, so two places that have parted never meet again.
                places[name] = tuple(step for step in wanted if step in others)

    def graph_nodes(place: _Place) -> list[Any]:
        return [as_if(node, place) if node.op_type == SHORTCUT else node for node in members[place]]

    def as_if(node: Any, place: _Place) -> Any:
        sides = {}
        for side, role in enumerate(("then_branch", "else_branch"), 1):
            result = f"{node.output[0]}_{role}"
            body = [
                *graph_nodes((*place, (node.output[0], side))),
                helper.make_node("Identity", [node.input[side]], [result]),
            ]
            sides[role] = helper.make_graph(body, result, [], [helper.make_empty_tensor_value_info(result)])
        return helper.make_node("If", node.input[:1], node.output, **sides)

    return graph_nodes(()), set(places)


def _with_own_casts(nodes: list[Any]) -> list[Any]:
    """A cast for each of its readers. onnxruntime merges them again, but warns at one that crosses into an `If`."""
    casts, copied = {node.output[0]: node for node in nodes if node.op_type == "Cast"}, []
    for node in nodes:
        for at, name in enumerate(node.input):
            if name in casts:
                copied.append(deepcopy(casts[name]))
                node.input[at] = copied[-1].output[0] = f"{name}_{len(copied)}"
        copied.append(node)
    return copied
