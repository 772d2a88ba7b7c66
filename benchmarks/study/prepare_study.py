"""Times each task's best kernel on the GPU, and writes the study files for the slow kernels.

python3 prepare_study.py FOLDER
"""

import dataclasses
import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
WHOLE_RUN_ITERATIONS = 8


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


def time_best_kernel(task: Path) -> float:
    """Returns its speed-up over the reference."""
    source = task.with_name("best.cu")
    words = ["tuner", "judge", str(task), str(source), "--tracer", "none", "--json"]
    answer = json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=False).stdout)
    if "error" in answer:
        sys.exit(answer["error"])
    if answer["verdict"] != "correct":
        sys.exit(f"{task.parent.name}: {answer['verdict']}: {answer['reason']}")
    if answer["gpu_sharing"] == "shared":
        sys.exit("another process is using the GPU")
    return float(answer["speedup_vs_reference"])


def write_studies(folder: Path, kernels: list[SlowKernel], best: dict[Path, float]) -> None:
    def write(name: str, tracers: list[str], **settings: object) -> None:
        arms = [{"tracer": each} for each in tracers]
        study = {"version": 1, "name": name, "agent": "relay", "arms": arms, **settings}
        (folder / f"{name}.yaml").write_text(json.dumps(study, indent=2) + "\n", encoding="utf-8")

    entries = {x: {"task": str(x.task), "kernel": x.source.name} for x in kernels}
    steps = [{**entries[x], "best": best[x.task]} for x in kernels if not x.is_for_whole_runs]
    seeds = [entries[x] for x in kernels if x.is_for_whole_runs]
    tracers = ["none", "counters", "ptx", "splice"]
    budget = {"iterations": WHOLE_RUN_ITERATIONS, "sweep_points": 0}
    write("single_steps", [*tracers, "intervals"], single_steps=True, tasks=steps)
    write("whole_runs", tracers, budget=budget, tasks=seeds)


def prepare(folder: Path, time_best: Callable[[Path], float]) -> None:
    folder.mkdir()
    best = {task: time_best(task) for task in sorted(HERE.glob("*/task.yaml"))}
    write_studies(folder, write_kernels(folder), best)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    prepare(Path(sys.argv[1]).resolve(), time_best_kernel)
