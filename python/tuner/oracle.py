"""The oracle is the task's own code, or else its function `oracle`, in higher precision."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map

from tuner.instance import Instance, Tensors
from tuner.layouts import is_real

aten = torch.ops.aten

# How near two computed values must be to count as a tie: the judge's least bound for each type.
SLACK = {torch.float64: 2**-47, torch.float32: 2**-18, torch.float16: 2**-10, torch.bfloat16: 2**-7}

ROUNDINGS = (aten.round, aten.floor, aten.ceil, aten.trunc)
SELECTIONS = (aten.argmax, aten.argmin, aten.max, aten.min, aten.topk, aten.sort)
MATRIX_PRODUCTS = (aten.mm, aten.addmm, aten.bmm, aten.baddbmm)


@dataclasses.dataclass
class Selection:
    """`indices` has as many dimensions as `scores`, and selects along `dim`."""

    scores: torch.Tensor
    indices: torch.Tensor
    dim: int


def _selection(op: Any, arguments: Any, options: Any, result: Any) -> Selection | None:  # noqa: ANN401
    given = dict(zip((each.name for each in op._schema.arguments), arguments, strict=False))
    given |= options
    scores = arguments[0]
    indices = result[1] if isinstance(result, tuple) else result
    is_arg = op.overloadpacket in (aten.argmax, aten.argmin)
    if given.get("stable") or scores.dim() == 0 or not (is_arg or isinstance(result, tuple)):
        return None
    dim = given.get("dim", None if is_arg else -1)
    if dim is None:
        return Selection(scores.flatten(), indices.reshape(1), 0)
    return Selection(
        scores, indices.unsqueeze(dim) if indices.dim() < scores.dim() else indices, dim
    )


class HigherPrecision(TorchDispatchMode):
    """Widens every real of 16 bits or more. A cast to fp8 or to an integer stays.

    `bias` moves each value by that share of its size before it is rounded to such a type.
    """

    def __init__(self, wide: torch.dtype | None, bias: float = 0) -> None:
        super().__init__()
        self.wide = wide
        self.bias = bias
        self.selections: list[Selection] = []
        self.operators: set[Any] = set()
        self.rounds = False

    def widen(self, value: Any) -> Any:  # noqa: ANN401
        if isinstance(value, torch.Tensor):
            return value.to(self.widen(value.dtype))
        if self.wide and isinstance(value, torch.dtype) and value in SLACK:
            return torch.promote_types(value, self.wide)
        return value

    def __torch_dispatch__(
        self,
        op: Any,  # noqa: ANN401
        types: object,
        arguments: Any = (),  # noqa: ANN401
        options: dict[str, Any] | None = None,
    ) -> Any:  # noqa: ANN401
        if self.wide and op is aten.view.dtype and {arguments[0].dtype, arguments[1]} & set(SLACK):
            raise NotImplementedError("the bits of a wider type mean something else")
        arguments, options = tree_map(self.widen, (arguments, options or {}))
        self.operators.add(op.overloadpacket)
        target = (options or {}).get("dtype")
        narrows = op is aten._to_copy.default and target is not None and target not in SLACK
        if (op.overloadpacket in ROUNDINGS or narrows) and arguments[0].dtype in SLACK:
            self.rounds = True
            values = arguments[0]
            # A whole number has been rounded already, and must not be moved again.
            moved = values + self.bias * values.abs()
            arguments = (torch.where(values == values.round(), values, moved), *arguments[1:])
        result = op(*arguments, **(options or {}))
        if op.overloadpacket in SELECTIONS:
            selection = _selection(op, arguments, options, result)
            self.selections += [selection] if selection else []
        return result


@contextlib.contextmanager
def _exact_arithmetic(default: torch.dtype) -> Iterator[None]:
    backends = torch.backends
    before = backends.cuda.matmul.allow_tf32, backends.cudnn.allow_tf32, torch.get_default_dtype()
    backends.cuda.matmul.allow_tf32 = backends.cudnn.allow_tf32 = False
    torch.set_default_dtype(default)
    try:
        yield
    finally:
        backends.cuda.matmul.allow_tf32, backends.cudnn.allow_tf32 = before[:2]
        torch.set_default_dtype(before[2])


def _accept_selection(
    selection: Selection, found: torch.Tensor, expected: torch.Tensor, slack: float
) -> None:
    scores, wanted, dim = selection.scores.double(), selection.indices, selection.dim
    if expected.numel() != wanted.numel():
        return
    if not torch.equal(expected.reshape(wanted.shape).long(), wanted):
        return
    chosen = found.reshape(wanted.shape).long()
    inside = chosen.clamp(0, scores.shape[dim] - 1)
    got, best = scores.gather(dim, inside), scores.gather(dim, wanted)
    typical = scores.nan_to_num(0, 0, 0).square().mean(dim, keepdim=True).sqrt()
    is_near = (got - best).abs() <= slack * (best.abs().nan_to_num(0, 0, 0) + typical)
    is_tied = (chosen == inside) & ((got == best) | is_near | (chosen == wanted))
    are_distinct = (chosen.sort(dim).values.diff(dim=dim) != 0).all(dim, keepdim=True)
    accepted = torch.where(is_tied.all(dim, keepdim=True) & are_distinct, chosen, wanted)
    expected.copy_(accepted.reshape(expected.shape))


class Oracle:
    def __init__(self, instance: Instance, has_all_memory: bool = True) -> None:
        self._instance = instance
        self._has_all_memory = has_all_memory
        inputs = [each.dtype for each in instance.inputs.values() if each.dtype in SLACK]
        outputs = [*instance.results.values(), *(instance.inputs[x] for x in instance.updated)]
        reals = [each.dtype for each in outputs if is_real(each.dtype)] or inputs
        needs_double = any(dtype.itemsize >= 4 for dtype in reals)
        # Some operators exist only in narrow types. None stands for the task's own.
        self._precisions = [torch.float64, torch.float32, None][0 if needs_double else 1 :]
        self._slack = max((SLACK[dtype] for dtype in inputs), default=SLACK[torch.float32])
        self._has_fp32 = torch.float32 in inputs
        self._operators: set[Any] = set()

    def describe(self) -> str:
        """Says how exact the reference and the oracle are. The oracle must have run."""
        backends = torch.backends
        uses_tf32 = self._has_fp32 and (
            (backends.cudnn.allow_tf32 and aten.convolution in self._operators)
            or (backends.cuda.matmul.allow_tf32 and bool(self._operators & set(MATRIX_PRODUCTS)))
        )
        precision = str(self._precisions[0] or "the same precision").removeprefix("torch.")
        return f"{'with TF32 allowed, ' if uses_tf32 else ''}checked in {precision}"

    def compute(self, inputs: Tensors, expected: Tensors) -> None:
        while True:
            try:
                mode = HigherPrecision(self._precisions[0])
                outputs, _ = self._run(mode, inputs)
                break
            except (RuntimeError, AssertionError) as error:
                may_fit_alone = (
                    isinstance(error, torch.OutOfMemoryError) and not self._has_all_memory
                )
                if len(self._precisions) == 1 or may_fit_alone:
                    raise
                self._precisions.pop(0)
        self._operators = mode.operators
        for name, output in outputs.items():
            self._comparable(name, expected[name]).copy_(output)

    def accept_ties(self, inputs: Tensors, expected: Tensors, found: Tensors) -> None:
        """Moves the expected values to the found ones, where those are just as right."""
        if not self._operators & {*ROUNDINGS, *SELECTIONS, aten._to_copy}:
            return
        mode = HigherPrecision(self._precisions[0])
        _, storages = self._run(mode, inputs)
        for selection in mode.selections:
            # Among the inputs' own values nothing was rounded, so only equal ones tie.
            is_input = selection.scores.untyped_storage().data_ptr() in storages
            for name in self._instance.results:
                if not expected[name].is_floating_point():
                    slack = 0 if is_input else self._slack
                    _accept_selection(selection, found[name], expected[name], slack)
        if not mode.rounds:
            return
        below, _ = self._run(HigherPrecision(mode.wide, -self._slack), inputs)
        above, _ = self._run(HigherPrecision(mode.wide, self._slack), inputs)
        for name in below:
            target = self._comparable(name, expected[name])
            value = self._comparable(name, found[name]).double()
            ends = torch.stack([below[name].double(), above[name].double()])
            nearest = value.clamp(ends.amin(0), ends.amax(0))
            is_open = (ends[0] != ends[1]) & nearest.isfinite()
            target.copy_(torch.where(is_open, nearest.to(target.dtype), target))

    def _comparable(self, name: str, tensor: torch.Tensor) -> torch.Tensor:
        """The gaps in a view that is updated in place must stay as they were, so they count."""
        if tensor.is_floating_point() and not is_real(tensor.dtype):
            tensor = tensor.view(torch.uint8)
        return self._instance.inputs[name].flat(tensor) if name in self._instance.inputs else tensor

    def _run(self, mode: HigherPrecision, inputs: Tensors) -> tuple[Tensors, set[int]]:
        """Returns the outputs, and the addresses of the inputs' wide copies."""
        instance = self._instance
        wide = {}
        for name, layout in instance.inputs.items():
            flat = layout.flat(inputs[name])
            flat = flat.to(mode.widen(flat.dtype), copy=name in instance.updated)
            wide[name] = flat.as_strided(layout.shape, layout.strides)
        with _exact_arithmetic(mode.wide or torch.get_default_dtype()), instance.device, mode:
            results = instance.call_oracle(*wide.values())
        outputs = dict(zip(instance.results, results, strict=True))
        outputs |= {name: wide[name] for name in instance.updated}
        storages = {tensor.untyped_storage().data_ptr() for tensor in wide.values()}
        return {name: self._comparable(name, x) for name, x in outputs.items()}, storages
