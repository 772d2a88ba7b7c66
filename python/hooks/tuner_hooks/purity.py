"""Decides from a call's events whether it did anything but compute tensors.

Only such a function may be called again after the program has ended, or be replaced by its graph.
"""

import dis
import functools
from types import CodeType

from tuner_hooks import compiled_path
from tuner_hooks.frames import TORCH_FOLDER, is_users

_STORES = {"STORE_ATTR", "STORE_GLOBAL", "DELETE_ATTR", "DELETE_GLOBAL"}
_PURE_MODULES = ("torch", "math", "builtins", "collections", "itertools", "_operator", "_functools")
_IMPURE_BUILTINS = {"print", "input", "setattr", "delattr", "exec", "eval", "next", "manual_seed"}
# What these return is a constant in a graph, which would be wrong for later calls and leak a value.
_READERS_OF_VALUES = {"tolist", "numpy"}
_PURE_TORCH_FILES = tuple(
    TORCH_FOLDER + each
    for each in (
        "__init__.py",
        "_VF.py",
        "_jit_internal.py",
        "_ops.py",
        "_tensor.py",
        "amp/",
        "autograd/function.py",
        "autograd/grad_mode.py",
        "compiler/",
        "functional.py",
        "jit/",
        "nn/functional.py",
        "nn/modules/",
        "overrides.py",
        "utils/_contextlib.py",
        "utils/_device.py",
    )
)
_PURE_FILES = (*_PURE_TORCH_FILES, "<frozen abc>", "<frozen _collections_abc>")
_IMPURE_TORCH_FUNCTIONS = {"backward", "zero_grad", "register_hook", "train", "eval", "to"}


@functools.cache
def _stores_state(code: CodeType) -> bool:
    """A custom autograd function stores into its context, which lives for one call."""
    if code.co_varnames[:1] == ("ctx",):
        return False
    return any(each.opname in _STORES for each in dis.get_instructions(code))


def is_checkpoints_hook(code: CodeType) -> bool:
    """Autograd calls these for each tensor that gradient checkpointing drops or computes again."""
    is_hook = code.co_name in ("pack_hook", "unpack_hook")
    return is_hook and code.co_filename == TORCH_FOLDER + "utils/checkpoint.py"


def is_pure_call(callee: CodeType, caller: CodeType) -> bool:
    if is_users(callee.co_filename):
        return not _stores_state(callee)
    if not is_users(caller.co_filename) or compiled_path.is_query(callee):
        return True
    is_pure_file = callee.co_filename.startswith(_PURE_FILES)
    return is_pure_file and callee.co_name not in _IMPURE_TORCH_FUNCTIONS


def is_pure_builtin(function: object, caller: CodeType) -> bool:
    name = getattr(function, "__name__", "")
    if name in _READERS_OF_VALUES:
        return False
    if not is_users(caller.co_filename):
        return True
    owner = getattr(function, "__self__", None)
    kind = owner if isinstance(owner, type) else type(owner)
    # A method's module is that of the class that defines it.
    definers = [each.__module__ for each in kind.__mro__ if name in vars(each)]
    module = getattr(function, "__module__", None) or (definers or ["builtins"])[0]
    return module.partition(".")[0] in _PURE_MODULES and name not in _IMPURE_BUILTINS
