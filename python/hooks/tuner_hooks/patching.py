"""Puts tuned kernels into a program, by wrapping the functions that they are part of.

An optimized program's package has a copy of this file, so it imports nothing else of tuner's.
"""

import contextlib
import dataclasses
import functools
import importlib.util
import inspect
import linecache
import sys
import warnings
from collections.abc import Callable, Mapping
from types import CellType, FrameType, ModuleType
from typing import Any

import torch

from .imports import after_import

Function = Callable[..., Any]


@dataclasses.dataclass(frozen=True)
class Site:
    """A function of the program, and what its graphs were traced from."""

    module: str
    name: str
    wrap: Callable[[Function], Function]
    tasks: list[str]
    sources: list[tuple[str, str]]
    """The module and the text of each function that its graphs stand for."""


def is_transformed() -> bool:
    """Under `vmap` or `grad`, a tensor looks ordinary but has no memory of its own."""
    return torch._C._are_functorch_transforms_active()


def _has_strides(tensor: torch.Tensor, strides: tuple[int, ...]) -> bool:
    """A dimension of one element may get another stride under torch.compile."""
    if tensor.stride() == strides:
        return True
    shape = tensor.shape
    # In such an image, those strides choose between the two memory formats.
    if len(shape) >= 4 and (shape[1] == 1 or all(size == 1 for size in shape[2:])):
        return False
    triples = zip(shape, tensor.stride(), strides, strict=True)
    return all(size == 1 or found == wanted for size, found, wanted in triples)


def fits(
    value: Any,  # noqa: ANN401
    device_type: str,
    dtype: torch.dtype,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    requires_grad: bool,
) -> bool:
    return (
        type(value) in (torch.Tensor, torch.nn.Parameter, torch.nn.Buffer)
        and not is_transformed()
        and value.dtype == dtype
        and value.device.type == device_type
        and value.layout == torch.strided
        and value.shape == shape
        and _has_strides(value, strides)
        and value.requires_grad == requires_grad
    )


def store(buffers: list[torch.Tensor], values: list[torch.Tensor]) -> None:
    """A batch norm saves its statistics, and autograd would object if their versions rose."""
    if not torch.compiler.is_compiling():
        buffers = [each.data for each in buffers]
    # Tensors of one type are copied in one launch.
    for dtype in dict.fromkeys([each.dtype for each in buffers]):
        places = [at for at, each in enumerate(buffers) if each.dtype == dtype]
        torch._foreach_copy_([buffers[at] for at in places], [values[at] for at in places])


def is_same(value: object, constant: object) -> bool:
    return isinstance(value, type(constant)) and value == constant


def has_no_hooks(module: torch.nn.Module) -> bool:
    return not (
        module._forward_hooks
        or module._forward_pre_hooks
        or module._backward_hooks
        or module._backward_pre_hooks
        or torch.nn.modules.module._global_forward_hooks
        or torch.nn.modules.module._global_forward_pre_hooks
    )


def global_of(module: str, name: str) -> object:
    return getattr(sys.modules[module], name, None) if module in sys.modules else None


def global_name(module: str, name: str) -> object:
    return getattr(global_of(module, name), "__name__", None)


# torch.compile cannot get every function's name itself. Its decorator for this would import it.
global_name._dynamo_marked_constant = True  # type: ignore[attr-defined]


@dataclasses.dataclass
class Definition:
    owner: Any
    """The module or the class that has its name, or else the decorator's function that calls it."""
    function: Any


def _cells_holding(outer: object, inner: object) -> list[CellType]:
    cells = []
    for cell in getattr(outer, "__closure__", None) or ():
        with contextlib.suppress(ValueError):  # The cell is empty.
            cells += [cell] if cell.cell_contents is inner else []
    return cells


def find_function(module: str, qualified_name: str) -> Definition | None:
    """Looks behind decorators, so that they still run once the function is replaced."""
    owner: Any = None
    value: Any = sys.modules.get(module)
    for part in qualified_name.split("."):
        owner, value = value, getattr(value, "__dict__", {}).get(part)
    while hasattr(value, "__wrapped__") and _cells_holding(value, value.__wrapped__):
        owner, value = value, value.__wrapped__
    return None if value is None else Definition(owner, value)


def _text_of(module: str) -> str:
    file = getattr(sys.modules.get(module), "__file__", None)
    if module not in sys.modules:
        file = getattr(importlib.util.find_spec(module), "origin", None)
    return "".join(linecache.getlines(file or ""))


def _is_unchanged(site: Site) -> bool:
    if all(text in _text_of(module) for module, text in site.sources):
        return True
    warnings.warn(f"{site.name} has changed since it was tuned, so it runs as it is", stacklevel=1)
    return False


def _replace(site: Site) -> bool:
    """Returns False if the function has not been defined yet."""
    found = find_function(site.module, site.name)
    if found is None:
        return False
    owner, original = found.owner, found.function
    wrapper = site.wrap(original)
    definition = inspect.unwrap(original)
    wrapper.__defaults__, wrapper.__kwdefaults__ = (
        definition.__defaults__,
        definition.__kwdefaults__,
    )
    functools.update_wrapper(wrapper, original, updated=())
    if cells := _cells_holding(owner, original):
        for cell in cells:
            cell.cell_contents = wrapper
        # Beside `__wrapped__`, torch.compile has attributes of its own for the function.
        vars(owner).update({name: wrapper for name, x in vars(owner).items() if x is original})
        return True
    name = site.name.rpartition(".")[2]
    setattr(owner, name, wrapper)
    if isinstance(owner, ModuleType):
        for each in list(sys.modules.values()):
            if getattr(each, "__dict__", {}).get(name) is original:
                setattr(each, name, wrapper)
    return True


def _replace_when_defined(waiting: list[Site]) -> None:
    """The import may stand above the definitions, in a module that is still running."""
    frame: FrameType | None = sys._getframe()
    space = vars(sys.modules[waiting[0].module])
    while frame is not None and frame.f_locals is not space:
        frame = frame.f_back
    if frame is None:
        return
    tracer_before, local_tracer_before = sys.gettrace(), frame.f_trace

    def trace_nothing(frame: FrameType, event: str, argument: object) -> None:
        return None

    def on_line(frame: FrameType, event: str, argument: object) -> Function | None:
        waiting[:] = [each for each in waiting if not _replace(each)]
        if waiting and event != "return":
            return on_line
        frame.f_trace = local_tracer_before
        if sys.gettrace() is trace_nothing:
            sys.settrace(tracer_before)
        return local_tracer_before

    # Python calls a frame's own tracer only while there is a global one.
    if tracer_before is None:
        sys.settrace(trace_nothing)
    frame.f_trace = on_line


def _replace_all(sites: list[Site]) -> None:
    if waiting := [each for each in sites if _is_unchanged(each) and not _replace(each)]:
        _replace_when_defined(waiting)


def put_in(generated: Any, kernels: Mapping[str, Function]) -> None:  # noqa: ANN401
    """`generated` is the module sites.py. `kernels` take the place of its tasks' functions."""
    vars(generated).update(kernels)
    generated.TUNED = frozenset(kernels)
    by_module: dict[str, list[Site]] = {}
    for site in generated.SITES:
        if kernels.keys() & site.tasks:
            by_module.setdefault(site.module, []).append(site)
    for module, sites in by_module.items():
        after_import(module, functools.partial(_replace_all, sites))
