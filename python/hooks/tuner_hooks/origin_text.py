"""Describes where a launch comes from, and hands that to the injected library."""

import ctypes
import json
import re
from collections.abc import Sequence

import torch
from torch.utils._pytree import tree_leaves

from tuner_hooks.modes import injected_library

MOST_SHAPES = 3


def set_origin(
    origin: dict[str, str] | None, kernel: str | None = None, inputs: Sequence[int] = ()
) -> None:
    text = json.dumps(origin) if origin else ""
    addresses = (ctypes.c_uint64 * len(inputs))(*inputs)
    injected_library().tuner_set_origin(
        text.encode(), kernel and kernel.encode(), addresses, ctypes.c_size_t(len(inputs))
    )


def describe_shapes(values: object) -> str:
    tensors = [each for each in tree_leaves(values) if isinstance(each, torch.Tensor)]
    return ", ".join(
        f"{str(each.dtype).removeprefix('torch.')}{list(each.shape)}"
        for each in tensors[:MOST_SHAPES]
        if not each.is_nested
    )


def describe_module(path: str, class_name: str) -> str:
    """All layers of a stack get one name."""
    path = re.sub(r"(?<![^.])\d+(?![^.])", "*", path)
    return f"{path} ({class_name})" if path else class_name
