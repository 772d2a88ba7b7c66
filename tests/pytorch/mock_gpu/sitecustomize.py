"""Replaces the two files gpu.py in python/, so that CPU tensors pass for the mock driver's."""

import ctypes
import importlib
import sys
import types

import mock_driver

# Were one freed, the host could reuse memory that the mock still takes for the GPU's.
ADOPTED = []


class MockGpu(types.ModuleType):
    failed_allocations = 0

    @property
    def DEVICE(self):
        return sys.modules["torch"].device("cpu")

    def memory_at(self, address, size):
        torch = sys.modules["torch"]
        return torch.frombuffer((ctypes.c_uint8 * size).from_address(address), dtype=torch.uint8)

    def require(self):
        mock_driver.load()
        importlib.import_module("slow_operator")

    def clear(self, dense):
        ADOPTED.append(dense)
        address, size = dense.data_ptr(), dense.nbytes
        mock_driver.load().mock_adopt(ctypes.c_uint64(address), ctypes.c_size_t(size))
        mock_driver.clear(address, size)

    def start_recording(self):
        mock_driver.load().cuProfilerStart()

    def stop_recording(self):
        mock_driver.load().cuProfilerStop()

    def use_stream(self, handle):
        pass

    def synchronize(self):
        pass

    def release_memory(self):
        pass

    def take_failed_allocations(self):
        count, self.failed_allocations = self.failed_allocations, 0
        return count


class MockCompiling(types.ModuleType):
    """Compiling for the CPU would take half a minute."""

    def import_ahead(self):
        pass

    def compiled(self, function):
        return function


class MockHooksGpu(types.ModuleType):
    """Every span takes as long as its operators are many."""

    DEVICE_TYPE = "cpu"

    def is_capturing(self):
        return False

    def microseconds_of(self, work):
        with sys.modules["torch"].profiler.profile() as profile:
            work()
        return 100.0 * sum(each.cpu_parent is None for each in profile.events())

    def bytes_per_microsecond(self):
        return 1e6

    def flops_per_microsecond(self, dtype):
        return 1e6


sys.modules["tuner_hooks.gpu"] = MockHooksGpu("tuner_hooks.gpu")
sys.modules["tuner.gpu"] = MockGpu("tuner.gpu")
sys.modules["tuner.compiling"] = MockCompiling("tuner.compiling")
