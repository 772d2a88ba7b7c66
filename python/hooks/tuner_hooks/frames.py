"""Tells the user's code from PyTorch's and from ours."""

import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import FrameType

import torch

TORCH_FOLDER = f"{Path(torch.__file__).parent}/"
_OWN_FOLDER = f"{Path(__file__).parents[1]}/"
_COMPILER_FOLDERS = tuple(f"{TORCH_FOLDER}{x}/" for x in ("_dynamo", "_functorch", "_inductor"))


@functools.cache
def is_generated(file: str) -> bool:
    # Inductor sets this variable before it generates any code.
    folder = os.environ.get("TORCHINDUCTOR_CACHE_DIR", "")
    return bool(folder) and file.startswith(f"{folder.rstrip('/')}/")


@functools.cache
def is_users(file: str) -> bool:
    """The libraries that a program uses count as its own, but for PyTorch."""
    return not file.startswith((TORCH_FOLDER, _OWN_FOLDER, "<frozen")) and not is_generated(file)


def innermost_frame(is_wanted: Callable[[str], bool]) -> FrameType | None:
    """Searches this thread's stack by each frame's file."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and not is_wanted(frame.f_code.co_filename):
        frame = frame.f_back
    return frame


def is_called_by_compiler() -> bool:
    """In PyTorch 2.11, `torch.compiler.is_compiling` is false while constants are folded."""
    frame = innermost_frame(lambda file: is_users(file) or file.startswith(_COMPILER_FOLDERS))
    return frame is not None and not is_users(frame.f_code.co_filename)


def users_line() -> str:
    """Returns the innermost line of the user's code on this thread's stack, or ""."""
    frame = innermost_frame(is_users)
    return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}" if frame else ""
