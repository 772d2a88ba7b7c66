"""One Triton matrix product. As a program, it prints the overhead of Proton's scopes on it."""

import statistics
import tempfile
import time
from typing import NamedTuple

import torch
import triton
import triton.language as tl
import triton.profiler as proton
import triton.profiler.language as pl


class Tiling(NamedTuple):
    rows: int
    columns: int
    depth: int
    warps: int
    stages: int


LARGE_TILES = Tiling(128, 256, 64, warps=8, stages=3)
SMALL_TILES = Tiling(64, 64, 32, warps=4, stages=2)


@triton.jit
def triton_product(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    size: tl.tensor,
    scoped: tl.constexpr,
    m: tl.constexpr,
    n: tl.constexpr,
    k: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * m + tl.arange(0, m)
    columns = tl.program_id(1) * n + tl.arange(0, n)
    left = a + rows[:, None] * size + tl.arange(0, k)[None, :]
    right = b + tl.arange(0, k)[:, None] * size + columns[None, :]
    total = tl.zeros((m, n), tl.float32)
    for _ in range(0, size, k):
        if scoped:
            pl.enter_scope("load")
        x, y = tl.load(left), tl.load(right)
        if scoped:
            pl.exit_scope("load")
            pl.enter_scope("multiply")
        total = tl.dot(x, y, total)
        if scoped:
            pl.exit_scope("multiply")
        left += k
        right += k * size
    if scoped:
        pl.enter_scope("store")
    tl.store(c + rows[:, None] * size + columns[None, :], total.to(tl.bfloat16))
    if scoped:
        pl.exit_scope("store")


def multiply(
    a: torch.Tensor, b: torch.Tensor, tiling: Tiling, scoped: bool = False
) -> torch.Tensor:
    size = a.shape[0]
    c = torch.empty_like(a)
    grid = (size // tiling.rows, size // tiling.columns)
    triton_product[grid](
        a, b, c, size, scoped, *tiling[:3], num_warps=tiling.warps, num_stages=tiling.stages
    )
    return c


def kernel_microseconds(a: torch.Tensor, tiling: Tiling, scoped: bool) -> float:
    """The kernel's time alone, without the copies that Proton makes around it."""
    multiply(a, a, tiling, scoped)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(5):
            time.sleep(0.004)
            multiply(a, a, tiling, scoped)
            torch.cuda.synchronize()
    events = [event for event in profile.events() if "triton_product" in event.name]
    return float(statistics.median(event.device_time for event in events))


def main() -> None:
    pl.enable_semantic("triton")
    a = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16)
    modes = {"default": "", "tuned": "clock32,sched_stores,time_shift"}
    # With small tiles, Proton drops half of its events.
    tiling = LARGE_TILES
    for name, optimizations in modes.items():
        ratios = []
        for _ in range(4):
            plain = kernel_microseconds(a, tiling, scoped=False)
            with tempfile.TemporaryDirectory() as folder:
                mode = proton.mode.Default(optimizations=optimizations or [])
                proton.start(f"{folder}/profile", backend="instrumentation", mode=mode)
                ratios.append(kernel_microseconds(a, tiling, scoped=True) / plain)
                proton.finalize()
        percent = 100 * (statistics.median(ratios) - 1)
        tiles = f"{tiling.rows} x {tiling.columns}"
        print(f"Proton, {name}, tiles of {tiles}: {percent:+.1f}% on {plain:.0f} µs")


if __name__ == "__main__":
    main()
