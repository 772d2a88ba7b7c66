"""Finds the modules and lines behind torch.compile's code, which has no Python stack of theirs."""

import functools
import json
import linecache
import re
import sys
from pathlib import Path
from typing import Any

import torch

from tuner_hooks.frames import innermost_frame, is_generated, is_users
from tuner_hooks.imports import after_import
from tuner_hooks.origin_text import describe_module, describe_shapes, set_origin

_MARK = "# Origin: "


def origin_of_fused(nodes: list[torch.fx.Node]) -> dict[str, str]:
    """Describes a kernel of torch.compile's by the nodes of the graph that it computes."""
    nodes = [each for each in sorted(nodes) if each.op == "call_function"]
    names = [str(each.meta.get("original_aten") or each.target).split(".")[1:2] for each in nodes]
    origin = {
        "operator_name": "compiled " + " + ".join(dict.fromkeys(x for each in names for x in each)),
        "shapes": describe_shapes([each.meta.get("val") for each in nodes[-1:]]),
        "module": "",
        "line": "",
    }
    for each in nodes:
        stack = each.meta.get("nn_module_stack") or each.meta.get("fwd_nn_module_stack") or {}
        for path, kind in stack.values():
            # The path is an expression such as L['self']._modules['layers'][0].
            parts = [x for x in re.findall(r"\w+", path)[2:] if x != "_modules"]
            name = getattr(kind, "__name__", str(kind).rpartition(".")[2])
            origin["module"] = describe_module(".".join(parts), name)
        places = re.findall(r'File "(.*)", line (\d+)', each.meta.get("stack_trace") or "")
        for file, line in places:
            if is_users(file):
                origin["line"] = f"{Path(file).name}:{line}"
    return origin


def name_fused_kernels(scheduling: Any) -> None:  # noqa: ANN401
    """`scheduling` is the class by which Inductor generates one device's kernels."""
    define_kernel = scheduling.define_kernel

    def define_and_name(self: object, code: str, schedule: list[Any], *more: object) -> str:
        kernel = define_kernel(self, code, schedule, *more)
        parts = [x for each in schedule if hasattr(each, "get_nodes") for x in each.get_nodes()]
        nodes = {node for each in parts for node in getattr(each.node, "origins", ())}
        set_origin(origin_of_fused(list(nodes)), kernel)
        return kernel

    scheduling.define_kernel = define_and_name


def mark_library_calls(extern_kernel: Any) -> None:  # noqa: ANN401
    """Puts a comment before each operator that the generated code calls, such as a GEMM."""
    write_comment = extern_kernel.codegen_comment

    def write_and_mark(self: Any, wrapper: Any, *more: object, **options: object) -> None:  # noqa: ANN401
        write_comment(self, wrapper, *more, **options)
        origin = origin_of_fused(list(self.origins))
        if wrapper.comment == "#":
            wrapper.writeline(_MARK + json.dumps({key: origin[key] for key in ("module", "line")}))

    extern_kernel.codegen_comment = write_and_mark


@functools.cache
def _read_mark(file: str, number: int) -> dict[str, str]:
    while (line := linecache.getline(file, number := number - 1).strip()).startswith("#"):
        if line.startswith(_MARK):
            return dict(json.loads(line.removeprefix(_MARK)))
    return {}


def place_of_library_call() -> dict[str, str]:
    """Returns the module and the line, if generated code is calling the current operator."""
    frame = innermost_frame(lambda file: is_users(file) or is_generated(file))
    if frame is None or is_users(frame.f_code.co_filename):
        return {}
    return _read_mark(frame.f_code.co_filename, frame.f_lineno)


def start() -> None:
    generator, lowering = "torch._inductor.codegen.triton", "torch._inductor.ir"
    after_import(generator, lambda: name_fused_kernels(sys.modules[generator].TritonScheduling))
    after_import(lowering, lambda: mark_library_calls(sys.modules[lowering].ExternKernel))
