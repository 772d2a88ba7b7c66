"""Elementwise work is free in a fused backward kernel, and saving its results is not."""

import torch
from torch.fx import Node

from tuner_hooks.graphs import Graph, base_of
from tuner_hooks.spans import Span, bytes_of

aten = torch.ops.aten


def _is_cheap(node: Node) -> bool:
    tags = getattr(node.target, "tags", ())
    is_elementwise = torch.Tag.pointwise in tags or node.target is aten._to_copy.default
    is_repeatable = torch.Tag.nondeterministic_seeded not in tags
    # The oracle would recompute it without rounding, and so compare it differently.
    is_compared = any(getattr(x.meta.get("val"), "dtype", None) == torch.bool for x in node.users)
    return is_elementwise and is_repeatable and not is_compared


def recompute_in_tasks(graph: Graph, spans: list[Span]) -> None:
    """A task recomputes the values that only it would need in memory, if that moves fewer bytes."""
    tasks = [each for each in spans if each.is_backward and each.task]
    in_memory = {value for each in spans if each not in tasks for value in each.inputs()}
    results = set(map(base_of, graph.outputs))
    in_memory |= results
    # The program may change these before the backward pass, if its own code did not save them.
    changeable = results | graph.state
    only_saved = {x for each in spans if not each.is_backward for x in each.values()} - in_memory

    def bytes_moved(span: Span) -> int:
        return sum(bytes_of(x.meta["val"]) * (1 + (x in only_saved)) for x in span.inputs())

    def recompute_from(span: Span, node: Node) -> None:
        if node in only_saved and node not in span.recomputed and _is_cheap(node):
            span.recomputed = sorted([*span.recomputed, node])
            for each in node.all_input_nodes:
                recompute_from(span, base_of(each))

    for span in tasks:
        for value in span.inputs():
            recomputed, inputs, before = span.recomputed, span.inputs(), bytes_moved(span)
            recompute_from(span, value)
            if bytes_moved(span) > before or changeable & set(span.inputs()) - set(inputs):
                span.recomputed = recomputed
