"""Writes sites.py, whose wrappers run a function's graph, with the tasks' spans as calls."""

import dataclasses
import inspect
from types import FunctionType

from torch.fx import Node

from tuner_hooks import compiled_path, gpu
from tuner_hooks.code import Body, in_layout_of, indented, stem_of
from tuner_hooks.frames import is_users
from tuner_hooks.graphs import Graph, base_of, is_view
from tuner_hooks.spans import Span, find_outputs

HEADER = '''\
"""tuner traced these graphs from the program. Each task's function is replaced by its kernel."""

import torch
from torch.autograd.function import once_differentiable

from .patching import Site
from .patching import fits as _fits
from .patching import global_name as _global_name
from .patching import global_of as _global
from .patching import has_no_hooks as _has_no_hooks
from .patching import is_same as _is_same
from .patching import store as _store

aten = torch.ops.aten
TUNED = frozenset()
'''


@dataclasses.dataclass
class CutGraph:
    graph: Graph
    spans: list[Span]

    def labels(self) -> dict[Node, str]:
        placeholders = self.graph.module.graph.find_nodes(op="placeholder")
        guards = self.graph.guards
        names = [guards.labels[each] for each in guards.tensors]
        names += ["gradient"] * len(self.graph.differentiable)
        return dict(zip(placeholders, names, strict=True))

    def outputs_of(self, span: Span) -> list[Node]:
        return find_outputs(span, self.graph, self.spans)

    def tasks(self) -> list[str]:
        return sorted({each.task for each in self.spans if each.task})

    def add_pass(self, body: Body, is_backward: bool) -> None:
        for span in self.spans:
            if span.is_backward != is_backward:
                continue
            if span.task:
                body.add_call(span.task, span.inputs(), self.outputs_of(span))
                continue
            for node in span.nodes:
                body.add_operator(node)


def _tuple_of(names: list[str]) -> str:
    return f"({names[0]},)" if len(names) == 1 else f"({', '.join(names)})"


def _without_autocast(lines: list[str], graph: Graph) -> list[str]:
    """The graph holds its own casts, and none where the function turned autocast off."""
    if graph.call.modes.autocast is None:
        return lines
    return [f"with torch.autocast({gpu.DEVICE_TYPE!r}, enabled=False):", *indented(lines)]


def _inference_function(name: str, cut: CutGraph) -> list[str]:
    body = Body(cut.labels())
    cut.add_pass(body, is_backward=False)
    results = list(map(body.name_of, cut.graph.outputs))
    lines = [*body.statements(cut.graph.outputs), f"return {_tuple_of(results)}"]
    return [f"def {name}({', '.join(body.parameters)}):", *indented(lines)]


def _forward_method(cut: CutGraph, labels: dict[Node, str], saved: list[Node]) -> list[str]:
    graph = cut.graph
    body = Body(labels)
    cut.add_pass(body, is_backward=False)
    results = list(map(body.name_of, graph.outputs))
    lines = body.statements([*graph.outputs, *saved])
    # Autograd forbids changing a view in place if a custom function returned it.
    views = [name for name, node in zip(results, graph.outputs, strict=True) if is_view(node)]
    lines += [f"{each} = {each}.detach()" for each in views]
    lines.append(f"context.save_for_backward({', '.join(map(body.name_of, saved))})")
    if others := [name for place, name in enumerate(results) if place not in graph.differentiable]:
        lines.append(f"context.mark_non_differentiable({', '.join(others)})")
    lines.append(f"return {_tuple_of(results)}")
    return [
        "@staticmethod",
        f"def forward(context, {', '.join(body.parameters)}):",
        *indented(lines),
    ]


def _backward_method(cut: CutGraph, incoming: list[Node], saved: list[Node]) -> list[str]:
    graph, labels = cut.graph, cut.labels()
    body = Body({each: labels[each] for each in incoming})
    given = dict(zip(graph.differentiable, body.parameters, strict=True))
    parameters = [given.get(place, f"_{place}") for place in range(len(graph.outputs))]
    examples = zip(body.parameters, graph.inputs[-len(incoming) :], strict=True)
    lines = [f"{name} = {in_layout_of(name, example)}" for name, example in examples]
    if saved:
        names = [body.declare(each, labels.get(each) or stem_of(each)) for each in saved]
        lines.append(f"{_tuple_of(names)} = context.saved_tensors")
    cut.add_pass(body, is_backward=True)
    results = ["None" if each is None else body.name_of(each) for each in graph.gradients]
    lines += body.statements(each for each in graph.gradients if each is not None)
    lines.append(f"return {_tuple_of(results)}")
    head = f"def backward(context, {', '.join(parameters)}):"
    return [
        "@staticmethod",
        "@once_differentiable",
        head,
        *indented(_without_autocast(lines, graph)),
    ]


