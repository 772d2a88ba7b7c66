"""The probes' overhead on everyday kernels, and how well a sample agrees with a full trace."""

import json
import math
import os
import re
import statistics
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from cubins import compile_cubin

Json = dict[str, Any]

HERE = Path(__file__).parent
REPEATS = 60
SEED = HERE.parent / "kernels/flash_attention/seed.cu"
TILES = "BLOCK_M=128 BLOCK_N=128"
CUBINS = {
    "seed": (SEED, f"{TILES} STAGES=2 OVERLAP=0 PINGPONG=0 PERSISTENT=0"),
    "persistent": (SEED, f"{TILES} STAGES=3 OVERLAP=1 PINGPONG=0 PERSISTENT=1"),
    "best": (
        HERE.parent / "results/best/flash_attention.cu",
        f"{TILES} STAGES=2 OVERLAP=1 PINGPONG=1 PERSISTENT=1 LAZY=4",
    ),
    "copy": (HERE / "float4_copy.cu", ""),
}
# The kernels that make inputs, compare outputs or delay the stream.
OTHER_KERNELS = "distribution|flip_|spin_kernel|CompareEq|and_kernel|Fill"
# Inductor times several forms of a reduction, which uses up their repeats, and keeps the fastest.
AUTOTUNED = "triton_red_"
RUNS = {
    "default": [],
    "full": ["--full"],
    "memory": ["--probes", "memory"],
}


def compile_all(folder: Path) -> None:
    with ThreadPoolExecutor() as pool:
        jobs = [
            pool.submit(compile_cubin, source, folder / f"{name}.cubin", knobs)
            for name, (source, knobs) in CUBINS.items()
        ]
    for job in jobs:
        job.result()


def start(folder: Path, run: str, sets: list[str]) -> subprocess.Popen[bytes]:
    """Copies would run beside another run's timings, so there are none."""
    options = ["--kernel", f"^(?!.*({OTHER_KERNELS}))", "--skip", "1", "--repeats", str(REPEATS)]
    options += ["--timeout", "20", "--no-sampling", "--no-copy", *RUNS[run]]
    program = [sys.executable, "-B", f"{HERE}/workloads.py", str(folder), str(REPEATS), *sets]
    with (folder / f"{run}.json").open("w") as report:
        return subprocess.Popen(
            ["tuner", "trace", "--json", "-o", folder / run, *options, "--", *program],
            stdout=report,
            env=os.environ
            | {"GPU_LOCK": f"{folder}/lock", "WORKLOADS_OUT": f"{folder}/{run}-workloads.json"},
        )


def read_run(folder: Path, run: str) -> list[tuple[Json, Json]]:
    """Each workload with its trace. Both lists are in the order of the launches."""
    traces = json.loads((folder / f"{run}.json").read_text())["traces"]
    pairs = []
    for workload in json.loads((folder / f"{run}-workloads.json").read_text()):
        matches = [each for each in traces if re.search(workload["kernel"], each["kernel"])]
        if not matches:
            sys.exit(f"{run}: {workload['name']} has no trace")
        trace = matches[0]
        if trace["kernel"].startswith(AUTOTUNED):
            trace = min(matches, key=lambda each: each["microseconds"] or math.inf)
        traces.remove(trace)
        if not workload["identical"]:
            sys.exit(f"{run}: the probes changed the output of {workload['name']}")
        pairs.append((workload, trace))
    return pairs


def outside_percent(workload: Json, trace: Json) -> float:
    """By the program's own events. Its launches run plain, probed, probed, plain, and so on."""
    times = workload["microseconds"]
    extra = [
        probed - plain
        for first, second, third, fourth in zip(*(times[at::4] for at in range(4)), strict=True)
        for plain, probed in ((first, second), (fourth, third))
    ]
    return float(100 * statistics.median(extra) / trace["microseconds"])


def shares_by_kind(trace: Json) -> Counter[tuple[str, str]]:
    """Helper warps are left out. Many live for a microsecond, so their shares vary in any trace."""
    shares: Counter[tuple[str, str]] = Counter()
    for role in trace["roles"]:
        for phase in role["phases"] if role["name"] != "helper" else []:
            shares[role["name"], phase["kind"]] += phase["share"]
    return shares


def gains(trace: Json) -> Counter[str]:
    return Counter({each["cause"]: each["gain_percent"] / 100 for each in trace["findings"]})


def largest_difference_points(ours: Counter[Any], theirs: Counter[Any]) -> float:
    return 100.0 * max((abs(ours[key] - theirs[key]) for key in {*ours, *theirs}), default=0)


def describe(trace: Json) -> str:
    percent = trace["overhead_percent"]
    return "not measured" if percent is None else f"{percent:+.1f}%"


def score(folder: Path) -> None:
    report = json.loads((folder / "default.json").read_text())
    print(f"{report['gpu']}, driver {report['driver']}")
    print("| set | kernel | µs | default | error | from outside | full | memory", end=" ")
    print("| shares differ | gains differ | lost records | lost occupancy |")
    for (workload, default), (_, full), (_, memory) in zip(
        *(read_run(folder, run) for run in RUNS), strict=True
    ):
        is_timed = default["overhead_percent"] is not None
        is_timed_outside = is_timed and not default["kernel"].startswith(AUTOTUNED)
        cells = [
            workload["set"],
            workload["name"],
            f"{default['microseconds'] or 0:.0f}",
            describe(default),
            f"{default['overhead_error_percent']:.2f}" if is_timed else "",
            f"{outside_percent(workload, default):+.1f}%" if is_timed_outside else "",
            describe(full),
            describe(memory),
            f"{largest_difference_points(shares_by_kind(default), shares_by_kind(full)):.1f}",
            f"{largest_difference_points(gains(default), gains(full)):.1f}",
            f"{default['lost_records']}, {memory['lost_records']}",
            f"{default['occupancy_lost_percent']:.0f}%",
        ]
        print("|", " | ".join(cells), "|")


def record(folder: Path, sets: list[str]) -> None:
    runs = [start(folder, run, sets) for run in RUNS]
    if any([run.wait() for run in runs]):
        sys.exit("a traced run failed")


def measure(folder: Path) -> None:
    compile_all(folder)
    record(folder, ["fitted", "held_out"])
    score(folder)
