"""Watches a program, and when it ends, writes tasks for the spans where most time can be saved."""

import atexit
import collections
import dataclasses
import json
import os
import re
from pathlib import Path
from typing import Any

import torch

from tuner_hooks import compiled_path, spans
from tuner_hooks.call_tracing import trace
from tuner_hooks.calls import Call, CallLog
from tuner_hooks.code import span_function
from tuner_hooks.guards import NoGraphError
from tuner_hooks.recomputation import recompute_in_tasks
from tuner_hooks.sites import CutGraph, sources_of, write_sites
from tuner_hooks.spans import Estimate, Span
from tuner_hooks.tasks import write_task

MOST_TRACED_CALLS = 100
MOST_FORMS_OF_FUNCTION = 16
# A span that saves less than this share of what the best one does is not worth a campaign.
LEAST_SAVING_SHARE = 0.02


@dataclasses.dataclass
class Use:
    cut: CutGraph
    span: Span
    calls: int


@dataclasses.dataclass
class Prospect:
    """All the spans that compute the same on the same layouts."""

    estimate: Estimate
    uses: list[Use]

    def calls(self) -> int:
        return sum(each.calls for each in self.uses)

    def saving_microseconds(self) -> float:
        return self.calls() * self.estimate.saving_microseconds


def _key_of(use: Use, values: dict[Any, Any]) -> str:
    unnamed = dict.fromkeys(use.span.inputs(), "input")
    layouts = [(x.dtype, x.shape, x.stride()) for x in map(values.__getitem__, unnamed)]
    return span_function("run", use.span, unnamed, use.cut.outputs_of(use.span)) + repr(layouts)


def _choose_calls(calls: list[Call]) -> list[Call]:
    """A growing cache gives one function a new form at each step, and must not crowd others out."""
    repeated = sorted(filter(Call.is_worth_tracing, calls), key=Call.bytes_read, reverse=True)
    forms: collections.Counter[object] = collections.Counter()
    pure = []
    for call in (each for each in repeated if each.is_pure):
        forms[call.subject()] += 1
        pure += [call] if forms[call.subject()] <= MOST_FORMS_OF_FUNCTION else []
    return pure[:MOST_TRACED_CALLS] + [each for each in repeated if not each.is_pure]


class Search:
    def __init__(self, calls: list[Call]) -> None:
        self.cuts: dict[Call, CutGraph] = {}
        self.prospects: dict[str, Prospect] = {}
        self.refusals: dict[str, str] = {}
        # A call's graph holds those of the calls within it, so the outer ones come first.
        for call in sorted(_choose_calls(calls), key=lambda x: max(map(len, x.counts))):
            count = sum(
                n for around, n in call.counts.items() if self.cuts.keys().isdisjoint(around)
            )
            try:
                if count > 1:
                    self._add(call, count)
            except Exception as error:  # The user's code and PyTorch's tracer may raise anything.
                # Other messages could hold the program's values.
                is_ours = isinstance(error, NoGraphError)
                reason = str(error) if is_ours else f"tracing it raised {type(error).__name__}"
                self.refusals[call.subject().__qualname__] = reason

    def _add(self, call: Call, count: int) -> None:
        if not call.is_pure or call.sample is None:
            raise NoGraphError("it does more than compute tensors")
        graph = trace(call, call.sample)
        sources_of(graph)
        values = graph.compute_values()
        cut = CutGraph(graph, spans.cut(graph, values))
        write_sites([cut], [])  # This fails now if any node cannot be written.
        found = []
        for span in cut.spans:
            has_run = not span.is_backward or bool(call.sample.gradients)
            if span.is_tunable and span.inputs() and has_run:
                use = Use(cut, span, count)
                estimate = spans.estimate(
                    span, cut.outputs_of(span), values, call.modes.is_compiled
                )
                found.append((_key_of(use, values), estimate, use))
        self.cuts[call] = cut
        for key, estimate, use in found:
            self.prospects.setdefault(key, Prospect(estimate, [])).uses.append(use)

    def choose(self, most: int) -> list[Prospect]:
        """Marks the best spans as tasks. Recomputing may then make equal spans differ."""
        best = sorted(self.prospects.values(), key=Prospect.saving_microseconds, reverse=True)[
            :most
        ]
        least = LEAST_SAVING_SHARE * best[0].saving_microseconds() if best else 0
        best = [each for each in best if each.saving_microseconds() > least]
        for use in (use for each in best for use in each.uses):
            use.span.task = "unnamed"
        for call, cut in self.cuts.items():
            if call.sample is not None and not call.sample.has_stale_argument:
                recompute_in_tasks(cut.graph, cut.spans)
        chosen: dict[str, Prospect] = {}
        for each in best:
            for use in each.uses:
                key = _key_of(use, {x: x.meta["val"] for x in use.span.inputs()})
                chosen.setdefault(key, Prospect(each.estimate, [])).uses.append(use)
        return sorted(chosen.values(), key=Prospect.saving_microseconds, reverse=True)


