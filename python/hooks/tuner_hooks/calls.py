"""Counts the calls of each function by the form of its arguments, and keeps a sample of each."""

import collections
import contextlib
import dataclasses
import inspect
import itertools
import sys
import time
import weakref
from collections.abc import Hashable
from types import CodeType, FrameType, FunctionType
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from tuner_hooks import compiled_path, gpu, purity
from tuner_hooks.frames import TORCH_FOLDER, is_users
from tuner_hooks.guards import PLAIN_TYPES, TENSOR_TYPES
from tuner_hooks.patching import find_function, is_transformed
from tuner_hooks.samples import HostCopy, ModuleSettings, copy_to_host, span_bytes

MOST_TENSORS_IN_MODULE = 64
MOST_BYTES_IN_CALL = 1 << 30
MOST_SAMPLED_BYTES = 4 << 30
# Watching slows the host down many times, so it ends this long after the first call on the GPU.
MOST_WATCHED_SECONDS = 120
# What is called only within this first share of all calls is set-up.
SET_UP_SHARE = 0.1


class _UnsupportedError(Exception):
    """An argument cannot be copied or compared."""


@dataclasses.dataclass(frozen=True)
class Modes:
    has_grad: bool
    autocast: torch.dtype | None
    is_compiled: bool

    @staticmethod
    def now() -> "Modes":
        is_cast = torch.is_autocast_enabled(gpu.DEVICE_TYPE)
        dtype = torch.get_autocast_dtype(gpu.DEVICE_TYPE) if is_cast else None
        return Modes(torch.is_grad_enabled(), dtype, compiled_path.is_inside())


@dataclasses.dataclass
class Sample:
    arguments: dict[str, Any]
    modules: list[ModuleSettings]
    gradients: dict[int, HostCopy] = dataclasses.field(default_factory=dict)
    """By the place of their output among the result's tensors."""
    has_stale_argument: bool = False
    """The caller changed one before the backward pass, as in `x += f(x)`."""


@dataclasses.dataclass(eq=False)
class Call:
    """All calls of one function whose arguments have one form."""

    function: FunctionType
    modes: Modes
    argument_bytes: int
    counts: collections.Counter[tuple["Call", ...]] = dataclasses.field(
        default_factory=collections.Counter
    )
    """By the calls around it."""
    last_place: int = 0
    """The number of its last call among those of all functions."""
    is_pure: bool = True
    returns_tensors: bool = False
    codes: dict[CodeType, str] = dataclasses.field(default_factory=dict)
    """Each function that ran within it, and that function's module."""
    sample: Sample | None = None
    times_sampled: int = 0

    def is_worth_tracing(self) -> bool:
        return self.sample is not None and self.returns_tensors and self.counts.total() > 1

    def bytes_read(self) -> int:
        """Counts all its calls, with their modules' weights."""
        weights = sum(each.state_bytes() for each in self.sample.modules) if self.sample else 0
        return (self.argument_bytes + weights) * self.counts.total()

    def subject(self) -> FunctionType:
        """A layer is known by its `forward`, though a base class's `__call__` may wrap that."""
        first = next(iter(self.sample.arguments.values())) if self.sample else None
        is_wrapper = self.function.__name__ == "__call__" and isinstance(first, torch.nn.Module)
        forward = inspect.unwrap(type(first).forward) if is_wrapper else None  # type: ignore[union-attr]
        return forward if isinstance(forward, FunctionType) else self.function


@dataclasses.dataclass
class _OpenCall:
    frame: FrameType
    call: Call
    is_sampled: bool
    tensors: list[torch.Tensor]


def parameter_names(code: CodeType) -> tuple[str, ...]:
    starred = bool(code.co_flags & inspect.CO_VARARGS) + bool(
        code.co_flags & inspect.CO_VARKEYWORDS
    )
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred]


def _is_watched(code: CodeType) -> bool:
    file = code.co_filename
    return is_users(file) or (code.co_name == "forward" and file.startswith(TORCH_FOLDER + "nn/"))


def _has_tensor(arguments: dict[str, Any]) -> bool:
    """This is quick, and keeps a module that is still being built from being looked at."""
    for value in arguments.values():
        items = value.values() if type(value) is dict else value
        for each in itertools.islice(items, 8) if type(value) in (dict, tuple, list) else [value]:
            if type(each) in TENSOR_TYPES:
                return True
    return False


