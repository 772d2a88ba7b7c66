"""Times an exported winner of flash_attention beside cuDNN and FlashAttention-3.

python3 attention_peers.py RECORDED.pt

Install the export and FlashAttention-3 first. attention_inputs.py writes the file.
"""

import itertools
import random
import statistics
import sys
from collections.abc import Callable, Iterator

import flash_attn_interface
import torch
import tuned_flash_attention  # noqa: F401
from own_kernels import Launch
from torch.nn.attention import SDPBackend, sdpa_kernel
from workloads import time_launch

HEADS, HEAD_SIZE = 16, 128
BATCHES_AND_LENGTHS = ((16, 1024), (4, 4096), (1, 16384))
ROUNDS = 15
LOAD_MICROSECONDS = 25_000
LARGEST_RELATIVE_ERROR = 0.02


def widened(recorded: torch.Tensor) -> torch.Tensor:
    """Repeats each head up to the task's head size, and keeps its scores."""
    copies = HEAD_SIZE // recorded.size(-1)
    q, k, v = recorded.tile(copies)
    return torch.stack([q / copies**0.5, k, v])


def all_inputs(
    batch: int, length: int, recorded: torch.Tensor
) -> Iterator[tuple[str, list[torch.Tensor]]]:
    q, k, v = torch.randn(3, batch, length, HEADS, HEAD_SIZE)
    yield "standard normal", [q, k, v]
    yield "a query that matches its own key", [q, q, v]
    yield "scores with a deviation of 6", [6 * q, k, v]
    rise = 0.1 / HEAD_SIZE**0.5 * torch.arange(length).view(-1, 1, 1)
    yield "scores that rise by 0.1 a key", [q + 1, k + rise, v]
    if length <= recorded.size(1):
        yield (
            f"recorded, up to {recorded.size(1)} tokens",
            [x[:length].expand_as(q) for x in recorded],
        )


def kernels_on(inputs: list[torch.Tensor], causal: bool) -> dict[str, Launch]:
    q, k, v = (x.bfloat16().contiguous() for x in inputs)
    batch, length, *_ = q.shape
    rows = [x.view(-1, HEAD_SIZE) for x in (q, k, v)]
    by_head = [x.transpose(1, 2) for x in (q, k, v)]

    def ours() -> torch.Tensor:
        sizes = batch, int(causal), HEAD_SIZE, HEADS, length
        return torch.ops.tuned.flash_attention(*rows, *sizes).view_as(q)

    def cudnn() -> torch.Tensor:
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            attention = torch.nn.functional.scaled_dot_product_attention
            return attention(*by_head, is_causal=causal).transpose(1, 2)

    def flash() -> torch.Tensor:
        return flash_attn_interface.flash_attn_func(q, k, v, causal=causal)

    return {"ours": ours, "cuDNN": cudnn, "FlashAttention-3": flash}


def require_agreement(kernels: dict[str, Launch], case: str) -> None:
    expected = kernels["cuDNN"]().float()
    for name, launch in kernels.items():
        error = float((launch() - expected).norm() / expected.norm())
        if not error <= LARGEST_RELATIVE_ERROR:
            sys.exit(f"{case}: {name} differs from cuDNN by {error:.3g}")


def time_under_load(launch: Launch) -> float:
    """In microseconds a call, back to back, after as many calls that are not timed."""
    calls = range(1 + int(LOAD_MICROSECONDS / time_launch(launch)))
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    for event in (start, stop):
        for _ in calls:
            launch()
        event.record()
    stop.synchronize()
    return 1000 * float(start.elapsed_time(stop)) / len(calls)


def speedups(kernels: dict[str, Launch], timer: Callable[[Launch], float]) -> dict[str, float]:
    orders = [random.sample(list(kernels), len(kernels)) for _ in range(ROUNDS)]
    rounds = [{name: timer(kernels[name]) for name in order} for order in orders]
    peers = [name for name in kernels if name != "ours"]
    return {peer: statistics.median(x[peer] / x["ours"] for x in rounds) for peer in peers}


def main(recorded_file: str) -> None:
    torch.manual_seed(1)
    torch.set_default_device("cuda")
    recorded = widened(torch.load(recorded_file).cuda().float())
    found: dict[str, list[float]] = {}
    for (batch, length), causal in itertools.product(BATCHES_AND_LENGTHS, (False, True)):
        for name, inputs in all_inputs(batch, length, recorded):
            kernels = kernels_on(inputs, causal)
            require_agreement(kernels, f"{name}, {batch} x {length}")
            for load, timer in {"rested": time_launch, "sustained": time_under_load}.items():
                for peer, speedup in speedups(kernels, timer).items():
                    found.setdefault(f"{name}, {load}, over {peer}", []).append(speedup)
    print(f"On {torch.cuda.get_device_name()}: the geometric mean of the shapes, and the weakest")
    for row, values in found.items():
        print(f"{statistics.geometric_mean(values):.3f}x  {min(values):.3f}x  {row}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
