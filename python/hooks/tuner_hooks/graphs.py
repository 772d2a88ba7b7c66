"""One call, and its backward pass, as a graph of ATen operators."""

import dataclasses
import operator
from collections.abc import Iterable
from typing import Any

import torch
from torch.fx import GraphModule, Node

from tuner_hooks.calls import Call
from tuner_hooks.guards import Guards

aten = torch.ops.aten


@dataclasses.dataclass
class Graph:
    """Its placeholders are the guards' tensors, then a gradient for each of `differentiable`."""

    call: Call
    guards: Guards
    module: GraphModule
    inputs: list[torch.Tensor]
    result_text: str
    """The function's result, with {} for each of its tensors."""
    outputs: list[Node]
    """The result's tensors, and then the new values of `updated`."""
    updated: list[str]
    """The guards' variables that hold the buffers which the function updates."""
    state: set[Node]
    """The placeholders that are neither arguments nor parameters."""
    differentiable: list[int]
    """Places among `outputs`."""
    gradients: list[Node | None]
    """One for each of the guards' tensors, if any output is differentiable."""

    def compute_values(self) -> dict[Node, Any]:
        interpreter = torch.fx.Interpreter(self.module, garbage_collect_values=False)
        torch.manual_seed(0)
        with torch.no_grad():
            interpreter.run(*self.inputs)
        return interpreter.env


def is_view(node: Node) -> bool:
    if node.target is operator.getitem:
        return is_view(node.all_input_nodes[0])
    return node.target is aten._unsafe_view.default or getattr(node.target, "is_view", False)


def base_of(node: Node) -> Node:
    return base_of(node.all_input_nodes[0]) if is_view(node) else node


def ancestors(nodes: Iterable[Node]) -> set[Node]:
    found: set[Node] = set()
    unvisited = list(nodes)
    while unvisited:
        if (node := unvisited.pop()) not in found:
            found.add(node)
            unvisited += node.all_input_nodes
    return found
