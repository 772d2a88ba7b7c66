"""Traces one sampled call into a graph, and checks that the graph can stand for it."""

import contextlib
import inspect
import itertools
import operator
from collections.abc import Iterator
from typing import Any

import torch
from torch.fx import Node
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_leaves

from tuner_hooks import buffer_updates, compiled_path, gpu
from tuner_hooks.calls import MOST_BYTES_IN_CALL, Call, Sample
from tuner_hooks.graphs import Graph, ancestors, base_of
from tuner_hooks.guards import Guards, NoGraphError, attributes_read, literal
from tuner_hooks.samples import restore, span_bytes
from tuner_hooks.simplification import simplify, without_mutation


def _tensors_in(result: object) -> list[torch.Tensor]:
    return [each for each in tree_leaves(result) if isinstance(each, torch.Tensor)]


def _describe_result(result: object) -> str:
    if isinstance(result, torch.Tensor):
        return "{}"
    if type(result) is tuple or type(result) is list:
        items = "".join(f"{_describe_result(each)}, " for each in result)
        return f"({items})" if type(result) is tuple else f"[{items}]"
    if isinstance(result, str):
        raise NoGraphError("it returns text")
    return literal(result)


@contextlib.contextmanager
def _as_in_the_program(call: Call, sample: Sample) -> Iterator[None]:
    for each in sample.modules:
        each.restore()
    dtype = call.modes.autocast
    with (
        torch.set_grad_enabled(call.modes.has_grad),
        torch.autocast(gpu.DEVICE_TYPE, dtype, enabled=dtype is not None, cache_enabled=False),
        compiled_path.entered(call.modes.is_compiled),
    ):
        torch.manual_seed(0)
        yield


def _run(call: Call, sample: Sample, arguments: dict[str, Any]) -> object:
    bound = inspect.BoundArguments(inspect.signature(call.function), arguments)  # type: ignore[arg-type]
    with _as_in_the_program(call, sample):
        return call.function(*bound.args, **bound.kwargs)


def _gradient_for(sample: Sample, place: int, output: torch.Tensor) -> torch.Tensor:
    """It has no gaps or overlaps, so that any gradient can be brought into its layout."""
    if place not in sample.gradients:
        return torch.zeros_like(output)
    return sample.gradients[place].restore().detach().clone()


def _are_equal(first: torch.Tensor, second: torch.Tensor) -> bool:
    return first.shape == second.shape and bool(((first == second) | (first != first)).all())


def _require_same_results(graph: Graph, expected: list[torch.Tensor]) -> None:
    """A kernel that is launched past PyTorch's dispatcher is missing from the graph."""
    values = graph.compute_values()
    for node, tensor in zip(graph.outputs, expected, strict=True):
        if base_of(node).op == "placeholder":
            raise NoGraphError("it returns a view of an argument")
        found, wanted = values[node].double(), tensor.detach().double()
        # Atomic additions come in any order.
        slack = torch.finfo(tensor.dtype).eps ** 0.5 if tensor.is_floating_point() else 0
        error = (found - wanted).nan_to_num(0, 0, 0).norm()
        if error > slack * wanted.nan_to_num(0, 0, 0).norm():
            raise NoGraphError("its graph does not give its result")


def _require_same_weights_reached(
    outputs: list[torch.Tensor], are_used: list[bool], learned: list[torch.Tensor]
) -> None:
    """A graph gives zeros in place of no gradient, and an optimizer would then decay the weight."""

    def reached_from(some: list[torch.Tensor]) -> list[bool]:
        zeros = list(map(torch.zeros_like, some))
        found = torch.autograd.grad(some, learned, zeros, retain_graph=True, allow_unused=True)
        return [each is not None for each in found]

    used = list(itertools.compress(outputs, are_used))
    if 0 < len(used) < len(outputs) and reached_from(used) != reached_from(outputs):
        raise NoGraphError("a result that the loss does not use would give a weight a gradient")


def _make_guards(
    call: Call, sample: Sample, arguments: dict[str, Any], read: set[str] | None = None
) -> Guards:
    with _as_in_the_program(call, sample):
        return Guards(call.function.__name__, arguments, call.codes, read)


