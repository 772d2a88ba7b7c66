"""Tells the injected library which operator, module and line launch each kernel."""

import sys
import weakref
from types import FrameType
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from tuner_hooks import compiled_origins
from tuner_hooks.frames import users_line
from tuner_hooks.guards import TENSOR_TYPES
from tuner_hooks.modes import OperatorMode, injected_library
from tuner_hooks.origin_text import describe_module, describe_shapes, set_origin

# A steady state shows long before this, and the rest of the run is then not slowed as much.
MOST_OPERATORS = 300_000


def _addresses_in(values: object) -> list[int]:
    plain = [x for x in tree_leaves(values) if type(x) in TENSOR_TYPES]
    return [each.data_ptr() for each in plain if each.layout == torch.strided]


def _paths_in(module: torch.nn.Module, path: str, found: dict[int, str]) -> dict[int, str]:
    """Unlike `named_modules`, this takes a module that defines `==` and so has no hash."""
    found[id(module)] = path
    for name, child in module._modules.items():
        if child is not None and id(child) not in found:
            _paths_in(child, f"{path}.{name}".lstrip("."), found)
    return found


class _OriginMode(OperatorMode):
    def __init__(self) -> None:
        super().__init__(MOST_OPERATORS)
        self._paths: dict[int, dict[int, str]] = {}
        # The backward pass has no Python stack, so it takes the place of its forward operator.
        self._forward_places: dict[int, dict[str, str]] = {}

    def begin(self, operator: str, arguments: object) -> None:
        place = self._find_place(operator) | compiled_origins.place_of_library_call()
        origin = place | {"shapes": describe_shapes(arguments)}
        set_origin(origin, inputs=_addresses_in(arguments))

    def end(self) -> None:
        set_origin(None)

    def after_last_operator(self) -> None:
        injected_library().tuner_stop_logging()

    def _find_place(self, operator: str) -> dict[str, str]:
        node = torch._C._current_autograd_node()
        if node is not None:
            place = {"module": "", "line": ""}
            # A compiled function has one node for all its operators.
            if node.name() != "CompiledFunctionBackward":
                place = self._forward_places.get(node._sequence_nr(), place)
            return place | {"operator_name": f"{operator} for {node.name()}"}
        place = {"module": self._find_module(), "line": users_line()}
        # Autograd has made this operator's node already, if it needs one.
        self._forward_places.setdefault(torch.autograd._get_sequence_nr() - 1, place)
        return place | {"operator_name": operator}

    def _find_module(self) -> str:
        modules = []
        frame: FrameType | None = sys._getframe()
        while frame is not None:
            if frame.f_code is torch.nn.Module._call_impl.__code__:
                modules.append(frame.f_locals["self"])
            frame = frame.f_back
        if not modules:
            return ""
        inner, root = modules[0], modules[-1]
        if id(root) not in self._paths:
            self._paths[id(root)] = _paths_in(root, "", {})
            weakref.finalize(root, self._paths.pop, id(root))
        kind = type(dict(inner._modules.items()).get("_orig_mod", inner))  # torch.compile wraps it.
        return describe_module(self._paths[id(root)].get(id(inner), ""), kind.__name__)


def start(request: dict[str, Any]) -> None:
    _OriginMode().start()
    compiled_origins.start()
