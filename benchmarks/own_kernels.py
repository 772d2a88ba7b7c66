"""Launches of our own CUDA kernels on PyTorch's tensors, through the driver."""

import ctypes
import math
from collections.abc import Callable
from pathlib import Path

import torch

Launch = Callable[[], torch.Tensor]


def driver(function: str, *arguments: object) -> None:
    if status := getattr(ctypes.CDLL("libcuda.so.1"), function)(*arguments):
        raise RuntimeError(f"{function} failed with status {status}")


def tensor_map(tensor: torch.Tensor, rows: int, room: ctypes.Array[ctypes.c_char]) -> int:
    """Encodes boxes of so many rows into `room`, and returns the map's address."""
    address = (ctypes.addressof(room) + 127) // 128 * 128
    wide, narrow = ctypes.c_uint64 * 4, ctypes.c_uint32 * 4
    bf16, swizzle_128_bytes, promote_128_bytes = 9, 3, 2
    driver(
        "cuTensorMapEncodeTiled",
        ctypes.c_void_p(address),
        bf16,
        4,
        ctypes.c_void_p(tensor.data_ptr()),
        wide(*reversed(tensor.shape)),
        wide(*(2 * stride for stride in reversed(tensor.stride()[:3]))),
        narrow(64, 1, rows, 1),
        narrow(1, 1, 1, 1),
        0,
        swizzle_128_bytes,
        promote_128_bytes,
        0,
    )
    return address


def load(cubin: Path, kernel: str) -> ctypes.c_void_p:
    module, function = ctypes.c_void_p(), ctypes.c_void_p()
    driver("cuModuleLoadData", ctypes.byref(module), cubin.read_bytes())
    driver("cuModuleGetFunction", ctypes.byref(function), module, kernel.encode())
    return function


def attention(cubin: Path, inputs: list[torch.Tensor], causal: bool) -> Launch:
    """As the `plan` of seed.cubin, persistent.cubin or best.cubin launches it."""
    output = torch.empty_like(inputs[0])
    function = load(cubin, "attention_causal" if causal else "attention_full")
    most_dynamic_shared_bytes, shared_bytes = 8, 227 * 1024
    driver("cuFuncSetAttribute", function, most_dynamic_shared_bytes, shared_bytes)
    batch, length, heads, _ = output.shape
    blocks = torch.cuda.get_device_properties(0).multi_processor_count
    if cubin.stem == "seed":
        blocks = batch * heads * math.ceil(length / 128)
    rooms = [ctypes.create_string_buffer(256) for _ in range(4)]
    pointer, sizes = ctypes.c_void_p(output.data_ptr()), (ctypes.c_int * 3)(batch, length, heads)

    def launch() -> torch.Tensor:
        maps = [tensor_map(tensor, 128, room) for tensor, room in zip(inputs, rooms, strict=False)]
        to = tensor_map(output, 16, rooms[3]) if cubin.stem == "best" else ctypes.addressof(pointer)
        arguments = (ctypes.c_void_p * 5)(*maps, to, ctypes.addressof(sizes))
        shape = (blocks, 1, 1, 384, 1, 1)
        driver("cuLaunchKernel", function, *shape, shared_bytes, None, arguments, None)
        return output

    return launch


def float4_copy(cubin: Path, source: torch.Tensor) -> Launch:
    output = torch.empty_like(source)
    function = load(cubin, "float4_copy")
    vectors = source.nbytes // 16
    values = (
        ctypes.c_void_p(source.data_ptr()),
        ctypes.c_void_p(output.data_ptr()),
        ctypes.c_uint32(vectors),
    )

    def launch() -> torch.Tensor:
        arguments = (ctypes.c_void_p * 3)(*map(ctypes.addressof, values))
        shape = (math.ceil(vectors / 256), 1, 1, 256, 1, 1)
        driver("cuLaunchKernel", function, *shape, 0, None, arguments, None)
        return output

    return launch
