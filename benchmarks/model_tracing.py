"""What tracing a whole model costs: the tool's own time, and the probes' overhead."""

import json
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

PROGRAM = [sys.executable, "-B", str(Path(__file__).parent / "llama_step.py")]
# In shorter kernels, a percent is less than a few steps of the GPU's timer.
SHORTEST_LONG_MICROSECONDS = 10


class Run(NamedTuple):
    seconds: float
    stdout: str


def run(command: list[str], cache: Path) -> Run:
    start = time.monotonic()
    ending = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"TUNER_CACHE": str(cache)}
    )
    if ending.returncode != 0:
        sys.exit(f"{command} failed: {ending.stderr[-2000:]}")
    return Run(time.monotonic() - start, ending.stdout)


def describe_overheads(percents: list[float]) -> str:
    if not percents:
        return "none"
    return f"{len(percents)}, median {statistics.median(percents):.1f}%, worst {max(percents):.1f}%"


def trace(folder: Path, mode: str, plain: Run, name: str, options: list[str]) -> None:
    out, cache = str(folder / f"{mode}-{name}"), folder / "cache"
    traced = run(["tuner", "trace", "-o", out, *options, "--", *PROGRAM, mode], cache)
    if re.findall(r"checksum \w+", traced.stdout) != [plain.stdout.strip()]:
        sys.exit(f"{mode}, {name}: the probes changed the result")
    reported = run(["tuner", "report", "--json", out], cache)
    report = json.loads(reported.stdout)
    traces = report["traces"]
    print(
        f"{mode}, {name}: {traced.seconds:.1f} s, {traced.seconds - plain.seconds:+.1f} s;",
        f"{len(traces)} kernels, {len(report['refused'])} refused,",
        f"{sum(each['lost_records'] for each in traces)} records lost,",
        f"{sum(each['occupancy_lost_percent'] > 0 for each in traces)} lost occupancy;",
        f"report --json {reported.seconds:.1f} s",
    )
    timed = [each for each in traces if each["overhead_percent"] is not None]
    long = [each for each in timed if each["span_ns"] >= 1000 * SHORTEST_LONG_MICROSECONDS]
    short = [each for each in timed if each not in long]
    for title, chosen in (("long kernels", long), ("short kernels", short)):
        overheads = describe_overheads([each["overhead_percent"] for each in chosen])
        print(f"  {title}: {overheads}", flush=True)


def measure(folder: Path) -> None:
    # The first run also reads PyTorch from the disk.
    plain = run([*PROGRAM, "decode"], folder)
    trace(folder, "decode", plain, "cold", [])
    (folder / "cache").rename(folder / "decode-cache")
    plain = run([*PROGRAM, "train"], folder)
    print(f"train, plain: {plain.seconds:.1f} s")
    trace(folder, "train", plain, "cold", [])
    trace(folder, "train", plain, "warm", [])
    trace(folder, "train", plain, "no-copy", ["--no-copy", "--no-sampling"])
