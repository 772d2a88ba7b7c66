"""Takes a turn on a GPU that has other jobs. See harness/job/worker_protocol.hpp."""

import importlib
import time
from pathlib import Path

from tuner import gpu

OTHER_JOBS_FILE = Path("other-jobs")
WANTS_TURN_FILE = Path("wants-turn")


def await_turn() -> None:
    if not OTHER_JOBS_FILE.exists():
        return
    gpu.synchronize()
    WANTS_TURN_FILE.touch()
    while OTHER_JOBS_FILE.exists():
        time.sleep(0.002)


def autotune_in_turn() -> None:
    """Inductor times its configurations, and would choose badly beside another job."""
    if not OTHER_JOBS_FILE.exists():
        return
    benchmarker = importlib.import_module("torch._inductor.runtime.benchmarking").benchmarker
    benchmark = benchmarker.benchmark_gpu

    def benchmark_in_turn(*arguments: object, **options: object) -> object:
        if OTHER_JOBS_FILE.exists():
            await_turn()
            # The first result is dropped, since the last turn's process may still be exiting.
            benchmark(*arguments, **options)
        return benchmark(*arguments, **options)

    benchmarker.benchmark_gpu = benchmark_in_turn
