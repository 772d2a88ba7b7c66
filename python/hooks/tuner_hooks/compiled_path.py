"""Runs a compiled function's Python, so that it can be watched, on its path under the compiler.

Libraries ask whether they are being compiled. Hugging Face's models then build an attention mask,
for example, and a winner for their eager calls would never run.
"""

import contextlib
import contextvars
import functools
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any

import torch

from tuner_hooks.frames import is_users
from tuner_hooks.imports import after_import

Function = Callable[..., Any]

CHECKPOINTING = "torch.utils.checkpoint"
QUERIES = [
    name
    for name in ("is_compiling", "is_dynamo_compiling", "is_exporting")
    if hasattr(torch.compiler, name)
]

_compile = torch.compile
_is_inside = contextvars.ContextVar("is_inside", default=False)


def is_inside() -> bool:
    return _is_inside.get()


@contextlib.contextmanager
def entered(is_compiled: bool) -> Iterator[None]:
    token = _is_inside.set(is_compiled)
    try:
        yield
    finally:
        _is_inside.reset(token)


@functools.cache
def _compilers_answers() -> dict[str, bool]:
    """They differ between versions: 2.11 also says that it is exporting."""
    return _compile(lambda: {x: getattr(torch.compiler, x)() for x in QUERIES}, backend="eager")()


def _answered_as_compiler(name: str) -> Function:
    query = getattr(torch.compiler, name)

    @functools.wraps(query)
    def answer_query() -> bool:
        # PyTorch's own code would take paths that work only under the compiler.
        is_asked_by_user = is_users(sys._getframe(1).f_code.co_filename)
        return _compilers_answers()[name] if is_inside() and is_asked_by_user else query()

    return answer_query


def is_query(code: CodeType) -> bool:
    """Whether it is what answers `is_compiling` and its kin in PyTorch's place."""
    return code.co_filename == __file__ and code.co_name == "answer_query"


def _run_eagerly(compiled: Function) -> Function:
    @functools.wraps(compiled)
    def run(*arguments: object, **options: object) -> object:
        _compilers_answers()
        with torch.compiler.set_stance("force_eager"), entered(True):
            return compiled(*arguments, **options)

    return run


@functools.wraps(_compile)
def _compile_to_run_eagerly(model: object = None, **options: object) -> object:
    if model is None:
        return functools.partial(_compile_to_run_eagerly, **options)
    compiled = _compile(model, **options)
    # `torch.cond` and its kin compile their branches, and need the graphs for their gradients.
    if sys._getframe(1).f_globals.get("__name__", "").startswith("torch._higher_order_ops"):
        return torch.compiler.set_stance("default")(compiled)
    if isinstance(compiled, torch.nn.Module):
        compiled.forward = _run_eagerly(compiled.forward)
    return _run_eagerly(compiled) if isinstance(compiled, FunctionType) else compiled


def _recompute_on_the_same_path() -> None:
    """Gradient checkpointing runs a function again in `backward()`, outside the compiled call."""
    checkpoint = sys.modules[CHECKPOINTING]._CheckpointFrame
    initialize = checkpoint.__init__

    def keep_path(frame: object, recompute: Function, *others: object, **options: object) -> None:
        initialize(frame, entered(is_inside())(recompute), *others, **options)

    checkpoint.__init__ = keep_path


def start() -> None:
    after_import(CHECKPOINTING, _recompute_on_the_same_path)
    torch.compile = _compile_to_run_eagerly
    for name in QUERIES:
        setattr(torch.compiler, name, _answered_as_compiler(name))
