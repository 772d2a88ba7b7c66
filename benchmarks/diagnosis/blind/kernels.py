"""Launches or times the Triton cases of the blind set. cases.json names the fault of each pair.

python3 kernels.py launch COUNT KERNEL...
python3 kernels.py time KERNEL...
"""

import json
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass

import torch
import triton
import triton.language as tl

DEVICE = "cuda"
BURST = 20
BURSTS = 9

Launch = Callable[[], object]


@dataclass
class Case:
    """The launches of a case by form (planted, repaired or sound), and the tensor they write."""

    output: torch.Tensor
    forms: dict[str, Launch]


def normal(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.randn(shape, device=DEVICE, dtype=dtype)


def zeros(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.zeros(shape, device=DEVICE, dtype=dtype)


@triton.jit
def product_tile(
    a: tl.tensor,
    b: tl.tensor,
    out: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    TILE: tl.constexpr,
    DEPTH: tl.constexpr,
    UPCAST: tl.constexpr,
) -> None:
    rows = tl.program_id(1) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(0) * TILE + tl.arange(0, TILE)
    inner = tl.arange(0, DEPTH)
    a_tile = a + rows[:, None] * k + inner[None, :]
    b_tile = b + inner[:, None] * n + columns[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for _ in range(0, k, DEPTH):
        left = tl.load(a_tile)
        right = tl.load(b_tile)
        if UPCAST:
            total = tl.dot(left.to(tl.float32), right.to(tl.float32), total, input_precision="ieee")
        else:
            total = tl.dot(left, right, total)
        a_tile += DEPTH
        b_tile += DEPTH * n
    tl.store(out + rows[:, None] * n + columns[None, :], total.to(out.dtype.element_ty))


@triton.jit
def matmul_planted(a: tl.tensor, b: tl.tensor, out: tl.tensor, n: tl.tensor, k: tl.tensor) -> None:
    product_tile(a, b, out, n, k, 32, 64, False)


@triton.jit
def matmul_repaired(a: tl.tensor, b: tl.tensor, out: tl.tensor, n: tl.tensor, k: tl.tensor) -> None:
    product_tile(a, b, out, n, k, 128, 64, False)


def matmul() -> Case:
    n = 2048
    a = normal(n, n, dtype=torch.float16)
    b = normal(n, n, dtype=torch.float16) * n**-0.5
    out = zeros(n, n, dtype=torch.float16)
    return Case(
        out,
        {
            "planted": lambda: matmul_planted[n // 32, n // 32](a, b, out, n, n),
            "repaired": lambda: matmul_repaired[n // 128, n // 128](a, b, out, n, n, num_warps=8),
        },
    )


@triton.jit
def lm_head_planted(a: tl.tensor, b: tl.tensor, out: tl.tensor, n: tl.tensor, k: tl.tensor) -> None:
    product_tile(a, b, out, n, k, 128, 16, True)


@triton.jit
def lm_head_repaired(
    a: tl.tensor, b: tl.tensor, out: tl.tensor, n: tl.tensor, k: tl.tensor
) -> None:
    product_tile(a, b, out, n, k, 128, 16, False)


def lm_head() -> Case:
    tokens, n, k = 1024, 8192, 512
    a = normal(tokens, k, dtype=torch.float16)
    b = normal(k, n, dtype=torch.float16) * k**-0.5
    out = zeros(tokens, n)
    grid = (n // 128, tokens // 128)
    return Case(
        out,
        {
            "planted": lambda: lm_head_planted[grid](a, b, out, n, k, num_warps=8),
            "repaired": lambda: lm_head_repaired[grid](a, b, out, n, k, num_warps=8),
        },
    )


@triton.jit
def mean_pool_planted(
    x: tl.tensor, out: tl.tensor, channels: tl.tensor, TOKENS: tl.constexpr
) -> None:
    channel = tl.program_id(0)
    sequence = tl.program_id(1)
    tokens = sequence * TOKENS + tl.arange(0, TOKENS)
    values = tl.load(x + tokens * channels + channel)
    tl.store(out + sequence * channels + channel, tl.sum(values, 0) * (1.0 / TOKENS))


@triton.jit
def mean_pool_repaired(
    x: tl.tensor, out: tl.tensor, channels: tl.tensor, TOKENS: tl.constexpr
) -> None:
    channel = tl.program_id(0) * 32 + tl.arange(0, 32)
    sequence = tl.program_id(1)
    total = tl.zeros((128, 32), tl.float32)
    for first in range(0, TOKENS, 128):
        tokens = sequence * TOKENS + first + tl.arange(0, 128)
        total += tl.load(x + tokens[:, None] * channels + channel[None, :])
    tl.store(out + sequence * channels + channel, tl.sum(total, 0) * (1.0 / TOKENS))


def mean_pool() -> Case:
    batch, tokens, channels = 32, 1024, 768
    x = normal(batch, tokens, channels)
    out = zeros(batch, channels)
    return Case(
        out,
        {
            "planted": lambda: mean_pool_planted[channels, batch](x, out, channels, tokens),
            "repaired": lambda: mean_pool_repaired[channels // 32, batch](x, out, channels, tokens),
        },
    )


@triton.jit
def logsumexp_planted(x: tl.tensor, out: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    row = tl.program_id(0)
    columns = tl.arange(0, BLOCK)
    logits = tl.load(x + row * n + columns, mask=columns < n, other=-float("inf"))
    peak = tl.max(logits, 0)
    tl.store(out + row, peak + tl.log(tl.sum(tl.exp(logits - peak), 0)))


@triton.jit
def logsumexp_repaired(x: tl.tensor, out: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    row = tl.program_id(0)
    peak = tl.full((), -float("inf"), tl.float32)
    total = tl.full((), 0.0, tl.float32)
    for first in range(0, n, BLOCK):
        columns = first + tl.arange(0, BLOCK)
        logits = tl.load(x + row * n + columns, mask=columns < n, other=-float("inf"))
        higher = tl.maximum(peak, tl.max(logits, 0))
        total = total * tl.exp(peak - higher) + tl.sum(tl.exp(logits - higher), 0)
        peak = higher
    tl.store(out + row, peak + tl.log(total))


def logsumexp() -> Case:
    rows, n = 1024, 32000
    x = normal(rows, n)
    out = zeros(rows)
    return Case(
        out,
        {
            "planted": lambda: logsumexp_planted[(rows,)](x, out, n, 32768, maxnreg=64),
            "repaired": lambda: logsumexp_repaired[(rows,)](x, out, n, 4096, maxnreg=64),
        },
    )


@triton.jit
def expert_counts_planted(ids: tl.tensor, counts: tl.tensor, BLOCK: tl.constexpr) -> None:
    experts = tl.load(ids + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))
    tl.atomic_add(counts + experts, 1, sem="relaxed")


@triton.jit
def expert_counts_repaired(
    ids: tl.tensor, counts: tl.tensor, BLOCK: tl.constexpr, EXPERTS: tl.constexpr
) -> None:
    experts = tl.load(ids + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))
    tl.atomic_add(counts + tl.arange(0, EXPERTS), tl.histogram(experts, EXPERTS), sem="relaxed")


def expert_counts() -> Case:
    n, experts, block = 1 << 19, 64, 1024
    ids = torch.randint(experts, (n,), device=DEVICE, dtype=torch.int32)
    counts = zeros(experts, dtype=torch.int32)
    grid = (n // block,)
    return Case(
        counts,
        {
            "planted": lambda: expert_counts_planted[grid](ids, counts, block),
            "repaired": lambda: expert_counts_repaired[grid](ids, counts, block, experts),
        },
    )


@triton.jit
def largest_magnitude(x: tl.tensor, out: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    peak = tl.zeros((BLOCK,), tl.float32)
    for first in range(tl.program_id(0) * BLOCK, n, tl.num_programs(0) * BLOCK):
        i = first + tl.arange(0, BLOCK)
        peak = tl.maximum(peak, tl.abs(tl.load(x + i, mask=i < n, other=0.0)))
    tl.atomic_max(out, tl.max(peak, 0), sem="relaxed")


@triton.jit
def tensor_amax_planted(x: tl.tensor, out: tl.tensor, n: tl.tensor) -> None:
    largest_magnitude(x, out, n, 512)


@triton.jit
def tensor_amax_repaired(x: tl.tensor, out: tl.tensor, n: tl.tensor) -> None:
    largest_magnitude(x, out, n, 8192)


def tensor_amax() -> Case:
    # The kernel is persistent, with three programs for each of an H100's 132 SMs.
    programs, n = 3 * 132, 48 << 20
    x = normal(n)
    out = zeros(1)
    return Case(
        out,
        {
            "planted": lambda: tensor_amax_planted[(programs,)](x, out, n),
            "repaired": lambda: tensor_amax_repaired[(programs,)](x, out, n),
        },
    )


@triton.jit
def relu_backward_sound(
    x: tl.tensor, gradient: tl.tensor, out: tl.tensor, BLOCK: tl.constexpr
) -> None:
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.where(tl.load(x + i) > 0, tl.load(gradient + i), 0.0))


def relu_backward() -> Case:
    n, block = 1 << 26, 2048
    x = normal(n, dtype=torch.float16)
    gradient = normal(n, dtype=torch.float16)
    out = zeros(n, dtype=torch.float16)
    return Case(out, {"sound": lambda: relu_backward_sound[(n // block,)](x, gradient, out, block)})


CASES: dict[str, Callable[[], Case]] = {
    make.__name__: make
    for make in (matmul, lm_head, mean_pool, logsumexp, expert_counts, tensor_amax, relu_backward)
}


def prepare(kernel: str) -> tuple[Case, Launch]:
    name, _, form = kernel.rpartition("_")
    if name in CASES:
        torch.manual_seed(0)
        case = CASES[name]()
        if form in case.forms:
            return case, case.forms[form]
    raise ValueError("no such kernel")


def microseconds(launch: Launch) -> float:
    # The first launch compiles and loads the kernel, which must not happen during a capture.
    launch()
    torch.cuda.synchronize()
    burst = torch.cuda.CUDAGraph()
    with torch.cuda.graph(burst):
        for _ in range(BURST):
            launch()
    events = [torch.cuda.Event(enable_timing=True) for _ in range(BURSTS + 1)]
    # The burst before the first event warms up, and lets the host run ahead of the device.
    for event in events:
        burst.replay()
        event.record()
    torch.cuda.synchronize()
    milliseconds = [events[i].elapsed_time(events[i + 1]) for i in range(BURSTS)]
    return statistics.median(milliseconds) * 1000 / BURST


def result_of(case: Case, form: str) -> torch.Tensor:
    # Some kernels accumulate, and none should be credited with the other form's output.
    case.output.zero_()
    case.forms[form]()
    return case.output.to(torch.float32, copy=True)


def compare_forms(kernel: str, case: Case) -> None:
    planted, repaired = result_of(case, "planted"), result_of(case, "repaired")
    if not torch.allclose(planted, repaired, rtol=2e-3, atol=2e-3):
        gap = (planted - repaired).abs().max().item()
        print(f"{kernel}: planted and repaired outputs differ by up to {gap}", file=sys.stderr)
    elif not repaired.any():
        print(f"{kernel}: the outputs are all zero", file=sys.stderr)


def for_each_kernel(kernels: list[str], action: Callable[[str, Case, Launch], None]) -> int:
    """Returns the exit status, which is 1 if the action failed for any kernel."""
    status = 0
    for kernel in kernels:
        try:
            action(kernel, *prepare(kernel))
            torch.cuda.synchronize()
            torch.cuda.empty_cache()
        except Exception as error:
            print(f"{kernel}: {type(error).__name__}: {error}", file=sys.stderr)
            status = 1
    return status


def launch_kernels(count: int, kernels: list[str]) -> int:
    def repeat(_kernel: str, _case: Case, launch: Launch) -> None:
        for _ in range(count):
            launch()

    return for_each_kernel(kernels, repeat)


def time_kernels(kernels: list[str]) -> int:
    times: dict[str, float] = {}

    def measure(kernel: str, case: Case, launch: Launch) -> None:
        times[kernel] = round(microseconds(launch), 3)
        if "planted" in case.forms:
            compare_forms(kernel, case)

    status = for_each_kernel(kernels, measure)
    print(json.dumps(times))
    return status


def main(arguments: list[str]) -> int:
    match arguments:
        case ["launch", count, *kernels] if count.isdecimal() and int(count) > 0:
            return launch_kernels(int(count), kernels)
        case ["time", *kernels]:
            return time_kernels(kernels)
    print("usage: kernels.py launch COUNT KERNEL... | kernels.py time KERNEL...", file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
