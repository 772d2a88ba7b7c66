"""Everything that needs a GPU under PyTorch."""

import ctypes
import functools

import torch

from tuner.errors import UnavailableError

DEVICE = torch.device("cuda", 0)

# The judge allocates beside PyTorch, which would otherwise keep all that the oracle once used.
MOST_CACHED_BYTES = 4 << 30


class _Memory:
    def __init__(self, address: int, size: int) -> None:
        self.__cuda_array_interface__ = {
            "shape": (size,),
            "typestr": "|u1",
            "data": (address, False),
            "version": 2,
        }


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def require() -> None:
    if not torch.cuda.is_available():
        raise UnavailableError(
            f"PyTorch {torch.__version__} cannot use the GPU. Install a build for CUDA, or name "
            "another Python in TUNER_PYTHON"
        )


def memory_at(address: int, size: int) -> torch.Tensor:
    """Wraps bytes that the judge owns."""
    return torch.as_tensor(_Memory(address, size), device=DEVICE)


def use_stream(handle: int) -> None:
    if torch.cuda.current_stream().cuda_stream != handle:
        torch.cuda.set_stream(torch.cuda.ExternalStream(handle, DEVICE))


def synchronize() -> None:
    torch.cuda.synchronize()


def release_memory() -> None:
    if torch.cuda.memory_reserved() > MOST_CACHED_BYTES:
        torch.cuda.empty_cache()


def take_failed_allocations() -> int:
    """Returns how many there were since the last call, including those that an operator caught."""
    count = int(torch.cuda.memory_stats()["num_ooms"])
    torch.cuda.reset_accumulated_memory_stats()
    return count


def clear(dense: torch.Tensor) -> None:
    stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
    address, size = ctypes.c_uint64(dense.data_ptr()), ctypes.c_size_t(dense.nbytes)
    _driver().cuMemsetD8Async(address, 0, size, stream)


def start_recording() -> None:
    _driver().cuProfilerStart()


def stop_recording() -> None:
    _driver().cuProfilerStop()
