"""Runs a program with or without its winners, from the same random seeds."""

import atexit
import importlib
import os
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from tuner_hooks.imports import after_import
from tuner_hooks.outputs import OutputLog

# The judge's least error bound for each type.
ROUNDING = {
    torch.float64: 2**-47,
    torch.float32: 2**-18,
    torch.float16: 2**-10,
    torch.bfloat16: 2**-7,
}


def _with_rounding_error(tensor: torch.Tensor) -> torch.Tensor:
    """It draws no random number, which would change the program's later ones."""
    if tensor.dtype not in ROUNDING:
        return tensor
    wide = torch.promote_types(tensor.dtype, torch.float32)
    places = torch.arange(tensor.numel(), device=tensor.device).view(tensor.shape)
    # torch.compile computes indices in 32 bits, where the product alone would overflow.
    noise = (places % 10007 * 7919 % 10007).to(wide).mul(2.4).sin() * ROUNDING[tensor.dtype]
    return torch.empty_like(tensor).copy_(tensor.to(wide) * (1 + noise))


def _perturbed(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: torch.Tensor) -> object:
        result = function(*arguments)
        if isinstance(result, tuple):
            return tuple(_with_rounding_error(each) for each in result)
        return _with_rounding_error(result)

    return call


def _import_package(folder: Path, traced_tasks: list[str], is_perturbed: bool) -> None:
    sys.path.append(str(folder.parent))
    package = importlib.import_module(folder.name)
    if traced_tasks:
        kernels = {name: getattr(package.sites, name) for name in traced_tasks}
        if is_perturbed:
            kernels = {name: _perturbed(each) for name, each in kernels.items()}
        package.patching.put_in(package.sites, kernels)


def _write_outputs(log: OutputLog, folder: Path, process: int) -> None:
    """A forked child inherits the exit handler, but cannot use the GPU."""
    if os.getpid() == process:
        log.write(folder / f"{process}.json")


def start(request: dict[str, Any]) -> None:
    random.seed(0)
    torch.manual_seed(0)
    after_import("numpy.random", lambda: sys.modules["numpy.random"].seed(0))
    if request["outputs"]:
        log = OutputLog()
        atexit.register(_write_outputs, log, Path(request["outputs"]), os.getpid())
        log.start()
    if request["package"]:
        _import_package(Path(request["package"]), request["traced_tasks"], request["is_perturbed"])
