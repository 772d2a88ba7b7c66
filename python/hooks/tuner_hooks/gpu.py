"""Everything that the hooks need of a GPU."""

import functools
from collections.abc import Callable

import torch

DEVICE_TYPE = "cuda"

_TIMED_CALLS = 8
# This takes a few milliseconds, in which the host queues the calls.
_DELAY_CYCLES = 10_000_000
_COPIED_BYTES = 128 << 20
_GEMM_SIZE = 4096


def is_capturing() -> bool:
    return torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()


def microseconds_of(work: Callable[[], object]) -> float:
    """Returns the GPU's time for one call, without the host's."""
    work()
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.cuda._sleep(_DELAY_CYCLES)
    start.record()
    for _ in range(_TIMED_CALLS):
        work()
    end.record()
    end.synchronize()
    return 1000 * start.elapsed_time(end) / _TIMED_CALLS


@functools.cache
def bytes_per_microsecond() -> float:
    source = torch.zeros(_COPIED_BYTES, dtype=torch.uint8, device=DEVICE_TYPE)
    return 2 * _COPIED_BYTES / microseconds_of(source.clone)


@functools.cache
def flops_per_microsecond(dtype: torch.dtype) -> float:
    square = torch.ones(_GEMM_SIZE, _GEMM_SIZE, dtype=dtype, device=DEVICE_TYPE)
    return 2 * _GEMM_SIZE**3 / microseconds_of(lambda: square @ square)
