"""Everyday Triton kernels, model-written, each with one planted fault and its repair.

`kernels.py launch COUNT KERNEL...` launches them, and `kernels.py time KERNEL...` prints the
microseconds of each. cases.json names the faults.
"""

import json
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import torch
import triton
import triton.language as tl

BURST, WARM_BURSTS, BURSTS = 20, 3, 7


@dataclass
class Case:
    """`launch` takes the kernel and the number of the launch."""

    output: torch.Tensor
    launch: Callable[[triton.JITFunction, int], object]
    # One repaired launch does the work of this many planted ones, and its time is divided by it.
    batched: int = 1


@triton.jit
def scale_columns_planted(
    x: tl.tensor, scales: tl.tensor, y: tl.tensor, SIDE: tl.constexpr
) -> None:
    column = tl.program_id(0)
    at = tl.arange(0, SIDE) * SIDE + column
    tl.store(y + at, tl.load(x + at) * tl.load(scales + column))


@triton.jit
def scale_columns_repaired(
    x: tl.tensor, scales: tl.tensor, y: tl.tensor, SIDE: tl.constexpr
) -> None:
    columns = tl.arange(0, SIDE)
    at = tl.program_id(0) * SIDE + columns
    tl.store(y + at, tl.load(x + at) * tl.load(scales + columns))


def scale_columns() -> Case:
    side = 4096
    x, scales = torch.randn(side, side, device="cuda"), torch.rand(side, device="cuda")
    y = torch.zeros_like(x)
    return Case(y, lambda kernel, _: kernel[(side,)](x, scales, y, side, num_warps=8))


@triton.jit
def multiply_tile(
    a: tl.tensor, b: tl.tensor, c: tl.tensor, side: tl.tensor, TILE: tl.constexpr
) -> None:
    rows = tl.program_id(1) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(0) * TILE + tl.arange(0, TILE)
    depths = tl.arange(0, 64)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, side, 64):
        left = tl.load(a + rows[:, None] * side + (start + depths)[None, :])
        right = tl.load(b + (start + depths)[:, None] * side + columns[None, :])
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * side + columns[None, :], total.to(tl.float16))


@triton.jit
def matmul_planted(a: tl.tensor, b: tl.tensor, c: tl.tensor, side: tl.tensor) -> None:
    multiply_tile(a, b, c, side, 32)


@triton.jit
def matmul_repaired(a: tl.tensor, b: tl.tensor, c: tl.tensor, side: tl.tensor) -> None:
    multiply_tile(a, b, c, side, 128)


def matmul() -> Case:
    side = 2048
    a, b = (torch.randn(side, side, device="cuda", dtype=torch.float16) for _ in range(2))
    c = torch.zeros_like(a)

    def launch(kernel: triton.JITFunction, _: int) -> None:
        tiles = side // (32 if kernel is matmul_planted else 128)
        kernel[(tiles, tiles)](a, b, c, side, num_warps=4, num_stages=3)

    return Case(c, launch)


@triton.jit
def bias_gradient_planted(
    x: tl.tensor, sums: tl.tensor, ROWS: tl.constexpr, WIDTH: tl.constexpr
) -> None:
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    columns = tl.broadcast_to(tl.arange(0, WIDTH)[None, :], (ROWS, WIDTH))
    tile = tl.load(x + rows[:, None] * WIDTH + columns)
    tl.atomic_add(sums + columns, tile, sem="relaxed")


@triton.jit
def bias_gradient_repaired(
    x: tl.tensor, sums: tl.tensor, ROWS: tl.constexpr, WIDTH: tl.constexpr
) -> None:
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    columns = tl.arange(0, WIDTH)
    tile = tl.load(x + rows[:, None] * WIDTH + columns[None, :])
    tl.atomic_add(sums + columns, tl.sum(tile, axis=0), sem="relaxed")


