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


def _touch(file: str) -> bool:
    Path(file).touch()
    return True


# torch.compile then calls it while it traces, and keeps the graph in one piece.
_touch._dynamo_marked_constant = True  # type: ignore[attr-defined]


def _touching(file: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: torch.Tensor) -> object:
        _touch(file)
        return function(*arguments)

    return call


def _import_package(request: dict[str, Any]) -> None:
    folder = Path(request["package"])
    sys.path.append(str(folder.parent))
    package = importlib.import_module(folder.name)
    if request["traced_tasks"]:
        kernels = {name: getattr(package.sites, name) for name in request["traced_tasks"]}
        if request["is_perturbed"]:
            kernels = {name: _perturbed(each) for name, each in kernels.items()}
        if called := request["called_tasks"]:
            kernels = {name: _touching(f"{called}/{name}", x) for name, x in kernels.items()}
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
        _import_package(request)
