"""Loads the judge into this process, and answers its calls about the task.

So both share one CUDA context, one stream and one timer. harness/worker/python_task.cpp is the
other side.
"""

import ctypes
import dataclasses
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from tuner import compiling, gpu, turns
from tuner.draws import Draws
from tuner.errors import TaskError, UnavailableError, running_users_code
from tuner.instance import Instance, Tensors
from tuner.layouts import Layout, copyable, is_real
from tuner.oracle import Oracle

Call = dict[str, Any]

compiling.import_ahead()


def _tensor_at(address: int, layout: Layout) -> torch.Tensor:
    if layout.span == 0:
        return torch.empty_strided(
            layout.shape, layout.strides, dtype=layout.dtype, device=gpu.DEVICE
        )
    start = address - layout.offset_bytes
    return layout.view_of(gpu.memory_at(start, layout.offset_bytes + layout.span_bytes))


class Case:
    def __init__(self, instance: Instance, has_other_jobs: bool) -> None:
        self.instance = instance
        self.draws = Draws(instance)
        self.oracle = Oracle(instance, has_all_memory=not has_other_jobs)
        self.outputs = instance.results | {name: instance.inputs[name] for name in instance.updated}
        self.expected = {name: self._as_expected(x) for name, x in self.outputs.items()}
        self._views: dict[tuple[int, Layout], torch.Tensor] = {}

    def view(self, addresses: dict[str, int], layouts: dict[str, Layout]) -> Tensors:
        views = {}
        for name, layout in layouts.items():
            key = addresses[name], layout
            if key not in self._views:
                self._views[key] = _tensor_at(*key)
            views[name] = self._views[key]
        return views

    def oracle_tensors(self, addresses: dict[str, int]) -> tuple[Tensors, Tensors]:
        before = {name: addresses[f"{name}.before"] for name in self.instance.updated}
        inputs = self.view(addresses | before, self.instance.inputs)
        return inputs, self.view(addresses, self.expected)

    @staticmethod
    def _as_expected(layout: Layout) -> Layout:
        is_narrow = is_real(layout.dtype) and layout.dtype != torch.float64
        dtype = torch.float32 if is_narrow else layout.dtype
        return dataclasses.replace(layout, dtype=dtype, offset_bytes=0)


@dataclasses.dataclass
class Reference:
    function: Callable[..., list[torch.Tensor]]
    inputs: list[torch.Tensor]
    outputs: list[torch.Tensor]
    results: list[torch.Tensor] = dataclasses.field(default_factory=list)


class Task:
    """Each public method answers the call of its name."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._has_other_jobs = turns.OTHER_JOBS_FILE.exists()
        self._cases: dict[str, Case] = {}
        self._references: list[Reference] = []

    def describe(self, call: Call) -> dict[str, Any]:
        gpu.require()
        return self._case(call).instance.problem()

    def draw(self, call: Call) -> None:
        case = self._case(call)
        inputs = case.view(call["buffers"], case.instance.inputs)
        case.draws.draw(inputs, call["seed"], call["with_signs"])

    def compute_expected(self, call: Call) -> None:
        case = self._case(call)
        case.oracle.compute(*case.oracle_tensors(call["buffers"]))
        gpu.release_memory()
        gpu.take_failed_allocations()  # The oracle's speed does not matter.

    def accept_ties(self, call: Call) -> None:
        case = self._case(call)
        found = case.view(call["found"], case.outputs)
        case.oracle.accept_ties(*case.oracle_tensors(call["buffers"]), found)

    def describe_precision(self, call: Call) -> str:
        return self._case(call).oracle.describe()

    def make_reference(self, call: Call) -> int:
        case = self._case(call)
        instance = case.instance
        self._references.append(
            Reference(
                compiling.compiled(instance.call) if call["is_compiled"] else instance.call,
                list(case.view(call["buffers"], instance.inputs).values()),
                list(case.view(call["buffers"], instance.results).values()),
            )
        )
        return len(self._references) - 1

    def enqueue(self, call: Call) -> None:
        reference = self._references[call["reference"]]
        reference.results = []
        with gpu.DEVICE:
            reference.results = reference.function(*reference.inputs)

    def deliver(self, call: Call) -> None:
        # If cuDNN's workspace does not fit, PyTorch silently takes a slower algorithm from then on.
        if self._has_other_jobs and gpu.take_failed_allocations():
            raise UnavailableError("the reference ran out of memory beside other jobs")
        reference = self._references[call["reference"]]
        for output, result in zip(reference.outputs, reference.results, strict=False):
            if output.shape != result.shape:
                raise TaskError(
                    f"{self.file}: the shape of a result depends on the inputs' values, so no "
                    "fixed launch can compute it"
                )
            copyable(output).copy_(copyable(result))
        reference.results = []

    def version(self, call: Call) -> str:
        return str(torch.__version__).partition("+")[0]

    def _case(self, call: Call) -> Case:
        key = json.dumps(call["shape"])
        if key not in self._cases:
            instance = Instance(self.file, call["shape"], gpu.DEVICE)
            self._cases[key] = Case(instance, self._has_other_jobs)
            gpu.synchronize()
            gpu.release_memory()
        return self._cases[key]


def reply_to(task: Task, call: Call) -> dict[str, Any]:
    try:
        with running_users_code(task.file), torch.no_grad():
            if "stream" in call:
                gpu.use_stream(call["stream"])
            return {"result": getattr(task, call["verb"])(call)}
    except Exception as error:
        # A fault on the GPU surfaces in whichever call comes next, so the task is not blamed.
        is_fault = "CUDA error" in str(error.__cause__)
        return {"error": str(error), "blames_task": isinstance(error, TaskError) and not is_fault}


def answer(request: dict[str, Any]) -> None:
    turns.autotune_in_turn()
    task = Task(Path(request["file"]))
    last_reply = [ctypes.create_string_buffer(0)]

    @ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)
    def call_back(text: bytes) -> int:
        reply = reply_to(task, json.loads(text))
        last_reply[0] = ctypes.create_string_buffer(json.dumps(reply).encode())
        return ctypes.addressof(last_reply[0])

    words = [os.fsencode(word) for word in request["arguments"]]
    worker = ctypes.CDLL(request["library"])
    worker.tuner_worker_main(len(words), (ctypes.c_char_p * len(words))(*words), call_back)
