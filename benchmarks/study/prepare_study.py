"""Judges the kernels beside this file on the GPU, and writes the study files that use them.

python3 prepare_study.py FOLDER
"""

import dataclasses
import itertools
import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
# A step's score is a share of the possible gain, so with less gain it would be mostly noise.
LEAST_GAIN = 1.1
WHOLE_RUN_ITERATIONS = 8

Judge = Callable[[Path, Path], float]


class RejectedError(Exception):
    pass


@dataclasses.dataclass(frozen=True)
class SlowKernel:
    task: Path
    source: Path
    is_for_whole_runs: bool


def write_kernels(folder: Path) -> list[SlowKernel]:
    kernels = []
    for patch in sorted(HERE.glob("*/*.patch")):
        source = folder / f"{patch.parent.name}_{patch.stem}.cu"
        words = ["patch", "--quiet", "--fuzz=0", f"--output={source}", "best.cu", patch.name]
        subprocess.run(words, cwd=patch.parent, check=True)
        kernels.append(SlowKernel(patch.with_name("task.yaml"), source, patch.stem == "seed"))
    return kernels


def speedup_vs_reference(task: Path, source: Path) -> float:
    words = ["tuner", "judge", str(task), str(source), "--sanitize", "--tracer", "none", "--json"]
    answer = json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=False).stdout)
    if "error" in answer:
        sys.exit(answer["error"])
    if answer["verdict"] != "correct":
        raise RejectedError(f"{source.name}: {answer['verdict']}: {answer['reason']}")
    return float(answer["speedup_vs_reference"])


def is_worth_studying(kernel: SlowKernel, best: float, judge: Judge) -> bool:
    try:
        gain = best / judge(kernel.task, kernel.source)
    except RejectedError as error:
        print(f"{kernel.source.stem} is left out: {error}")
        return False
    is_used = gain >= LEAST_GAIN
    fate = "is used" if is_used else "is left out"
    print(f"{kernel.source.stem} {fate}: the best kernel is {gain:.2f}x as fast")
    return is_used


def choose_kernels(kernels: list[SlowKernel], judge: Judge) -> dict[SlowKernel, float]:
    """Returns the speed-up of the best kernel of each one's task."""
    chosen: dict[SlowKernel, float] = {}
    for task, of_task in itertools.groupby(kernels, lambda kernel: kernel.task):
        try:
            best = judge(task, task.with_name("best.cu"))
        except RejectedError as error:
            print(f"{task.parent.name} is left out: {error}")
            continue
        chosen |= {kernel: best for kernel in of_task if is_worth_studying(kernel, best, judge)}
    return chosen


def write_studies(folder: Path, chosen: dict[SlowKernel, float]) -> None:
    def write(name: str, tracers: list[str], **settings: object) -> None:
        arms = [{"tracer": each} for each in tracers]
        study = {"version": 1, "name": name, "agent": "relay", "arms": arms, **settings}
        (folder / f"{name}.yaml").write_text(json.dumps(study, indent=2) + "\n", encoding="utf-8")

    entries = {x: {"task": str(x.task), "kernel": x.source.name} for x in chosen}
    steps = [{**entries[x], "best": chosen[x]} for x in chosen if not x.is_for_whole_runs]
    seeds = [entries[x] for x in chosen if x.is_for_whole_runs]
    tracers = ["none", "counters", "ptx", "splice"]
    budget = {"iterations": WHOLE_RUN_ITERATIONS, "sweep_points": 0}
    write("single_steps", [*tracers, "intervals"], single_steps=True, tasks=steps)
    write("whole_runs", tracers, budget=budget, tasks=seeds)


def prepare(folder: Path, judge: Judge) -> None:
    folder.mkdir()
    write_studies(folder, choose_kernels(write_kernels(folder), judge))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    prepare(Path(sys.argv[1]).resolve(), speedup_vs_reference)
