"""A task at one shape: its named tensors, and its function over them."""

import contextlib
import inspect
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from tuner import trees
from tuner.errors import TaskError
from tuner.layouts import Layout
from tuner.memory_watch import MemoryWatch
from tuner.placement import placed_on
from tuner.randomness import RandomnessWatch, turn_dropout_off
from tuner.task_file import Shape, TaskFile
from tuner.training_mode import readers_of_mode

Tensors = dict[str, torch.Tensor]


def seed_all(seed: int) -> None:
    random.seed(seed)
    torch.manual_seed(seed)


def _state_of(model: torch.nn.Module) -> Tensors:
    """Returns the parameters, the buffers and the other tensor attributes, by their paths."""
    state = dict(model.named_parameters()) | dict(model.named_buffers())
    for prefix, module in model.named_modules():
        for name, value in vars(module).items():
            if isinstance(value, torch.Tensor):
                state[f"{prefix}.{name}".lstrip(".")] = value
    return state


def _running_statistics(model: torch.nn.Module) -> set[str]:
    """PyTorch updates these without raising their versions."""
    return {
        f"{prefix}.{name}".lstrip(".")
        for prefix, module in model.named_modules()
        if module.training and getattr(module, "track_running_stats", False)
        for name in ("running_mean", "running_var")
    }


def _parameter_names(function: Callable[..., Any], count: int) -> list[str]:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # A built-in has no signature.
        parameters = []
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return [names[index] if index < len(names) else f"input_{index}" for index in range(count)]


