"""Captures launches from PyTorch, and runs them alone. `captures.py NAME...` is that program."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

KERNELS = {"attention": "cudnn_generated", "product": "nvjet|gemm", "sum": "CUDAFunctor_add"}


def tuner(*words: str | Path) -> tuple[dict[str, Any], str]:
    result = subprocess.run(
        ["tuner", "--json", *words], capture_output=True, text=True, check=False, timeout=120
    )
    if result.returncode != 0:
        sys.exit(result.stdout + result.stderr)
    return json.loads(result.stdout), result.stderr


def measure(folder: Path) -> None:
    program = [sys.executable, "-B", __file__]
    alone = subprocess.check_output([*program, *KERNELS], text=True).split()
    for (name, kernel), digest in zip(KERNELS.items(), alone, strict=True):
        capture, printed = tuner(
            "capture", "--kernel", kernel, "-o", folder / name, "--", *program, name
        )
        relaunch, _ = tuner("relaunch", folder / name)
        gibibytes, held = capture["bytes"] / 2**30, capture["held_milliseconds"]
        print(
            f"{name}, on {capture['gpu']}: {gibibytes:.3f} GiB in {len(capture['buffers'])} "
            f"buffers, held for {held:.1f} ms, {held / gibibytes:.0f} ms a GiB; "
            f"validated: {capture['validated']}; the program's result is the same: "
            f"{digest in printed}; identical: {relaunch['identical']}, "
            f"in {relaunch['changed_bytes'] / 2**20:.1f} MiB that changed",
            flush=True,
        )


def launch(name: str) -> str:
    import torch
    from torch.nn.attention import SDPBackend
    from workloads import MATRIX_SIZE, library_attention, random

    torch.manual_seed(1)
    if name == "attention":
        result = library_attention(SDPBackend.CUDNN_ATTENTION, causal=True)()
    elif name == "product":
        a, b, c = (random(MATRIX_SIZE, MATRIX_SIZE) for _ in range(3))
        result = c.addmm_(a, b)
    else:
        result = random(1 << 28).add_(random(1 << 28))
    return hashlib.sha256(result.contiguous().cpu().view(torch.uint8).numpy()).hexdigest()


if __name__ == "__main__":
    for wanted in sys.argv[1:]:
        print(launch(wanted), flush=True)
