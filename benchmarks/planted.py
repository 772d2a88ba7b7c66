"""Plants bottlenecks in the shipped kernels, and sets each diagnosis against what its repair gains.

`planted.py FOLDER [CAUSE...]` leaves the traces there; tests/planted/ keeps them.
"""

import json
import re
import subprocess
import sys
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).parent.parent
PRODUCER_LOOP = "++step) {\n    const uint32_t stage = step % STAGES;\n    shared.empty"
FAST_EXP2 = """asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));"""
PERSISTENT = "STAGES=3 OVERLAP=1 PERSISTENT=1"


@dataclass
class Plant:
    """The repair is the seed as it ships."""

    cause: str
    task: str
    shape: str
    edits: dict[str, str] = field(default_factory=dict)
    knobs: str = ""
    repaired_knobs: str = ""


PLANTS = [
    Plant("few_stages", "gemm", "m: 4224, n: 4096, k: 8192", knobs="STAGES=2"),
    Plant(
        "late_release",
        "gemm",
        "m: 4224, n: 4096, k: 8192",
        {"if (step >= 1) release(shared, step - 1)": "if (step >= 3) release(shared, step - 3)"},
    ),
    Plant("tail_wave", "gemm", "m: 1536, n: 3520, k: 8192", repaired_knobs="BLOCK_N=160"),
    # The producer loads ahead past the tile's end, and the consumers wait for all of it to land.
    Plant(
        "last_wait",
        "gemm",
        "m: 4224, n: 4096, k: 2048",
        {
            f"step < tile.steps; {PRODUCER_LOOP}": f"step < tile.steps + 32; {PRODUCER_LOOP}",
            "step * block_k": "step % tile.steps * block_k",
            "- 1, c, sizes);\n": """- 1, c, sizes);
#pragma unroll 1
    for (uint32_t step = tile.steps; step < tile.steps + 32; ++step) {
      release(shared, step - 1);
      shared.full[step % STAGES].wait(step / STAGES % 2);
    }
""",
        },
    ),
    Plant(
        "softmax",
        "flash_attention",
        "batch: 4, length: 4096, causal: false",
        {FAST_EXP2: "result = expf(x * 0.69314718f);"},
        PERSISTENT,
        PERSISTENT,
    ),
    # With 12 tiles in a head and 132 SMs, an SM always gets tiles of the same length.
    Plant(
        "imbalance",
        "flash_attention",
        "batch: 11, length: 1536, causal: true",
        {"paired = causal && PERSISTENT": "paired = false"},
        PERSISTENT,
        PERSISTENT,
    ),
]


def prepare(plant: Plant, folder: Path) -> list[list[str]]:
    """Writes its task and kernel, and returns the commands that judge the plant and the repair."""
    task = (ROOT / "configs" / f"{plant.task}.yaml").read_text()
    task = re.sub(r"(?m)^shapes:\n(  - .*\n)+", f"shapes:\n  - {{{plant.shape}}}\n", task)
    (folder / f"{plant.cause}.yaml").write_text(task)
    source = (ROOT / "kernels" / plant.task / "seed.cu").read_text()
    (folder / f"{plant.task}.cu").write_text(source)
    for old, new in plant.edits.items():
        if old not in source:
            sys.exit(f"the seed of {plant.task} has changed where {plant.cause} is planted")
        source = source.replace(old, new)
    (folder / f"{plant.cause}.cu").write_text(source)
    return [
        [
            "tuner",
            "judge",
            "--json",
            f"{plant.cause}.yaml",
            f"{kernel}.cu",
            "-o",
            f"{plant.cause}/{side}",
        ]
        + [f"--knob={knob}" for knob in knobs.split()]
        for side, kernel, knobs in (
            ("planted", plant.cause, plant.knobs),
            ("repaired", plant.task, plant.repaired_knobs),
        )
    ]


def measure(folder: Path, causes: Collection[str] = ()) -> None:
    print("| planted | µs | top finding | predicted gain, µs | gain of the repair, µs |")
    for plant in PLANTS:
        if causes and plant.cause not in causes:
            continue
        planted, repaired = (
            json.loads(
                subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout
            )["traces"][0]
            for command in prepare(plant, folder)
        )
        top = planted["findings"][0]
        print(
            f"| {plant.cause} | {planted['microseconds']:.0f} | {top['cause']}",
            f"| {top['gain_microseconds']:.0f}",
            f"| {planted['microseconds'] - repaired['microseconds']:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True)
    measure(Path(sys.argv[1]), sys.argv[2:])