def _run_once(
    call: Call, sample: Sample, arguments: dict[str, Any]
) -> tuple[object, Guards, list[torch.Tensor], dict[int, torch.Tensor]]:
    """Also returns the earlier values of the guards' tensors, and by place, the changed ones."""
    guards = _make_guards(call, sample, arguments)
    tensors = list(guards.tensors.values())
    if sum(map(span_bytes, tensors)) > MOST_BYTES_IN_CALL:
        raise NoGraphError("its tensors take over 1 GiB")
    before = [each.detach().clone() for each in tensors]
    with attributes_read() as read:
        result = _run(call, sample, arguments)
    expected = _tensors_in(result)
    if not expected or len(set(map(id, expected))) < len(expected):
        raise NoGraphError("it returns no tensor, or one twice")
    changed = {place: x for place, x in enumerate(tensors) if not _are_equal(before[place], x)}
    buffer_updates.require_small_buffers(list(changed.values()), arguments)
    storages = {each.untyped_storage().data_ptr() for each in tensors}
    if any(each.untyped_storage().data_ptr() in storages for each in expected if each.numel()):
        raise NoGraphError("it returns a view of an argument")
    after = _make_guards(call, sample, arguments)
    has_same_tensors = all(map(operator.is_, after.tensors.values(), tensors))
    if after.conditions != guards.conditions or not has_same_tensors:
        raise NoGraphError("it changes the program's state")
    guards = _make_guards(call, sample, arguments, read)
    return result, guards, before, {place: each.clone() for place, each in changed.items()}


def _require_old_values_unused(graph: Graph, updated: list[Node]) -> None:
    """By the backward pass, such an input holds its new value."""
    backward = ancestors(filter(None, graph.gradients)) - ancestors(graph.outputs)
    read = {base_of(x) for node in backward for x in node.all_input_nodes}
    if not read.isdisjoint(updated):
        raise NoGraphError("its backward pass reads a buffer that it updates")


def trace(call: Call, sample: Sample) -> Graph:
    arguments = restore(sample.arguments)
    result, guards, before, changed = _run_once(call, sample, arguments)
    tensors, expected = list(guards.tensors.values()), _tensors_in(result)
    differentiable = [place for place, each in enumerate(expected) if each.requires_grad]
    incoming = [_gradient_for(sample, place, expected[place]) for place in differentiable]
    learned = [each for each in tensors if each.requires_grad]
    _require_same_weights_reached(
        [expected[x] for x in differentiable],
        [x in sample.gradients for x in differentiable],
        learned,
    )

    # make_fx knows a tensor by its identity, wherever the function takes it from.
    def forward_and_backward(*placeholders: torch.Tensor) -> list[torch.Tensor | None]:
        with buffer_updates.FunctionalBatchNorm():
            outputs = _tensors_in(_run(call, sample, arguments))
        if not differentiable:
            return list(outputs)
        chosen = [outputs[place] for place in differentiable]
        found = iter(torch.autograd.grad(chosen, learned, incoming, allow_unused=True))
        return [*outputs, *(next(found) if each.requires_grad else None for each in tensors)]

    inputs = [each.detach() for each in (*tensors, *incoming)]
    module = without_mutation(make_fx(forward_and_backward)(*tensors, *incoming), inputs)
    updated = buffer_updates.return_updates(module)
    # An update may have written the value that was there.
    buffer_updates.require_small_buffers([tensors[place] for place in updated], arguments)
    if not changed.keys() <= set(updated):
        raise NoGraphError("it changes an argument")
    for place in updated:
        tensors[place].copy_(before[place])
    simplify(module)
    results = list(module.graph.output_node().args[0])
    updates_at = len(results) - len(updated)
    names, placeholders = list(guards.tensors), module.graph.find_nodes(op="placeholder")
    passed = set(map(id, tree_leaves(arguments)))
    graph = Graph(
        call=call,
        guards=guards,
        module=module,
        inputs=inputs,
        result_text=_describe_result(result),
        outputs=[*results[: len(expected)], *results[updates_at:]],
        updated=[names[place] for place in updated],
        state={
            node
            for node, each in zip(placeholders, tensors, strict=False)
            if id(each) not in passed and not isinstance(each, torch.nn.Parameter)
        },
        differentiable=differentiable,
        gradients=results[len(expected) : updates_at],
    )
    _require_old_values_unused(graph, [placeholders[place] for place in updated])
    _require_same_results(graph, [*expected, *(changed.get(x, before[x]) for x in updated)])
    return graph
