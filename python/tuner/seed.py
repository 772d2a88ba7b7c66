"""Makes a task's first candidate from the code that torch.compile generates for it."""

import dataclasses
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch._inductor.codecache import PyCodeCache
from torch._inductor.compile_fx import compile_fx
from torch._inductor.utils import run_and_get_code

from tuner import gpu, turns
from tuner.errors import running_users_code
from tuner.inductor_code import Config, NoSeedError, Signature, rewrite
from tuner.instance import Instance, Tensors


@dataclasses.dataclass
class Graph:
    module: torch.fx.GraphModule
    inputs: list[Any] = dataclasses.field(default_factory=list)
    outputs: list[Any] = dataclasses.field(default_factory=list)


def _compile(instance: Instance, tensors: Tensors) -> tuple[Graph, list[torch.Tensor], str]:
    graphs: list[Graph] = []

    def backend(module: torch.fx.GraphModule, examples: list[Any]) -> Callable[..., Any]:
        graph = Graph(module)
        graphs.append(graph)
        compiled = compile_fx(module, examples)

        def run(*inputs: object) -> list[Any]:
            graph.inputs, graph.outputs = list(inputs), list(compiled(*inputs))
            return graph.outputs

        return run

    function = torch.compile(instance.call, backend=backend)
    with instance.device:
        results, codes = run_and_get_code(function, *tensors.values())
    if len(graphs) != 1 or len(codes) != 1:
        raise NoSeedError("torch.compile does not take it as one graph")
    return graphs[0], results, codes[0]


def _argument_texts(graph: Graph, tensors: Tensors) -> list[str]:
    """Returns an expression for each of the graph's inputs, which are tensors and their sizes."""
    names = {id(tensor): name for name, tensor in tensors.items()}
    nodes = graph.module.graph.find_nodes(op="placeholder")
    pairs = [(n.meta["example_value"], x) for n, x in zip(nodes, graph.inputs, strict=True)]
    symbols = {}
    for example, value in pairs:
        if name := names.get(id(value)):
            symbols[str(example.storage_offset())] = f"{name}.storage_offset()"
            for dim in range(value.dim()):
                symbols[str(example.stride(dim))] = f"{name}.stride({dim})"
                symbols[str(example.size(dim))] = f"{name}.size({dim})"
    texts = [names.get(id(value)) or symbols.get(str(example), "") for example, value in pairs]
    if not all(texts):
        raise NoSeedError("its graph takes more than the task's tensors")
    return texts


def _tuned_configs(code: str, graph: Graph) -> dict[str, Config]:
    module = PyCodeCache.load(code)
    module.call(list(graph.inputs))
    return {
        name: Config(dict(config.kwargs), config.num_warps, config.num_stages)
        for name, value in vars(module).items()
        if name.startswith("triton_") and getattr(value, "launchers", None)
        for config in [value.launchers[0].config]
    }


def generate(file: Path, shapes: list[dict[str, int]]) -> dict[str, Any]:
    with running_users_code(file):
        instance, *others = (Instance(file, shape, gpu.DEVICE) for shape in shapes)
        drawn = instance.draw_arguments() | instance.state
    tensors = {name: drawn[name].detach() for name in instance.inputs}
    for other in others:
        if other.scalars != instance.scalars:
            raise NoSeedError("its scalars differ between shapes")
        for name, layout in other.inputs.items():
            for dim, (size, first) in enumerate(zip(layout.shape, tensors[name].shape)):  # noqa: B905
                if size != first:
                    torch._dynamo.maybe_mark_dynamic(tensors[name], dim)
    try:
        graph, results, code = _compile(instance, tensors)
        configs = _tuned_configs(code, graph)
    except (RuntimeError, AttributeError) as error:
        raise NoSeedError(f"torch.compile fails: {str(error)[:300]}") from error
    outputs = [id(each) for each in graph.outputs]
    if not all(id(each) in outputs for each in results):
        raise NoSeedError("a result is not one of its graph's")
    places = [outputs.index(id(each)) for each in results]
    return rewrite(code, Signature(list(tensors), _argument_texts(graph, tensors), places), configs)


def answer(request: dict[str, Any]) -> None:
    gpu.require()
    turns.autotune_in_turn()
    torch.set_grad_enabled(False)
    try:
        seed = generate(Path(request["file"]), request["shapes"])
    except NoSeedError as error:
        seed = {"refusal": str(error)}
    Path("seed.json").write_text(json.dumps(seed))
    os._exit(0)
