"""Cuts a graph into the spans that one kernel could compute, and estimates what that would save."""

import dataclasses
import math
import operator
from collections.abc import Iterable
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.flop_counter import flop_registry

from tuner_hooks import attention, gpu
from tuner_hooks.graphs import Graph, ancestors, base_of, is_view

aten = torch.ops.aten

LONGEST_SPAN = 32
# Below this, a GEMM is bound by memory on any recent GPU, and so can gain from fusion.
LEAST_FLOPS_PER_BYTE = 20
# What a tuned kernel may gain on a vendor's GEMM or convolution that is bound by compute.
LIBRARY_GAIN_SHARE = 0.05
# Where the vendor's kernel is far from its limits, a tuned one may reach this share of them.
REACHABLE_SHARE_OF_LIMIT = 0.5
# What it may gain on the kernels that torch.compile generates, which fuse much already.
COMPILER_GAIN_SHARE = 0.25
LAUNCH_MICROSECONDS = 1.5


@dataclasses.dataclass(eq=False)
class Span:
    """Operators that can run together. Views cost nothing, so each user makes its own."""

    nodes: list[Node]
    is_backward: bool
    is_tunable: bool = True
    is_compute_bound: bool = False
    recomputed: list[Node] = dataclasses.field(default_factory=list)
    """Nodes of the forward pass that it computes again, so that their values need no saving."""
    task: str | None = None

    def values(self) -> list[Node]:
        """An operator with several results has one `getitem` node for each."""
        return [value for node in self.nodes for value in values_of(node)]

    def inputs(self) -> list[Node]:
        """They are in the order of their first use, so that equal spans make equal calls."""
        own = {*self.values(), *self.recomputed}
        read = (
            base_of(x) for node in [*self.recomputed, *self.nodes] for x in node.all_input_nodes
        )
        return list(dict.fromkeys(each for each in read if each not in own))

    def calls_library(self) -> bool:
        return any(map(_is_library_call, self.nodes))


@dataclasses.dataclass
class Estimate:
    eager_microseconds: float
    least_microseconds: float
    saving_microseconds: float


def values_of(node: Node) -> list[Node]:
    items = [each for each in node.users if each.target is operator.getitem]
    return items or [node]


def _is_library_call(node: Node) -> bool:
    return node.target.overloadpacket in flop_registry


def bytes_of(values: object) -> int:
    return sum(x.numel() * x.itemsize for x in tree_leaves(values) if isinstance(x, torch.Tensor))


def _count_flops(node: Node, values: dict[Node, Any]) -> float:
    """Returns infinity if that is unknown."""
    arguments, options = map_arg((node.args, node.kwargs), values.__getitem__)
    # PyTorch 2.11 counts the gradient of a grouped convolution's weight as if it had one group.
    if node.target is aten.convolution_backward.default:
        gradient, image, weight, *_, is_transposed, _, _, wanted = arguments
        outputs = (image if is_transposed else gradient).numel()
        return 2 * outputs * weight[0].numel() * sum(wanted[:2])
    count = flop_registry[node.target.overloadpacket]
    try:
        return count(*arguments, **options, out_val=values[node])
    except AssertionError:  # It cannot count attention with grouped heads.
        if attention.as_public_call(node) is None:
            return math.inf
        return 4 * arguments[0].numel() * arguments[1].size(-2)


def _is_compute_bound(node: Node, values: dict[Node, Any]) -> bool:
    moved = bytes_of(map_arg((node.args, node), values.__getitem__))
    return _is_library_call(node) and _count_flops(node, values) > LEAST_FLOPS_PER_BYTE * moved


def _finds_equal_reals(node: Node, values: dict[Node, Any]) -> bool:
    """The backward pass of `amax` does so, and the judge's new values would never be equal."""
    return node.target is aten.eq.Tensor and values[node.args[0]].is_floating_point()


def _runs_on_meta(node: Node, values: dict[Node, Any]) -> bool:
    """A task is first described on that device."""
    given = map_arg((node.args, node.kwargs), lambda each: values[each].to("meta"))
    arguments, options = tree_map_only(torch.device, lambda _: torch.device("meta"), given)
    try:
        node.target(*arguments, **options)
    except (RuntimeError, AssertionError):
        return False
    return True


