"""Turns a module's updates of its buffers, such as a batch norm's statistics, into results."""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from tuner_hooks.guards import NoGraphError

aten = torch.ops.aten

# A new value is copied whole, so a large buffer, such as a cache, would cost more than is gained.
MOST_ELEMENTS = 1 << 16
_BATCH_NORM = aten._native_batch_norm_legit_functional.default
# In training, these update the statistics though their schemas do not say so.
_SILENT_UPDATERS = (aten.native_batch_norm.default, aten.cudnn_batch_norm.default)


class FunctionalBatchNorm(TorchFunctionMode):
    """Makes a batch norm's update of its statistics visible to a tracer."""

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        arguments: tuple[Any, ...] = (),
        options: dict[str, Any] | None = None,
    ) -> Any:  # noqa: ANN401
        options = options or {}
        # That function passes its last five arguments on by keyword.
        is_training = function is torch.nn.functional.batch_norm and options["training"]
        if not is_training or arguments[1] is None:
            return function(*arguments, **options)
        x, mean, variance = arguments
        weight, bias, momentum, eps = (options[x] for x in ("weight", "bias", "momentum", "eps"))
        # Autograd saves the statistics, and would object to their change.
        result, _, _, new_mean, new_variance = _BATCH_NORM(
            x, weight, bias, mean.clone(), variance.clone(), True, momentum, eps
        )
        mean.copy_(new_mean.detach())
        variance.copy_(new_variance.detach())
        return result


def require_small_buffers(changed: list[torch.Tensor], arguments: dict[str, Any]) -> None:
    modules = [each for each in tree_leaves(arguments) if isinstance(each, torch.nn.Module)]
    buffers = {id(each) for module in modules for each in module.buffers()}
    for each in changed:
        if id(each) not in buffers or each.requires_grad or each.numel() > MOST_ELEMENTS:
            raise NoGraphError("it changes an argument")


def _tidy_batch_norms(graph: Graph) -> None:
    """Takes the clones out again. In training, the backward pass reads no running statistics."""
    for node in graph.nodes:
        if node.target is _BATCH_NORM:
            for place in (3, 4):
                if node.args[place].target is aten.clone.default:
                    node.update_arg(place, node.args[place].args[0])
        elif node.target is aten.native_batch_norm_backward.default and node.args[7]:
            node.args = (*node.args[:3], None, None, *node.args[5:])
        elif node.target in _SILENT_UPDATERS and node.args[3] is not None and node.args[5]:
            raise NoGraphError("it changes an argument")


def return_updates(module: GraphModule) -> list[int]:
    """Appends the new values to a functional graph's results, and returns their inputs' places."""
    graph = module.graph
    _tidy_batch_norms(graph)
    inputs = graph.find_nodes(op="placeholder")
    updates: dict[int, Node] = {}
    for node in graph.find_nodes(op="call_function", target=aten.copy_.default):
        target, value = node.args
        if target in inputs and not node.users:
            updates[inputs.index(target)] = _without_copy(value)
            graph.erase_node(node)
    graph.output_node().args = ([*graph.output_node().args[0], *updates.values()],)
    return list(updates)


def _without_copy(value: Node) -> Node:
    """Only a batch norm's statistics are sure to be no result of the function too."""
    if value.target is not aten.copy.default:
        return value
    source = value.all_input_nodes[-1]
    while source.target in (aten.detach.default, aten.alias.default):
        source = source.all_input_nodes[0]
    is_part = source.target is operator.getitem and source.args[0].target is _BATCH_NORM
    return source if is_part and source.args[1] in (3, 4) else value