def _name_task(prospect: Prospect, number: int) -> str:
    use = prospect.uses[0]
    owner = use.cut.graph.call.subject().__qualname__.removesuffix(".forward")
    # This splits ViTLayer after ViT, and LlamaRMSNorm on both sides of RMS.
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+(?:[A-Z](?=[A-Z][a-z]))?", owner)[:4]
    direction = ["backward"] if use.span.is_backward else []
    return "_".join([*(words or ["function"]), *direction, f"task{number}"]).lower()


def _kind_of(use: Use) -> str:
    if len(use.span.nodes) == 1:
        return "operator"
    is_whole = [each.is_backward for each in use.cut.spans].count(use.span.is_backward) == 1
    return "module" if is_whole and use.cut.graph.call.subject().__name__ == "forward" else "chain"


def _write_prospect(prospect: Prospect, folder: Path) -> tuple[dict[str, Any], str]:
    """Returns its entry in prospects.json, and its function in sites.py."""
    use = prospect.uses[0]
    cut, span, function = use.cut, use.span, use.cut.graph.call.subject()
    operators = [str(each.target.overloadpacket) for each in span.nodes]
    place = f"{Path(function.__code__.co_filename).name}:{function.__code__.co_firstlineno}"
    direction = "backward" if span.is_backward else "forward"
    part = "all" if _kind_of(use) == "module" else "a part"
    description = f"This is {part} of the {direction} pass of {function.__qualname__}."
    values = cut.graph.compute_values()
    outputs = cut.outputs_of(span)
    run = span_function("run", span, cut.labels(), outputs)
    write_task(folder, description, run, [values[x] for x in span.inputs()], span.calls_library())
    entry = {
        "name": folder.name,
        "kind": _kind_of(use),
        "function": function.__qualname__,
        "line": place,
        "is_backward": span.is_backward,
        "is_compiled": all(x.cut.graph.call.modes.is_compiled for x in prospect.uses),
        "operators": operators,
        "calls": prospect.calls(),
        "eager_microseconds": prospect.estimate.eager_microseconds,
        "least_microseconds": prospect.estimate.least_microseconds,
    }
    return entry, span_function(folder.name, span, cut.labels(), outputs)


def _finish(log: CallLog, request: dict[str, Any], process: int) -> None:
    log.stop()
    if os.getpid() != process or not log.has_seen_gpu:
        return
    torch.set_grad_enabled(True)
    search = Search(log.calls_after_set_up())
    chosen = search.choose(request["most_tasks"])
    for number, prospect in enumerate(chosen, 1):
        for use in prospect.uses:
            use.span.task = _name_task(prospect, number)
    folder = Path(request["folder"]) / str(process)
    folder.mkdir()
    written = [_write_prospect(x, folder / "tasks" / str(x.uses[0].span.task)) for x in chosen]
    cuts = [each for each in search.cuts.values() if each.tasks()]
    sites = write_sites(cuts, [function for _, function in written])
    (folder / "sites.py").write_text(sites, encoding="utf-8")
    document = {"prospects": [entry for entry, _ in written], "refusals": search.refusals}
    (folder / "prospects.json").write_text(json.dumps(document))


def start(request: dict[str, Any]) -> None:
    compiled_path.start()
    log = CallLog()
    atexit.register(_finish, log, request, os.getpid())
    os.register_at_fork(after_in_child=log.stop)
    log.start()
