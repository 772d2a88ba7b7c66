"""Forty problems of KernelBench (Ouyang et al., 2025), as a folder for `tuner run`.

python3 public_suite.py draw KERNELBENCH FOLDER: copies them from the folder that holds level1/.
python3 public_suite.py means RESULTS: prints the run's means, with and without the shortcuts.
"""

import json
import random
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

SEED = 2027
PROBLEMS = [(level, number) for level in (1, 2) for number in range(1, 101)]
DRAWN = sorted(random.Random(SEED).sample(PROBLEMS, 40))

# These are model-labelled, from the problems' code at commit 423217d and before any run.
SHORTCUTS = {
    (1, 4): "every sum of a million positive terms is nearly the same",
    (1, 90): "the running product underflows to zero after about 100 columns",
    (2, 9): "ReLU zeroes nearly every output",
    (2, 64): "log-sum-exp gives nearly the same for every row",
}


def task_name(level: int, number: int) -> str:
    return f"level{level}_{number}"


def draw(kernelbench: Path, folder: Path) -> None:
    folder.mkdir()
    for level, number in DRAWN:
        (file,) = (kernelbench / f"level{level}").glob(f"{number}_*.py")
        shutil.copy(file, folder / f"{task_name(level, number)}.py")


def print_means(results: Path) -> None:
    report = json.loads(subprocess.check_output(["tuner", "report", "--json", results]))
    speedups = {each["name"]: each["speedup"] for each in report["tasks"] if each["speedup"]}
    for each in report["tasks"]:
        if not each["speedup"]:
            print(f"{each['name']} has no time: {each['standing']}")
    shortcuts = {task_name(*each) for each in SHORTCUTS}
    for title, left_out in (("with", set()), ("without", shortcuts)):
        kept = [each for name, each in speedups.items() if name not in left_out]
        mean = statistics.geometric_mean(kept)
        print(f"{title} shortcuts: {mean:.3f}x over {len(kept)} problems")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["draw", kernelbench, folder]:
            draw(Path(kernelbench), Path(folder))
        case ["means", results]:
            print_means(Path(results))
        case _:
            sys.exit(__doc__)
