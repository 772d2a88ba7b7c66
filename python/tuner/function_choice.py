"""Chooses what to tune in a file."""

import ast
import inspect
import sys
from pathlib import Path
from types import FunctionType, ModuleType

import torch

from tuner.errors import TaskError
from tuner.sizing import names_in

INPUT_NAMES = ("get_inputs", "example_inputs", "get_example_inputs")
FUNCTION_NAMES = ("forward", "run", "reference")
ORACLE_NAME = "oracle"


def _is_module_class(value: object) -> bool:
    return inspect.isclass(value) and issubclass(value, torch.nn.Module)


def _takes_nothing(value: object) -> bool:
    return isinstance(value, FunctionType) and not inspect.signature(value).parameters


def _unused_definitions(tree: ast.Module, module: ModuleType) -> list[str]:
    """A script's own main function and its tests do not count as uses."""
    definitions = [
        each
        for each in tree.body
        if isinstance(each, (ast.FunctionDef, ast.ClassDef))
        and each.name != "main"
        and each.name.split("_")[0] != "test"
        and not (each.name == "run" and _takes_nothing(getattr(module, "run", None)))
    ]
    used = {name for each in definitions for name in names_in(each) if name != each.name}
    left_out = {*INPUT_NAMES, "get_init_inputs", ORACLE_NAME, *used}
    return [
        each.name
        for each in definitions
        if each.name not in left_out
        and each.name[0] != "_"
        and (isinstance(each, ast.FunctionDef) or _is_module_class(getattr(module, each.name)))
    ]


def _named_choices(module: ModuleType) -> list[str]:
    """A `run` may also be `from subprocess import run`, or the script's main function."""
    found = {name: getattr(module, name, None) for name in FUNCTION_NAMES}
    return [
        name
        for name, value in found.items()
        if callable(value)
        and not _takes_nothing(value)
        and str(getattr(value, "__module__", "")).partition(".")[0] not in sys.stdlib_module_names
    ]


def _assigns_run(tree: ast.Module, module: ModuleType) -> bool:
    assigned = [x for each in tree.body if isinstance(each, ast.Assign) for x in each.targets]
    is_assigned = any(isinstance(each, ast.Name) and each.id == "run" for each in assigned)
    return is_assigned and inspect.isfunction(module.run) and "run" in _named_choices(module)


def choose_function(path: Path, tree: ast.Module, module: ModuleType) -> str:
    """Returns "Model" for that class. `run = NAME` is the user's own choice, and comes first."""
    if _assigns_run(tree, module):
        return "run"
    if inspect.isclass(getattr(module, "Model", None)):
        return "Model"
    names = _named_choices(module)[:1] or _unused_definitions(tree, module)
    classes = [name for name in names if _is_module_class(getattr(module, name, None))]
    functions = [name for name in names if name not in classes]
    if len(functions) == 1 and not classes:
        return functions[0]
    if classes:
        name = getattr(module, classes[0]).__name__
        otherwise = f", or for the function, `run = {functions[0]}`" if functions else ""
        raise TaskError(
            f"{path} has no class Model. To tune {name}, add `Model = {name}`, and a "
            f"`get_init_inputs()` that returns its constructor's arguments{otherwise}"
        )
    own = f"the functions {', '.join(functions)}" if functions else "no function"
    raise TaskError(f"{path} has no class Model, and {own}; say which to tune with `run = NAME`")
