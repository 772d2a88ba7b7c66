"""Runs a user's file, and finds its function, its inputs and its sizes."""

import ast
import inspect
import itertools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from tuner import sizing
from tuner.errors import TaskError
from tuner.function_choice import INPUT_NAMES, ORACLE_NAME, choose_function

Shape = dict[str, int]

_module_numbers = itertools.count()


def _is_size(value: object) -> bool:
    return isinstance(value, int) and 0 <= value < 2**63


class TaskFile:
    """`shape` sets the keyword arguments of `get_inputs`, or else the file's constants."""

    def __init__(self, path: Path, shape: Shape) -> None:
        self.path = path
        tree = ast.parse(path.read_bytes(), str(path))
        constants = [name for statement in tree.body for name in sizing.constants_set_by(statement)]
        if (folder := str(path.absolute().parent)) not in sys.path:
            sys.path.insert(0, folder)
        self.module = sizing.run_file(path, f"tuner_task_{next(_module_numbers)}", shape)
        self._inputs = self._find_inputs()
        self._keywords = self._find_keywords()
        values: dict[str, Any] = {name: getattr(self.module, name, None) for name in constants}
        sizes = self._keywords or values
        self.shape = {name: int(value) for name, value in sizes.items() if _is_size(value)}
        for name in sorted(shape.keys() - self.shape.keys()):
            known = ", ".join(self.shape) or "none"
            raise TaskError(f"{path} has no size {name}; its sizes are: {known}")
        self.shape |= shape
        beyond_inputs = {*constants, *sizing.init_size_names(self.module)}
        self.sizes_beyond_inputs = {n: size for n, size in shape.items() if n in beyond_inputs}
        self.function_name = choose_function(path, tree, self.module)
        self.has_model = self.function_name == "Model"
        self.oracle = None if self.has_model else getattr(self.module, ORACLE_NAME, None)

    def make_arguments(self) -> list[Any]:
        keywords = {
            name: type(default)(self.shape[name]) for name, default in self._keywords.items()
        }
        inputs = self._inputs(**keywords) if callable(self._inputs) else self._inputs
        if inputs is None:
            raise TaskError(f"{self.path}: get_inputs must return one call's arguments, as a list")
        if isinstance(inputs, dict):
            return self._by_position(inputs)
        return list(inputs) if isinstance(inputs, (list, tuple)) else [inputs]

    def init_arguments(self) -> inspect.BoundArguments:
        return sizing.init_arguments(self.module, self.shape)

    def make_callable(self) -> Callable[..., Any]:
        if self.has_model:
            given = self.init_arguments()
            return self.module.Model(*given.args, **given.kwargs)
        function = getattr(self.module, self.function_name)
        for name in getattr(getattr(inspect.unwrap(function), "__code__", None), "co_names", ()):
            if isinstance(getattr(self.module, name, None), torch.Tensor):
                raise TaskError(
                    f"{self.path}: {self.function_name} uses the global tensor {name}, which a "
                    "kernel could not read; make it an argument"
                )
        return function

    def _by_position(self, named: dict[str, Any]) -> list[Any]:
        """A dictionary with other keys than the parameters' names is one argument."""
        function = self.module.Model.forward if self.has_model else self.make_callable()
        parameters = list(inspect.signature(function).parameters.values())[self.has_model :]
        if not named.keys() <= {each.name for each in parameters}:
            return [named]
        while parameters and parameters[-1].name not in named:
            parameters.pop()
        for each in parameters:
            if each.kind == each.KEYWORD_ONLY:
                raise TaskError(
                    f"{self.path}: {each.name} is keyword-only; let it be given by position"
                )
            if each.name not in named and each.default is each.empty:
                raise TaskError(f"{self.path}: get_inputs gives no {each.name}")
        return [named.get(each.name, each.default) for each in parameters]

    def _find_inputs(self) -> Any:  # noqa: ANN401
        for name in INPUT_NAMES:
            if hasattr(self.module, name):
                return getattr(self.module, name)
        raise TaskError(
            f"{self.path} has no get_inputs; add `def get_inputs():`, and return the arguments of "
            "one call as a list"
        )

    def _find_keywords(self) -> dict[str, int]:
        if not callable(self._inputs):
            return {}
        parameters = inspect.signature(self._inputs).parameters.values()
        for each in parameters:
            if each.default is each.empty and each.kind == each.POSITIONAL_OR_KEYWORD:
                raise TaskError(
                    f"{self.path}: give each size of get_inputs a default, such as {each.name}=1024"
                )
        return {each.name: each.default for each in parameters if _is_size(each.default)}
