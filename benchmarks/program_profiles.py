"""Sets the times of `tuner profile` beside those of PyTorch's profiler."""

import collections
import itertools
import json
import statistics
import subprocess
import sys
from pathlib import Path

PROGRAM = [sys.executable, "-B", str(Path(__file__).parent / "architectures.py")]
# A kernel with less of a step's time than this is compared only as a part of the total.
LEAST_COMPARED_SHARE = 0.02


def demangled(names: list[str]) -> list[str]:
    done = subprocess.run(["c++filt", *names], check=True, capture_output=True, text=True)
    return done.stdout.splitlines()


def peers_times(file: Path, work: str, mode: str) -> dict[str, float]:
    subprocess.run([*PROGRAM, work, mode, "--kernel-times", file], check=True)
    return collections.defaultdict(float, json.loads(file.read_text()))


def describe_ratios(times: dict[str, float], over: dict[str, float]) -> str:
    total = sum(over.values())
    ratios = [times[name] / x for name, x in over.items() if x >= LEAST_COMPARED_SHARE * total]
    return (
        f"{sum(times.values()) / total:.3f}x in all, "
        f"the {len(ratios)} longest from {min(ratios):.3f}x to {max(ratios):.3f}x"
    )


def compare(folder: Path, work: str, mode: str) -> None:
    """The peer runs before and after, which shows how far two runs differ anyway."""
    name = f"{work}-{mode}"
    before = peers_times(folder / f"{name}-before.json", work, mode)
    command = ["tuner", "profile", "--json", "--no-traces", "-o", str(folder / name), "--"]
    profile = json.loads(subprocess.check_output([*command, *PROGRAM, work, mode]))
    after = peers_times(folder / f"{name}-after.json", work, mode)
    rows = profile["kernels"]
    ours: dict[str, float] = collections.defaultdict(float)
    for kernel, row in zip(demangled([each["kernel"] for each in rows]), rows, strict=True):
        ours[kernel] += row["microseconds"] / profile["steps"]
    theirs = {x: statistics.mean([before[x], after[x]]) for x in {*before, *after}}
    print(
        f"{work}, {mode}, on {profile['gpu']}: a step takes {profile['step_microseconds']:.0f} us,",
        f"{profile['idle_share']:.0%} idle\n",
        f" ours over the peer's: {describe_ratios(ours, theirs)}\n",
        f" the peer's second run over its first: {describe_ratios(after, before)}",
        flush=True,
    )


def measure(folder: Path) -> None:
    for work, mode in itertools.product(["decode", "train"], ["eager", "compiled", "graphs"]):
        compare(folder, work, mode)