def _training_class(name: str, cut: CutGraph) -> list[str]:
    labels = cut.labels()
    count = len(cut.graph.guards.tensors)
    own, incoming = list(labels)[:count], list(labels)[count:]
    backward = [each for each in cut.spans if each.is_backward]
    read = {value for span in backward for value in span.inputs()}
    read |= {base_of(each) for each in cut.graph.gradients if each is not None}
    saved = sorted(read - {value for span in backward for value in span.values()} - set(incoming))
    methods = _forward_method(cut, {each: labels[each] for each in own}, saved)
    methods += ["", *_backward_method(cut, incoming, saved)]
    return [f"class {name}(torch.autograd.Function):", *indented(methods)]


def _guarded_call(name: str, cut: CutGraph) -> list[str]:
    graph = cut.graph
    modes, device = graph.call.modes, repr(gpu.DEVICE_TYPE)
    asks_compiler = any(
        x in code.co_names for code in graph.call.codes for x in compiled_path.QUERIES
    )
    conditions = [
        f"({' or '.join(f'{each!r} in TUNED' for each in cut.tasks())})",
        f"torch.is_grad_enabled() == {modes.has_grad}",
        f"torch.is_autocast_enabled({device}) == {modes.autocast is not None}",
        *([f"torch.get_autocast_dtype({device}) == {modes.autocast}"] if modes.autocast else []),
        *([f"torch.compiler.is_compiling() == {modes.is_compiled}"] if asks_compiler else []),
        *graph.guards.conditions,
    ]
    callee = f"{name}.apply" if graph.differentiable else name
    results = [f"_results[{place}]" for place in range(len(graph.outputs))]
    lines = [f"_results = {callee}({', '.join(graph.guards.tensors)})"]
    if modes.has_grad and not graph.differentiable:
        lines = ["with torch.no_grad():", *indented(lines)]  # The graph has no `detach` left.
    lines = _without_autocast(lines, graph)
    if graph.updated:
        new_values = ", ".join(results[-len(graph.updated) :])
        lines.append(f"_store([{', '.join(graph.updated)}], [{new_values}])")
    lines.append(f"return {graph.result_text.format(*results)}")
    joined = [conditions[0], *(f"and {each}" for each in conditions[1:])]
    return ["if (", *indented(joined), "):", *indented(lines)]


def _wrapper(name: str, function: FunctionType, guarded_calls: list[str]) -> list[str]:
    signature = inspect.signature(function)
    bare = [
        each.replace(default=each.empty, annotation=each.empty)
        for each in signature.parameters.values()
    ]
    passed = [f"{x.name}={x.name}" if x.kind == x.KEYWORD_ONLY else str(x) for x in bare]
    lines = [*guarded_calls, f"return _original({', '.join(passed)})"]
    inner = [f"def _wrapper{inspect.Signature(bare)}:", *indented(lines), "", "return _wrapper"]
    return [f"def {name}(_original):", *indented(inner)]


def sources_of(graph: Graph) -> set[tuple[str, str]]:
    """Raises OSError for a function that has no file. PyTorch's layers keep their meaning."""
    codes = graph.call.codes.items()
    return {(module, inspect.getsource(x)) for x, module in codes if is_users(x.co_filename)}


def write_sites(cuts: list[CutGraph], task_functions: list[str]) -> str:
    parts = [HEADER, *task_functions]
    by_function: dict[FunctionType, list[tuple[str, CutGraph]]] = {}
    for number, cut in enumerate(cuts, 1):
        name = f"_Graph{number}" if cut.graph.differentiable else f"_graph_{number}"
        write = _training_class if cut.graph.differentiable else _inference_function
        parts.append("\n".join(write(name, cut)) + "\n")
        by_function.setdefault(cut.graph.call.function, []).append((name, cut))
    entries = []
    for number, (function, variants) in enumerate(by_function.items(), 1):
        calls = [line for name, cut in variants for line in _guarded_call(name, cut)]
        parts.append("\n".join(_wrapper(f"_wrap_{number}", function, calls)) + "\n")
        tasks = sorted({task for _, cut in variants for task in cut.tasks()})
        sources = sorted({each for _, cut in variants for each in sources_of(cut.graph)})
        place = f"{function.__module__!r}, {function.__qualname__!r}"
        entries.append(f"Site({place}, _wrap_{number}, {tasks}, {sources}),")
    return "\n\n".join([*parts, "\n".join(["SITES = [", *indented(entries), "]\n"])])