def bias_gradient() -> Case:
    rows, width, tile_rows = 32768, 128, 64
    x, sums = torch.rand(rows, width, device="cuda"), torch.zeros(width, device="cuda")
    return Case(sums, lambda kernel, _: kernel[(rows // tile_rows,)](x, sums, tile_rows, width))


@triton.jit
def hash_block(keys: tl.tensor, hashes: tl.tensor, modulus: tl.tensor) -> None:
    at = tl.program_id(0) * 512 + tl.arange(0, 512)
    state = tl.load(keys + at).to(tl.uint64)
    for turn in range(16):
        state = (state * 48271 + turn) % modulus
    tl.store(hashes + at, state.to(tl.int32))


@triton.jit
def hash_keys_planted(keys: tl.tensor, hashes: tl.tensor, modulus: tl.tensor) -> None:
    hash_block(keys, hashes, modulus.to(tl.uint64))


@triton.jit
def hash_keys_repaired(keys: tl.tensor, hashes: tl.tensor, MODULUS: tl.constexpr) -> None:
    hash_block(keys, hashes, tl.full((), MODULUS, tl.uint64))


def hash_keys() -> Case:
    count, prime = 1 << 22, 1_000_000_007
    keys = torch.randint(prime, (count,), device="cuda", dtype=torch.int32)
    hashes = torch.zeros_like(keys)
    return Case(hashes, lambda kernel, _: kernel[(count // 512,)](keys, hashes, prime))


@triton.jit
def normalise_row(x: tl.tensor, y: tl.tensor, WIDTH: tl.constexpr) -> None:
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    row = tl.load(x + at)
    centred = row - tl.sum(row) / WIDTH
    tl.store(y + at, centred * tl.rsqrt(tl.sum(centred * centred) / WIDTH + 1e-5))


@triton.jit
def layer_norm_planted(x: tl.tensor, y: tl.tensor, WIDTH: tl.constexpr) -> None:
    normalise_row(x, y, WIDTH)


@triton.jit
def layer_norm_repaired(x: tl.tensor, y: tl.tensor, WIDTH: tl.constexpr) -> None:
    normalise_row(x, y, WIDTH)


def layer_norm() -> Case:
    rows, width = 2048, 16384
    x = torch.randn(rows, width, device="cuda")
    y = torch.zeros_like(x)

    def launch(kernel: triton.JITFunction, _: int) -> None:
        kernel[(rows,)](x, y, width, num_warps=1 if kernel is layer_norm_planted else 16)

    return Case(y, launch)


@triton.jit
def descend(weights: tl.tensor, gradients: tl.tensor, updated: tl.tensor) -> None:
    at = tl.program_id(0) * 512 + tl.arange(0, 512)
    tl.store(updated + at, tl.load(weights + at) - 0.01 * tl.load(gradients + at))


@triton.jit
def sgd_step_planted(weights: tl.tensor, gradients: tl.tensor, updated: tl.tensor) -> None:
    descend(weights, gradients, updated)


@triton.jit
def sgd_step_repaired(weights: tl.tensor, gradients: tl.tensor, updated: tl.tensor) -> None:
    descend(weights, gradients, updated)


def sgd_step() -> Case:
    tensors, size = BURST, 4096
    weights, gradients = (torch.randn(tensors, size, device="cuda") for _ in range(2))
    updated = torch.zeros_like(weights)

    def launch(kernel: triton.JITFunction, number: int) -> None:
        if kernel is sgd_step_planted:
            which = number % tensors
            kernel[(size // 512,)](weights[which], gradients[which], updated[which])
        else:
            kernel[(tensors * size // 512,)](weights, gradients, updated)

    return Case(updated, launch, batched=tensors)


@triton.jit
def vector_add_sound(a: tl.tensor, b: tl.tensor, c: tl.tensor) -> None:
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(c + at, tl.load(a + at) + tl.load(b + at))


def vector_add() -> Case:
    count = 40 << 20
    a, b = (torch.randn(count, device="cuda") for _ in range(2))
    c = torch.zeros_like(a)
    return Case(c, lambda kernel, _: kernel[(count // 1024,)](a, b, c))


CASES = {
    make.__name__: make
    for make in (scale_columns, matmul, bias_gradient, hash_keys, layer_norm, sgd_step, vector_add)
}


def enqueue(case: Case, kernel: str, count: int) -> None:
    for number in range(count):
        case.launch(globals()[kernel], number)


def microseconds(case: Case, kernel: str) -> float:
    """A graph leaves no gaps for the host, and the first bursts bring the clocks up."""
    # The first launch compiles the kernel, which a capture does not allow.
    enqueue(case, kernel, 1)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        enqueue(case, kernel, BURST)
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(WARM_BURSTS + BURSTS)]
    # The GPU is held for some milliseconds, so that the host stays ahead of the shortest bursts.
    torch.cuda._sleep(5_000_000)
    for mark in marks:
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    bursts = [start.elapsed_time(end) for start, end in pairwise(marks)][-BURSTS:]
    return statistics.median(bursts) * 1000 / BURST


def compare(case: Case, name: str) -> None:
    """A repair may change the order of the arithmetic, so floats need only be close."""
    results = []
    for kernel, count in ((f"{name}_planted", case.batched), (f"{name}_repaired", 1)):
        case.output.zero_()
        enqueue(case, kernel, count)
        results.append(case.output.clone())
    if case.output.is_floating_point():
        agree = torch.allclose(*results, rtol=2e-3, atol=2e-3)
    else:
        agree = torch.equal(*results)
    if not agree:
        print(f"{name}: the outputs DIFFER", file=sys.stderr)


def main() -> int:
    match sys.argv[1:]:
        case ["launch", number, *kernels] if number.isdigit():
            count: int | None = int(number)
        case ["time", *kernels]:
            count = None
        case _:
            sys.exit(__doc__)
    times, status = {}, 0
    for kernel in kernels:
        name, _, form = kernel.rpartition("_")
        try:
            torch.manual_seed(0)
            case = CASES[name]()
            if count is not None:
                enqueue(case, kernel, count)
            elif form == "repaired":
                times[kernel] = microseconds(case, kernel) / case.batched
                compare(case, name)
            else:
                times[kernel] = microseconds(case, kernel)
            torch.cuda.synchronize()
            # A profiler that replays a launch saves all the memory that the process holds.
            del case
            torch.cuda.empty_cache()
        except Exception as error:
            print(f"{kernel}: {error!r}", file=sys.stderr)
            status = 1
    if count is None:
        print(json.dumps(times), flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