class Instance:
    """Construction runs the function once, since only that shows what it returns and updates."""

    def __init__(self, path: Path, shape: Shape, device: torch.device) -> None:
        self.device = device
        seed_all(0)
        with placed_on(self.device):
            self.file = TaskFile(path, shape)
            self.function = self.file.make_callable()
        self.model = self.function if isinstance(self.function, torch.nn.Module) else None
        self.has_dropout = self.model is not None and turn_dropout_off(self.model)

        self.argument_tree, leaves = self._draw_arguments()
        self.argument_order = list(leaves)
        self.scalars = {n: x for n, x in leaves.items() if not isinstance(x, torch.Tensor)}
        self.state_paths: dict[str, str] = {}
        for state_path, tensor in (_state_of(self.model) if self.model is not None else {}).items():
            name = trees.free_name(state_path, leaves)
            self.state_paths[name] = state_path
            leaves[name] = tensor.detach().to(device)
        example = {name: x for name, x in leaves.items() if isinstance(x, torch.Tensor)}
        self.state = {name: example[name] for name in self.state_paths}
        self.inputs = {name: Layout.of(name, tensor) for name, tensor in example.items()}
        self._find_outputs(example, leaves)

    def draw_arguments(self) -> Tensors:
        _, leaves = self._draw_arguments()
        drawn = {name: x for name, x in leaves.items() if isinstance(x, torch.Tensor)}
        for name in self.inputs.keys() - self.state.keys():
            if name not in drawn or not self.inputs[name].fits(drawn[name]):
                raise TaskError(
                    f"{self.file.path}: get_inputs must give {name} the same shape, strides and "
                    "type each time"
                )
        return drawn

    def call(self, *tensors: torch.Tensor) -> list[torch.Tensor]:
        """Takes the inputs in their order, and returns the new tensors of the result in theirs."""
        results: trees.Leaves = {}
        trees.match(self.result_tree, self._call(dict(zip(self.inputs, tensors))), results)  # noqa: B905
        return [results[name] for name in self.results]

    def call_oracle(self, *tensors: torch.Tensor) -> list[torch.Tensor]:
        if self.file.oracle is None:
            return self.call(*tensors)
        leaves = dict(zip(self.inputs, tensors, strict=True)) | self.scalars
        result = self.file.oracle(*trees.build(self.argument_tree, leaves))
        results: trees.Leaves = {}
        if not trees.match(self.result_tree, result, results) or any(
            getattr(results[name], "shape", None) != x.shape for name, x in self.results.items()
        ):
            raise TaskError(
                f"{self.file.path}: oracle must return as many tensors as "
                f"{self.file.function_name}, in the same shapes"
            )
        return [results[name] for name in self.results]

    def problem(self) -> dict[str, Any]:
        outputs = [*self.results.values(), *(self.inputs[name] for name in self.updated)]
        whole = {name: int(x) for name, x in self.scalars.items() if isinstance(x, int)}
        return {
            "inputs": [layout.to_json() for layout in self.inputs.values()],
            "outputs": [layout.to_json() for layout in outputs],
            "whole_scalars": whole,
            "real_scalars": {n: repr(x) for n, x in self.scalars.items() if n not in whole},
        }

    def _draw_arguments(self) -> tuple[trees.Tree, trees.Leaves]:
        with placed_on(self.device):
            arguments = self.file.make_arguments()
        function = self.function if self.model is None else self.model.forward
        names = _parameter_names(function, len(arguments))
        leaves: trees.Leaves = {}
        try:
            items = [trees.describe(x, n, leaves) for n, x in zip(names, arguments, strict=True)]
        except TypeError as error:
            raise TaskError(
                f"{self.file.path}: {error}; an argument must hold tensors, numbers or text"
            ) from error
        for name, leaf in leaves.items():
            if isinstance(leaf, torch.Tensor):
                leaves[name] = leaf.detach().to(self.device)
        return {"tuple": items}, leaves

    def _call(self, tensors: Tensors) -> Any:  # noqa: ANN401
        arguments = trees.build(self.argument_tree, tensors | self.scalars)
        if self.model is None:
            return self.function(*arguments)
        state = {path: tensors[name] for name, path in self.state_paths.items()}
        return torch.func.functional_call(self.model, state, arguments)

    def _call_first(self, inputs: Tensors) -> Any:  # noqa: ANN401
        """Refuses what no kernel could repeat."""
        storages = {name: tensor.untyped_storage() for name, tensor in inputs.items()}
        replaced: list[str] = []

        def note_replaced(model: torch.nn.Module, *_: object) -> None:
            state = _state_of(model)
            replaced.extend(x for n, x in self.state_paths.items() if state.get(x) is not inputs[n])

        with contextlib.ExitStack() as stack:
            if self.model is not None:
                stack.enter_context(self.model.register_forward_hook(note_replaced))
            self.readers_of_mode = stack.enter_context(readers_of_mode())
            memory = stack.enter_context(MemoryWatch())
            with torch.no_grad(), placed_on(self.device), RandomnessWatch() as watch:
                result = self._call(inputs)
        self.temporary_bytes = memory.peak_bytes
        replaced += [
            name for name, x in inputs.items() if x.untyped_storage() is not storages[name]
        ]
        if replaced:
            raise TaskError(
                f"{self.file.path}: it puts a new tensor in the place of {replaced[0]}, which a "
                "kernel cannot do; update it in place, as with copy_"
            )
        if watch.random_functions:
            raise TaskError(
                f"{self.file.path}: it calls {watch.random_functions[0]}, and random results "
                "cannot be judged; turn dropout off, or pass random numbers in as an argument"
            )
        return result

    def _find_outputs(self, example: Tensors, leaves: trees.Leaves) -> None:
        # Views of one tensor share its version, so each input gets a storage of its own.
        inputs = {name: self._private_copy(name, tensor) for name, tensor in example.items()}
        versions = {name: tensor._version for name, tensor in inputs.items()}
        result = self._call_first(inputs)
        statistics = _running_statistics(self.model) if self.model is not None else set()
        self.updated = [
            name
            for name, tensor in inputs.items()
            if tensor._version != versions[name] or self.state_paths.get(name) in statistics
        ]

        named = dict(leaves)
        try:
            self.result_tree = trees.describe(result, "out", named)
        except TypeError as error:
            raise TaskError(
                f"{self.file.path}: {error}; return tensors, or a tuple, list or dict of them"
            ) from error
        self.results: dict[str, Layout] = {}
        self.returned_inputs: dict[str, str] = {}
        for name in [name for name in named if name not in leaves]:
            if not isinstance(named[name], torch.Tensor):
                raise TaskError(f"{self.file.path}: {name} is a Python number; return a tensor")
            same = [each for each in inputs if inputs[each] is named[name]]
            if same:
                self.returned_inputs[name] = same[0]
            else:
                self.results[name] = Layout.of_result(name, named[name])
        if not self.results and not self.updated:
            raise TaskError(f"{self.file.path}: it returns no new tensor, and updates none")

    def _private_copy(self, name: str, tensor: torch.Tensor) -> torch.Tensor:
        layout = self.inputs[name]
        return layout.flat(tensor).clone().as_strided(layout.shape, layout.strides)
