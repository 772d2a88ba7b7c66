"""PyTorch's fused attention operators, which a graph has in place of the public function."""

from typing import Any

import torch
from torch.fx import Node

_OPERATORS = {
    f"aten::_scaled_dot_product_{each}"
    for each in (
        "cudnn_attention",
        "efficient_attention",
        "flash_attention",
        "flash_attention_for_cpu",
    )
}


def as_public_call(node: Node) -> dict[str, Any] | None:
    """Returns the arguments by which `scaled_dot_product_attention` gives the same, if it can.

    A task needs that form, since the fused operators lack the oracle's wider types.
    """
    if not isinstance(node.target, torch._ops.OpOverload) or node.target.name() not in _OPERATORS:
        return None
    names = (each.name for each in node.target._schema.arguments)
    given: dict[str, Any] = dict(zip(names, node.args, strict=False)) | node.kwargs
    # A backward pass takes the other results.
    if given.get("dropout_p") or [each.args[1] for each in node.users] != [0]:
        return None
    query, key = (given[each].meta["val"] for each in ("query", "key"))
    mask = given.get("attn_bias") or given.get("attn_mask")
    # The operators align a causal mask that is not square in different ways.
    if given.get("is_causal") and (mask or query.size(-2) != key.size(-2)):
        return None
    options = {
        "attn_mask": mask,
        "is_causal": given.get("is_causal") or None,
        "scale": given.get("scale"),
        "enable_gqa": query.size(-3) != key.size(-3) or None,
    }
    tensors = {name: given[name] for name in ("query", "key", "value")}
    return tensors | {name: value for name, value in options.items() if value is not None}
