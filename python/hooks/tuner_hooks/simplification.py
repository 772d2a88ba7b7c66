"""Brings a traced graph into the form that can be cut and written out, or refuses it."""

import operator

import torch
from torch.fx import GraphModule, Node
from torch.fx.experimental.proxy_tensor import make_fx

from tuner_hooks import gpu
from tuner_hooks.graphs import base_of
from tuner_hooks.guards import NoGraphError

aten = torch.ops.aten

MOST_NODES = 600


def _is_mutating(node: Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable


def _is_shaped_by_values(node: Node) -> bool:
    if node.target is aten.index.Tensor:
        indices = node.all_input_nodes[1:]
        return any(each.meta["val"].dtype in (torch.bool, torch.uint8) for each in indices)
    return torch.Tag.dynamic_output_shape in getattr(node.target, "tags", ())


def _leaves_gpu(node: Node) -> bool:
    """Some operators read such a copy's values, which then become constants."""
    return node.target is aten._to_copy.default and node.meta["val"].device.type != gpu.DEVICE_TYPE


def _share_casts(module: GraphModule) -> None:
    """Autocast casts a tensor again for each operator that takes it."""
    returned = set(map(base_of, module.graph.output_node().all_input_nodes))
    first: dict[str, Node] = {}
    for node in module.graph.find_nodes(op="call_function", target=aten._to_copy.default):
        if node not in returned:
            earlier = first.setdefault(repr((node.args, node.kwargs)), node)
            if earlier is not node:
                node.replace_all_uses_with(earlier)


def without_mutation(module: GraphModule, inputs: list[torch.Tensor]) -> GraphModule:
    if len(module.graph.nodes) > MOST_NODES:
        raise NoGraphError(f"its graph has over {MOST_NODES} nodes")
    # Such a shape is a constant in the graph, even if nothing else of that node is used.
    if any(map(_is_shaped_by_values, module.graph.nodes)):
        raise NoGraphError("a shape in it depends on a tensor's values")
    if any(map(_leaves_gpu, module.graph.nodes)):
        raise NoGraphError("it copies a tensor to the host")
    if any(map(_is_mutating, module.graph.nodes)):
        with torch.no_grad():
            return make_fx(torch.func.functionalize(module))(*inputs)
    return module


def simplify(module: GraphModule) -> None:
    for node in module.graph.nodes:
        if node.target in (aten.detach.default, aten.alias.default):
            node.replace_all_uses_with(node.args[0])
    _share_casts(module)
    module.graph.eliminate_dead_code()
    module.recompile()
    for node in module.graph.nodes:
        if node.op == "get_attr":
            raise NoGraphError("it makes a tensor from Python's values, or reads a hidden one")
        is_operator = isinstance(node.target, torch._ops.OpOverload)
        if node.op == "call_function" and not is_operator and node.target is not operator.getitem:
            raise NoGraphError(f"its graph calls {node.target}")
        if _is_mutating(node):
            raise NoGraphError("it changes an argument")