def _is_tunable(node: Node, values: dict[Node, Any]) -> bool:
    """A task's file can call only ATen, and the judge needs results that follow from the inputs."""
    used = [values[each] for each in (*node.all_input_nodes, *values_of(node))]
    may_be_random = torch.Tag.nondeterministic_seeded in node.target.tags
    return (
        node.target.namespace == "aten"
        and (not may_be_random or attention.as_public_call(node) is not None)
        and "empty" not in node.target.name()
        and not _finds_equal_reals(node, values)
        and all(isinstance(x, torch.Tensor) and x.device.type == gpu.DEVICE_TYPE for x in used)
        and _runs_on_meta(node, values)
    )


def _joins(span: Span) -> bool:
    return span.is_tunable and not span.is_compute_bound


def _take_ready(waiting: list[Span], joining: bool) -> list[Span]:
    """Removes those of one kind that need nothing else in `waiting`, which is in program order."""
    ready: list[Span] = []
    missing: set[Node] = set()
    has_passed_untunable = False
    for span in waiting:
        # Random operators must draw their numbers in the program's order.
        is_held = has_passed_untunable and not span.is_tunable
        if _joins(span) == joining and not is_held and missing.isdisjoint(span.inputs()):
            ready.append(span)
        else:
            missing.update(span.values())
            has_passed_untunable |= not span.is_tunable
    waiting[:] = [each for each in waiting if each not in ready]
    return ready


def _cut_pass(nodes: list[Node], is_backward: bool, values: dict[Node, Any]) -> list[Span]:
    """An operator runs as early as it can, so that a bias's gradient joins the one that it sums."""
    waiting = [
        Span([x], is_backward, _is_tunable(x, values), _is_compute_bound(x, values)) for x in nodes
    ]
    spans = []
    while waiting:
        joined = [each.nodes[0] for each in _take_ready(waiting, joining=True)]
        starts = range(0, len(joined), LONGEST_SPAN)
        spans += [Span(joined[at : at + LONGEST_SPAN], is_backward) for at in starts]
        spans += _take_ready(waiting, joining=False)
    return spans


def cut(graph: Graph, values: dict[Node, Any]) -> list[Span]:
    """Returns the forward pass's spans, and then the backward pass's."""
    forward = ancestors(graph.outputs)
    operators = [x for x in graph.module.graph.nodes if isinstance(x.target, torch._ops.OpOverload)]
    computing = [each for each in operators if not is_view(each)]
    return [
        *_cut_pass([each for each in computing if each in forward], False, values),
        *_cut_pass([each for each in computing if each not in forward], True, values),
    ]


def find_outputs(span: Span, graph: Graph, spans: list[Span]) -> list[Node]:
    needed = {value for other in spans for value in other.inputs()}
    needed |= {base_of(each) for each in (*graph.outputs, *graph.gradients) if each is not None}
    return [each for each in span.values() if each in needed]


def _microseconds_of(nodes: Iterable[Node], values: dict[Node, Any]) -> float:
    calls = [(x.target, map_arg((x.args, x.kwargs), values.__getitem__)) for x in nodes]

    def run() -> None:
        for target, (arguments, options) in calls:
            target(*arguments, **options)

    with torch.no_grad():
        return gpu.microseconds_of(run) if calls else 0


def _compute_microseconds(node: Node, values: dict[Node, Any]) -> float:
    dtype = values[node.all_input_nodes[0]].dtype
    # There is no plain GEMM of integers or fp8 to measure.
    if not dtype.is_floating_point or dtype.itemsize == 1:
        return math.inf
    return _count_flops(node, values) / gpu.flops_per_microsecond(dtype)


def estimate(
    span: Span, outputs: list[Node], values: dict[Node, Any], is_compiled: bool
) -> Estimate:
    eager = _microseconds_of(span.nodes, values)
    moved = bytes_of([values[each] for each in (*span.inputs(), *outputs)])
    least = min(eager, LAUNCH_MICROSECONDS + moved / gpu.bytes_per_microsecond())
    if span.is_compute_bound:
        limit = max(least, _compute_microseconds(span.nodes[0], values))
        least = min((1 - LIBRARY_GAIN_SHARE) * eager, limit / REACHABLE_SHARE_OF_LIMIT)
        return Estimate(eager, least, eager - least)
    if not is_compiled:
        return Estimate(eager, least, eager - least)
    in_library = _microseconds_of(filter(_is_library_call, span.nodes), values)
    compiled = max(in_library, least) + COMPILER_GAIN_SHARE * least
    return Estimate(eager, least, min(compiled, eager) - least)
