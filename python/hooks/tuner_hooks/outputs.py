"""Records samples of a program's results. harness/optimize/outputs.hpp compares them."""

import collections
import contextlib
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from tuner_hooks import gpu
from tuner_hooks.frames import is_called_by_compiler, users_line
from tuner_hooks.guards import TENSOR_TYPES
from tuner_hooks.patching import is_transformed

MOST_SAMPLED_ELEMENTS = 2048
MOST_OF_ONE_LABEL = 8
MOST_LABELS = 400
MOST_GRADIENTS = 64
HOST_READS = ("item", "tolist", "cpu", "__float__", "__repr__")


def _sample_of(tensor: torch.Tensor) -> list[float]:
    flat = tensor.detach().reshape(-1)
    if flat.numel() > MOST_SAMPLED_ELEMENTS:
        generator = torch.Generator("cpu").manual_seed(0)
        places = torch.randint(
            flat.numel(), (MOST_SAMPLED_ELEMENTS,), generator=generator, device="cpu"
        )
        flat = flat[places.to(flat.device)]
    return flat.double().tolist()


def _leaves_behind(roots: list[torch.Tensor]) -> list[torch.Tensor]:
    seen: dict[Any, None] = {}
    unvisited = [each.grad_fn for each in roots]
    while unvisited:
        node = unvisited.pop()
        if node is not None and node not in seen:
            seen[node] = None
            unvisited += [each for each, _ in node.next_functions]
    return [node.variable for node in seen if hasattr(node, "variable")]


class OutputLog:
    def __init__(self) -> None:
        self._entries: list[dict[str, Any]] = []
        self._counts: collections.Counter[str] = collections.Counter()
        self._is_adding = False
        self._depth = 0
        self._parameter_names: dict[int, str] = {}

    def start(self) -> None:
        self._watch_modules()
        self._watch_backward()
        for name in HOST_READS:
            setattr(torch.Tensor, name, self._watched(getattr(torch.Tensor, name)))

    def write(self, file: Path) -> None:
        for name, value in list(vars(sys.modules["__main__"]).items()):
            # The output of a CUDA graph that has been replayed since can no longer be read.
            with contextlib.suppress(RuntimeError):
                self._add(f"the variable {name}", value if type(value) in TENSOR_TYPES else None)
        if self._entries:
            file.write_text(json.dumps(self._entries))

    def _add(self, label: str, values: object) -> None:
        if self._is_adding or gpu.is_capturing() or is_transformed():
            return
        self._is_adding = True
        try:
            for place, each in enumerate(tree_leaves(values)):
                if type(each) in TENSOR_TYPES and each.device.type == gpu.DEVICE_TYPE:
                    self._add_tensor(f"{label}, part {place + 1}" if place else label, each)
        finally:
            self._is_adding = False

    def _add_tensor(self, label: str, tensor: torch.Tensor) -> None:
        is_full = label not in self._counts and len(self._counts) >= MOST_LABELS
        if is_full or tensor.layout != torch.strided or tensor.is_nested or tensor.is_complex():
            return
        self._counts[label] += 1
        if self._counts[label] > MOST_OF_ONE_LABEL:
            return
        values = _sample_of(tensor)
        is_finite = [abs(each) < float("inf") for each in values]
        unusual = [f"{at}:{each}" for at, each in enumerate(values) if not is_finite[at]]
        self._entries.append(
            {
                "label": label,
                "number": self._counts[label],
                "form": f"{tensor.dtype}{list(tensor.shape)} {' '.join(unusual)}",
                "rounding": torch.finfo(tensor.dtype).eps if tensor.is_floating_point() else 0,
                "values": [each if is_finite[at] else 0 for at, each in enumerate(values)],
            }
        )

    def _watched(self, method: Callable[..., Any]) -> Callable[..., Any]:
        def add_and_call(tensor: torch.Tensor, *arguments: object, **options: object) -> object:
            if not (torch.compiler.is_compiling() or self._is_adding or is_called_by_compiler()):
                self._add(f"the value read at {users_line()}", tensor)
            return method(tensor, *arguments, **options)

        return add_and_call

    def _watch_modules(self) -> None:
        """The program's own hooks would stop a module's replacement, so this wraps the call."""
        call = torch.nn.Module.__call__

        def call_and_add(module: torch.nn.Module, *arguments: object, **options: object) -> object:
            if torch.compiler.is_compiling() or self._depth > 0:
                return call(module, *arguments, **options)
            name = type(getattr(module, "_orig_mod", module)).__name__
            if self._counts[f"the output of {name}"] == 0:
                self._parameter_names |= {id(x): path for path, x in module.named_parameters()}
            tensors = [x for x in tree_leaves((arguments, options)) if isinstance(x, torch.Tensor)]
            self._add(f"the input of {name}", [x for x in tensors if not x.is_floating_point()])
            self._depth += 1
            try:
                result = call(module, *arguments, **options)
            finally:
                self._depth -= 1
            self._add(f"the output of {name}", result)
            return result

        torch.nn.Module.__call__ = call_and_add

    def _watch_backward(self) -> None:
        backward = torch.autograd.backward

        def run_and_add(tensors: Any, *arguments: object, **options: object) -> None:  # noqa: ANN401
            roots = [each for each in tree_leaves(tensors) if isinstance(each, torch.Tensor)]
            is_early = self._counts["the loss"] < MOST_OF_ONE_LABEL
            leaves = _leaves_behind(roots) if is_early else []
            self._add("the loss", roots)
            backward(tensors, *arguments, **options)
            # A replaced function changes the order of the graph's nodes, but not these names.
            named = {self._parameter_names.get(id(x)) or f"{list(x.shape)}": x for x in leaves}
            counts = collections.Counter(f"{list(x.shape)}" for x in leaves)
            names = sorted(name for name in named if counts[name] <= 1)
            for name in names[:: len(names) // MOST_GRADIENTS + 1]:
                self._add(f"the gradient of {name}", named[name].grad)

        torch.autograd.backward = run_and_add