def _function_of(frame: FrameType) -> FunctionType | None:
    """Returns the frame's function, if a package could replace it."""
    code = frame.f_code
    first = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
    for space in (frame.f_globals, *map(vars, type(first).__mro__)):
        function = space.get(code.co_name)
        if isinstance(function, FunctionType):
            function = inspect.unwrap(function)
        if isinstance(function, FunctionType) and function.__code__ is code:
            found = find_function(function.__module__, function.__qualname__)
            is_generator = inspect.isgeneratorfunction(function)
            return function if found and found.function is function and not is_generator else None
    return None


class CallLog:
    def __init__(self) -> None:
        self.calls: dict[Hashable, Call] = {}
        self.has_seen_gpu = False
        self._functions: dict[CodeType, FunctionType | None] = {}
        self._module_forms: weakref.WeakKeyDictionary[Any, Hashable] = weakref.WeakKeyDictionary()
        self._open: list[_OpenCall] = []
        self._counted = 0
        self._sampled_bytes = 0
        self._skipped: FrameType | None = None
        self._deadline = float("inf")
        self._captured: list[tuple[Call, tuple[Call, ...]]] = []

    def start(self) -> None:
        self._count_graph_replays()
        sys.setprofile(self._on_event)

    def stop(self) -> None:
        self._deadline = 0
        sys.setprofile(None)

    def calls_after_set_up(self) -> list[Call]:
        """Leaves out what only precedes the main loop, such as the layers that a prompt passes."""
        calls = list(self.calls.values())
        late = [each for each in calls if each.last_place > SET_UP_SHARE * self._counted]
        # Many cheap calls at the end, as of a metric, must not pass for the main loop.
        is_most = 2 * sum(map(Call.bytes_read, late)) > sum(map(Call.bytes_read, calls))
        return late if is_most else calls

    def _count(self, call: Call, around: tuple[Call, ...]) -> None:
        call.counts[around] += 1
        self._counted += 1
        call.last_place = self._counted

    def _count_graph_replays(self) -> None:
        graphs = torch.cuda.CUDAGraph
        capture_end, replay = graphs.capture_end, graphs.replay

        def end_and_keep(graph: Any) -> None:  # noqa: ANN401
            capture_end(graph)
            graph.tuner_calls, self._captured = self._captured, []

        def count_and_replay(graph: Any) -> None:  # noqa: ANN401
            if time.monotonic() < self._deadline:
                for call, around in getattr(graph, "tuner_calls", ()):
                    self._count(call, around)
            replay(graph)

        graphs.capture_end, graphs.replay = end_and_keep, count_and_replay

    def _on_event(self, frame: FrameType, event: str, argument: object) -> None:
        # Looking at the program's objects may raise anything, and the program must not see it.
        try:
            self._note(frame, event, argument)
        except Exception:
            self._mark_impure()

    def _note(self, frame: FrameType, event: str, argument: object) -> None:
        # It changes only its own objects, and the generators that it runs are still watched.
        if frame.f_code.co_filename == contextlib.__file__:
            return
        if self._skipped is not None:
            if event == "return" and frame is self._skipped:
                self._skipped = None
        elif event == "call" and purity.is_checkpoints_hook(frame.f_code):
            self._skipped = frame
        elif event == "call":
            self._enter(frame)
        elif not self._open:
            return
        elif event == "return" and frame is self._open[-1].frame:
            self._leave(argument)
        elif event == "c_call" and not purity.is_pure_builtin(argument, frame.f_code):
            self._mark_impure()

    def _mark_impure(self) -> None:
        for each in self._open:
            each.call.is_pure = False

    def _enter(self, frame: FrameType) -> None:
        code = frame.f_code
        is_watched = _is_watched(code)
        if is_watched and code.co_name != "<module>":
            self._open_call(frame)
        if not self._open or frame.f_back is None:
            return
        if not (is_watched and not is_users(code.co_filename)) and not purity.is_pure_call(
            code, frame.f_back.f_code
        ):
            self._mark_impure()
        for each in self._open if is_watched else ():
            each.call.codes[code] = frame.f_globals.get("__name__", "")

    def _open_call(self, frame: FrameType) -> None:
        code = frame.f_code
        if code not in self._functions:
            self._functions[code] = _function_of(frame)
        function = self._functions[code]
        if function is None or is_transformed():
            return
        values = frame.f_locals
        arguments = {name: values.get(name) for name in parameter_names(code)}
        tensors: list[torch.Tensor] = []
        try:
            form = self._form_of(arguments, tensors) if _has_tensor(arguments) else None
        except _UnsupportedError:
            return
        size = sum(map(span_bytes, tensors))
        if not tensors or size > MOST_BYTES_IN_CALL:
            return
        if not self.has_seen_gpu:
            self.has_seen_gpu, self._deadline = True, time.monotonic() + MOST_WATCHED_SECONDS
        if time.monotonic() > self._deadline:
            self._mark_impure()  # What is left of the open calls would not be seen.
            self.stop()
            return
        modes = Modes.now()
        call = self.calls.setdefault((function, modes, form), Call(function, modes, size))
        around = tuple(each.call for each in self._open)
        if gpu.is_capturing():
            self._captured.append((call, around))
        else:
            self._count(call, around)
        self._open.append(_OpenCall(frame, call, self._take_sample(call, arguments), tensors))

    def _leave(self, result: object) -> None:
        ended = self._open.pop()
        sample = ended.call.sample
        if not ended.is_sampled or sample is None:
            return
        outputs = [each for each in tree_leaves(result) if isinstance(each, torch.Tensor)]
        ended.call.returns_tensors |= bool(outputs)
        versions = [(x.detach(), x._version) for x in ended.tensors if not x.is_inference()]
        for place, output in enumerate(outputs):

            def keep(gradient: torch.Tensor, place: int = place) -> None:
                sample.has_stale_argument |= any(x._version != before for x, before in versions)
                # A batched or sparse gradient cannot be copied.
                with contextlib.suppress(RuntimeError):
                    if not gpu.is_capturing():
                        sample.gradients[place] = HostCopy.of(gradient)

            if output.grad_fn is not None:
                output.register_hook(keep)

    def _take_sample(self, call: Call, arguments: dict[str, Any]) -> bool:
        """The second call replaces the first, whose values may be those of a warm-up."""
        if call.times_sampled == 2 or not call.is_pure or gpu.is_capturing():
            return False
        if call.sample is None:
            self._make_room(call.argument_bytes)
            if self._sampled_bytes + call.argument_bytes > MOST_SAMPLED_BYTES:
                return False
            self._sampled_bytes += call.argument_bytes
        roots = [each for each in tree_leaves(arguments) if isinstance(each, torch.nn.Module)]
        modules = [ModuleSettings(each) for root in roots for each in root.modules()]
        call.sample = Sample(copy_to_host(arguments), modules)
        call.times_sampled += 1
        return True

    def _make_room(self, size: int) -> None:
        if self._sampled_bytes + size <= MOST_SAMPLED_BYTES:
            return
        for each in self.calls.values():
            if each.sample is not None and (each.counts.total() < 2 or not each.is_pure):
                each.sample = None
                self._sampled_bytes -= each.argument_bytes

    def _form_of(self, value: Any, tensors: list[torch.Tensor]) -> Hashable:  # noqa: ANN401
        """Also adds the arguments' own tensors to `tensors`."""
        if type(value) in TENSOR_TYPES:
            if (
                value.device.type != gpu.DEVICE_TYPE
                or value.layout != torch.strided
                or value.is_nested
            ):
                raise _UnsupportedError
            tensors.append(value)
            return value.dtype, tuple(value.shape), value.stride(), value.requires_grad
        if type(value) in PLAIN_TYPES:
            return repr(value)
        if type(value) in (tuple, list):
            return tuple(self._form_of(each, tensors) for each in value)
        if type(value) is dict:
            return tuple((key, self._form_of(each, tensors)) for key, each in value.items())
        if isinstance(value, torch.nn.Module) and "training" in vars(value):
            return self._form_of_module(value), value.training
        raise _UnsupportedError

    def _form_of_module(self, module: torch.nn.Module) -> Hashable:
        """The layers of a stack have one form. The guards, not this, decide what is safe."""
        if module not in self._module_forms:
            state = [*module.named_parameters(), *module.named_buffers()]
            is_small = len(state) <= MOST_TENSORS_IN_MODULE
            if any(torch.nn.parameter.is_lazy(each) for _, each in state):
                raise _UnsupportedError
            shapes = tuple((name, each.dtype, tuple(each.shape)) for name, each in state)
            self._module_forms[module] = (type(module), repr(module), shapes) if is_small else None
        if self._module_forms[module] is None:
            raise _UnsupportedError
        return self._module_forms[module]
