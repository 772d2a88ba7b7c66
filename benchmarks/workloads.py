"""The program that the overhead benchmark traces: `workloads.py CUBINS ROUNDS SET...`.

It runs each workload in turn, and writes their names and its own timings to $WORKLOADS_OUT.
"""

import fcntl
import json
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import own_kernels
import torch
import torch.nn.functional as functional
import triton_gemm
from own_kernels import Launch
from torch.nn.attention import SDPBackend, sdpa_kernel

BATCH, LENGTH, HEADS = 4, 4096, 16
MATRIX_SIZE = 4096
# Back to back, the chip throttles, and two copies of one kernel differ by more than a percent.
REST_SECONDS = 0.003
# The GPU waits for this long, so that the host has queued a launch and its events by then.
HEAD_START_CYCLES = 1_000_000
CUDNN, FLASH = SDPBackend.CUDNN_ATTENTION, SDPBackend.FLASH_ATTENTION


class Workload(NamedTuple):
    name: str
    kernel: str  # A regex. No two workloads launch the same kernel.
    launch: Launch


def random(*shape: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
    return torch.randn(*shape, device="cuda", dtype=dtype)


def library_attention(
    backend: SDPBackend, causal: bool, head_size: int = 128, dtype: torch.dtype = torch.bfloat16
) -> Launch:
    batch = 1 if dtype == torch.float32 else BATCH
    q, k, v = (random(batch, LENGTH, HEADS, head_size, dtype=dtype).transpose(1, 2) for _ in "qkv")

    def launch() -> torch.Tensor:
        with sdpa_kernel(backend):
            return functional.scaled_dot_product_attention(q, k, v, is_causal=causal)

    return launch


def own_attention(cubin: Path, causal: bool) -> Launch:
    return own_kernels.attention(cubin, [random(BATCH, LENGTH, HEADS, 128) for _ in "qkv"], causal)


def gemm(m: int, n: int, k: int, dtype: torch.dtype = torch.bfloat16) -> Launch:
    return partial(torch.mm, random(m, k, dtype=dtype), random(k, n, dtype=dtype))


def compiled(function: Callable[..., torch.Tensor], *inputs: torch.Tensor) -> Launch:
    options = {"triton.autotune_pointwise": False, "dynamic_scale_rblock": False}
    return partial(torch.compile(function, dynamic=False, options=options), *inputs)


def fitted(cubins: Path) -> list[Workload]:
    """The probes were tuned on these."""
    square, rows = random(MATRIX_SIZE, MATRIX_SIZE), random(16384, 4096)
    floats, weight = random(1 << 26, dtype=torch.float32), random(4096)
    tokens = torch.randint(16384, (16384,), device="cuda")
    product = partial(triton_gemm.multiply, square, square)
    efficient = SDPBackend.EFFICIENT_ATTENTION
    return [
        Workload("cuDNN attention", "cudnn", library_attention(CUDNN, False)),
        Workload(
            "cuDNN attention, causal, fp16, head size 64",
            "cudnn",
            library_attention(CUDNN, True, 64, torch.float16),
        ),
        Workload("FlashAttention-2", "flash_fwd", library_attention(FLASH, False)),
        Workload("fp32 attention", "fmha", library_attention(efficient, False, 64, torch.float32)),
        Workload(
            "our best attention, causal", "^attention", own_attention(cubins / "best.cubin", True)
        ),
        Workload(
            "our seed attention, causal", "^attention", own_attention(cubins / "seed.cubin", True)
        ),
        Workload("cuBLAS GEMM", "nvjet", gemm(4096, 4096, 4096)),
        Workload("Triton GEMM", "triton_product", partial(product, triton_gemm.LARGE_TILES)),
        Workload(
            "Triton GEMM, small tiles", "triton_product", partial(product, triton_gemm.SMALL_TILES)
        ),
        Workload(
            "`layer_norm`",
            "layer_norm",
            partial(functional.layer_norm, rows, [4096], weight, weight),
        ),
        Workload("compiled softmax", "triton_.*__softmax", compiled(lambda x: x.softmax(-1), rows)),
        Workload(
            "float4 copy", "float4_copy", own_kernels.float4_copy(cubins / "copy.cubin", floats)
        ),
        Workload("vector sum", "CUDAFunctor_add", partial(torch.add, floats, floats.flip(0))),
        Workload("`sum` of rows", "reduce_kernel", partial(rows.sum, -1)),
        Workload(
            "`embedding`", "gather_kernel|indexSelect", partial(functional.embedding, tokens, rows)
        ),
        Workload("`silu` of 4 MiB", "silu_kernel", partial(functional.silu, random(1 << 21))),
    ]


def held_out(cubins: Path) -> list[Workload]:
    """These played no part in the tuning."""
    rows, weight = random(16384, 4096), random(4096)
    short_rows = random(65536, 768, dtype=torch.float32)
    images = random(64, 56, 56, 128).permute(0, 3, 1, 2)
    filters = random(128, 3, 3, 128).permute(0, 3, 1, 2)
    labels = torch.randint(4096, (16384,), device="cuda")
    return [
        Workload("cuDNN attention, causal", "cudnn", library_attention(CUDNN, True)),
        Workload(
            "cuDNN convolution",
            "fprop|conv|cudnn",
            partial(functional.conv2d, images, filters, padding=1),
        ),
        Workload("FlashAttention-2, causal", "flash_fwd", library_attention(FLASH, True, 64)),
        Workload("our seed attention", "^attention", own_attention(cubins / "seed.cubin", False)),
        Workload(
            "our persistent attention",
            "^attention",
            own_attention(cubins / "persistent.cubin", False),
        ),
        Workload("cuBLAS GEMM, fp32", "gemm", gemm(2048, 2048, 2048, torch.float32)),
        Workload("cuBLAS GEMM, fp16, 16 rows", "nvjet", gemm(16, 16384, 4096, torch.float16)),
        Workload("`softmax`", "softmax_warp", partial(short_rows.softmax, -1)),
        Workload("`gelu`", "Gelu", partial(functional.gelu, rows)),
        Workload("a transposing copy", "direct_copy", rows.t().contiguous),
        Workload("`cumsum`", "scan", partial(short_rows.cumsum, -1)),
        Workload("`mean` of columns", "reduce_kernel", partial(short_rows.mean, 0)),
        Workload("`max_pool2d`", "max_pool", partial(functional.max_pool2d, images, 2)),
        Workload(
            "compiled RMSNorm", "triton_.*rms", compiled(functional.rms_norm, rows, [4096], weight)
        ),
        Workload(
            "compiled SwiGLU",
            "triton_.*silu",
            compiled(lambda x, y: functional.silu(x) * y, rows, random(16384, 4096)),
        ),
        Workload(
            "compiled cross entropy",
            "triton_.*nll",
            compiled(partial(functional.cross_entropy, reduction="none"), rows, labels),
        ),
    ]


def time_launch(launch: Launch) -> float:
    """In microseconds, by events of our own, and so with all that a tracer puts into the stream."""
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    time.sleep(REST_SECONDS)
    torch.cuda._sleep(HEAD_START_CYCLES)
    start.record()
    launch()
    stop.record()
    stop.synchronize()
    return 1000 * float(start.elapsed_time(stop))


def main() -> None:
    cubins, rounds = Path(sys.argv[1]), int(sys.argv[2])
    torch.manual_seed(1)
    sets = {"fitted": fitted, "held_out": held_out}
    workloads = [(name, each) for name in sys.argv[3:] for each in sets[name](cubins)]
    rows = []
    # Several of these start together, which hides PyTorch's slow import, but each is timed alone.
    with Path(os.environ.get("GPU_LOCK", os.devnull)).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        # With `--skip 1`, these launches have no probes.
        plain = [workload.launch().clone() for _, workload in workloads]
        torch.cuda.synchronize()
        fcntl.flock(lock, fcntl.LOCK_UN)
        fcntl.flock(lock, fcntl.LOCK_EX)
        for (name, workload), expected in zip(workloads, plain, strict=True):
            identical = torch.equal(workload.launch(), expected)
            times = [time_launch(workload.launch) for _ in range(rounds)]
            row = {"set": name, "name": workload.name, "kernel": workload.kernel}
            rows.append(row | {"identical": identical, "microseconds": times})
    Path(os.environ["WORKLOADS_OUT"]).write_text(json.dumps(rows))


if __name__ == "__main__":
    main()
