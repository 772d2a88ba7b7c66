"""Says what a task's file holds. It needs no GPU, and allocates nothing where it can."""

import json
import sys
from pathlib import Path
from typing import Any

import torch

from tuner import trees
from tuner.errors import TaskError, running_users_code
from tuner.instance import Instance
from tuner.placement import placed_on
from tuner.task_file import Shape
from tuner.without_gpu import claiming_a_gpu, in_place_of_cuda

DATA_ADVICE = (
    "A task runs in another folder, and takes only its Python files along. Name a folder for the "
    "others as `pytorch.data`, and read them from the path in TUNER_TASK_DATA."
)
IMPORT_ADVICE = (
    f"A task can import the files in its own folder, and what is installed for {sys.executable} "
    "or is on PYTHONPATH."
)
GPU_ADVICE = "tuner first runs the file without a GPU, to find its tensors."


def _needs_values(error: BaseException | None) -> bool:
    return isinstance(error, NotImplementedError) or any(
        word in str(error).lower() for word in ("meta", "data-dependent", "data dependent")
    )


def _blames_missing_gpu(error: TaskError) -> bool:
    last_frame = str(error).rpartition("  File ")[2].partition("\n")[2].lower()
    return error.__cause__ is not None and ("cuda" in last_frame or "gpu" in last_frame)


def _instantiate_on(device: torch.device, path: Path, shape: Shape) -> Instance:
    with running_users_code(path), in_place_of_cuda(device):
        instance = Instance(path, shape, device)
        if instance.file.oracle is not None:
            with torch.no_grad(), placed_on(device):
                instance.call_oracle(*instance.draw_arguments().values())
        return instance


def _instantiate_cheaply(path: Path, shape: Shape) -> Instance:
    try:
        return _instantiate_on(torch.device("meta"), path, shape)
    except TaskError as error:
        if not _needs_values(error.__cause__):
            raise
    return _instantiate_on(torch.device("cpu"), path, shape)


def _instantiate(path: Path, shape: Shape) -> Instance:
    """A file may have a path for the CPU beside its own kernel, so a GPU is claimed only second."""
    try:
        return _instantiate_cheaply(path, shape)
    except TaskError as error:
        if not _blames_missing_gpu(error):
            raise
    with claiming_a_gpu():
        return _instantiate_cheaply(path, shape)


def _own_sources(path: Path) -> list[str]:
    """Returns the file, and the modules that it imported from its own folder."""
    folder = path.absolute().parent
    files = {vars(module).get("__file__") for module in list(sys.modules.values()) if module}
    installed = [Path(each) for each in sys.path if each and not folder.is_relative_to(each)]
    siblings = {
        str(file.relative_to(folder))
        for file in (Path(each) for each in files if isinstance(each, str) and each.endswith(".py"))
        if file.is_relative_to(folder) and not any(file.is_relative_to(x) for x in installed)
    }
    return [path.name, *sorted(siblings - {path.name})]


def _places_of_mode_readers(instance: Instance) -> set[int]:
    modules = instance.model.modules() if instance.model is not None else ()
    return {
        place
        for place, each in enumerate(modules)
        if each in instance.readers_of_mode or isinstance(each, torch.jit.ScriptModule)
    }


def _signature(instances: list[Instance]) -> dict[str, Any]:
    """Returns what an exported operator must know of the function."""
    first = instances[0]
    modules = list(first.model.modules()) if first.model is not None else []
    types = {name: type(x).__name__ for name, x in first.scalars.items()}
    return {
        "function": first.file.function_name,
        "arguments": first.argument_tree,
        "types": [[name, types.get(name, "Tensor")] for name in first.argument_order],
        "state": list(first.state_paths.items()),
        "result": first.result_tree,
        "returned_inputs": first.returned_inputs,
        "init_arguments": [trees.digest(x.file.init_arguments()) for x in instances if modules],
        "sizes": [each.file.sizes_beyond_inputs for each in instances],
        "training": [each.training for each in modules],
        "mode_matters": sorted(set().union(*map(_places_of_mode_readers, instances))),
    }


def answer(request: dict[str, Any]) -> None:
    path = Path(request["file"])
    try:
        instances = [_instantiate(path, shape) for shape in request["shapes"]]
    except TaskError as error:
        if isinstance(error.__cause__, FileNotFoundError):
            error.args = (f"{error}\n{DATA_ADVICE}",)
        elif isinstance(error.__cause__, ModuleNotFoundError):
            error.args = (f"{error}\n{IMPORT_ADVICE}",)
        elif _blames_missing_gpu(error):
            error.args = (f"{error}\n{GPU_ADVICE}",)
        raise
    first = instances[0]
    forms = [(x.argument_tree, list(x.inputs), x.updated, x.result_tree) for x in instances]
    if any(each != forms[0] for each in forms):
        raise TaskError(
            f"{path}: only sizes and numbers may differ between shapes; it must take and return "
            "the same tensors, text and types at each"
        )
    description = {
        "function": first.file.function_name,
        "sources": _own_sources(path),
        "shapes": [each.file.shape for each in instances],
        "problems": [each.problem() for each in instances],
        "temporary_bytes": [each.temporary_bytes for each in instances],
        "parameters": list(first.state_paths),
        "has_dropout": first.has_dropout,
        "signature": json.dumps(_signature(instances)),
    }
    Path("description.json").write_text(json.dumps(description))
