"""Writes graphs as Python."""

import builtins
import dataclasses
import keyword
import operator
import re
from collections.abc import Iterable
from typing import Any

import torch
from torch.fx import Node

from tuner_hooks import attention, gpu
from tuner_hooks.graphs import is_view
from tuner_hooks.guards import literal
from tuner_hooks.spans import Span, values_of

INDENT = "    "
_RESERVED = {"aten", "torch", "context", "self", "run", *keyword.kwlist, *dir(builtins)}


@dataclasses.dataclass
class _Line:
    text: str
    sets: list[Node]
    reads: list[Node]


def indented(lines: Iterable[str], depth: int = 1) -> list[str]:
    return [INDENT * depth + each if each else "" for each in lines]


def in_layout_of(value: str, example: torch.Tensor) -> str:
    """This copies only if it must, and asks for no strides, which torch.compile would forbid."""
    if example.is_contiguous():
        return f"{value}.contiguous()"
    order = sorted(range(example.dim()), key=lambda dim: -example.stride(dim))
    back = [order.index(dim) for dim in range(example.dim())]
    return f"{value}.permute({order}).contiguous().permute({back})"


class Body:
    """The statements of one function. Its names depend only on the order of its own nodes."""

    def __init__(self, parameters: dict[Node, str]) -> None:
        self._names: dict[Node, str] = {}
        self._lines: list[_Line] = []
        self.parameters = [self.declare(node, wanted) for node, wanted in parameters.items()]
        self._first = next(iter(parameters))

    def declare(self, node: Node, wanted: str) -> str:
        stem = re.sub(r"\W", "_", wanted, flags=re.ASCII).strip("_") or "value"
        stem = f"value_{stem}" if stem[0].isdigit() else stem
        name, number = stem, 0
        while name in _RESERVED or name in self._names.values():
            number += 1
            name = f"{stem}_{number}"
        self._names[node] = name
        return name

    def name_of(self, node: Node) -> str:
        """Makes the view first, if the node is one that has not been made."""
        if node not in self._names and is_view(node):
            self._add_node(node)
        return self._names[node]

    def add_operator(self, node: Node) -> None:
        for each in dict.fromkeys([node, *values_of(node)]):
            self._add_node(each)

    def add_attention(self, result: Node, arguments: dict[str, Any]) -> None:
        given = ", ".join(f"{key}={self._text_of(each)}" for key, each in arguments.items())
        call = f"torch.nn.functional.scaled_dot_product_attention({given})"
        text = f"{self.declare(result, 'attention')} = {in_layout_of(call, result.meta['val'])}"
        self._lines.append(_Line(text, [result], result.all_input_nodes[0].all_input_nodes))

    def add_call(self, function: str, inputs: list[Node], outputs: list[Node]) -> None:
        arguments = ", ".join(map(self.name_of, inputs))
        names = ", ".join(self.declare(each, stem_of(each)) for each in outputs)
        self._lines.append(_Line(f"{names} = {function}({arguments})", outputs, inputs))

    def statements(self, kept: Iterable[Node] | None = None) -> list[str]:
        """With `kept`, every other value is deleted after its last use, to free its memory."""
        if kept is None:
            return [each.text for each in self._lines]
        last_uses = {node: at for at, line in enumerate(self._lines) for node in line.reads}
        own = {node for line in self._lines for node in line.sets} - set(kept)
        texts = []
        for at, line in enumerate(self._lines):
            texts.append(line.text)
            if dead := [self._names[x] for x in sorted(own) if last_uses.get(x) == at]:
                texts.append(f"del {', '.join(dead)}")
        return texts

    def _add_node(self, node: Node) -> None:
        arguments = [self._text_of(each) for each in node.args]
        arguments += [f"{key}={self._text_of(each)}" for key, each in node.kwargs.items()]
        if node.target is operator.getitem:
            value = f"{arguments[0]}[{arguments[1]}]"
        else:
            prefix = "" if node.target.namespace == "aten" else "torch.ops."
            value = f"{prefix}{node.target}({', '.join(arguments)})"
        name = self.declare(node, stem_of(node))
        self._lines.append(_Line(f"{name} = {value}", [node], node.all_input_nodes))

    def _text_of(self, value: object) -> str:
        if isinstance(value, Node):
            return self.name_of(value)
        if isinstance(value, (list, tuple)):
            return f"[{', '.join(map(self._text_of, value))}]"
        if isinstance(value, torch.device) and value.type == gpu.DEVICE_TYPE:
            return f"{self._names[self._first]}.device"
        return literal(value)


def stem_of(node: Node) -> str:
    if node.target is operator.getitem:
        return f"{stem_of(node.all_input_nodes[0])}_part"
    return node.target.overloadpacket.__name__


def span_function(name: str, span: Span, labels: dict[Node, str], outputs: list[Node]) -> str:
    """`labels` has a name for each placeholder."""
    body = Body({each: labels.get(each) or stem_of(each) for each in span.inputs()})
    for node in (*span.recomputed, *span.nodes):
        if arguments := attention.as_public_call(node):
            body.add_attention(values_of(node)[0], arguments)
        else:
            body.add_operator(node)
    lines = [*body.statements(), f"return {', '.join(map(body.name_of, outputs))}"]
    return "\n".join([f"def {name}({', '.join(body.parameters)}):", *indented(lines)]) + "\n"
