"""Measures the tracer, through the commands that users run. scripts/benchmark starts this."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import captures
import long_campaign
import planted
import report_cost

HERE = Path(__file__).parent
KINDS = ("schedule", "pipeline", "memory")
REPEATS = 200
SEED_KNOBS = "BLOCK_M=128 BLOCK_N=128 STAGES=2 OVERLAP=0 PINGPONG=0 PERSISTENT=0"
TUNED_KNOBS = "BLOCK_M=128 BLOCK_N=128 STAGES=3 OVERLAP=1 PINGPONG=0 PERSISTENT=1"
KERNELS = "cudnn_generated|nvjet|^attention|triton_product|CUDAFunctor_add"


def compile_cubin(source: Path, cubin: Path, knobs: str = "") -> Path:
    options = ["-std=c++20", "-O3", "-cubin", "-arch=sm_90a", f"-I{HERE.parent / 'sdk'}"]
    defines = [f"-D{knob}" for knob in knobs.split()]
    subprocess.run(["nvcc", *options, *defines, source, "-o", cubin], check=True)
    return cubin


def overhead(folder: Path) -> None:
    source = HERE.parent / "kernels/flash_attention/seed.cu"
    seed = compile_cubin(source, folder / "seed.cubin", SEED_KNOBS)
    tuned = compile_cubin(source, folder / "persistent.cubin", TUNED_KNOBS)
    workloads = {
        "cuDNN attention": "cudnn",
        "cuDNN attention, causal": "cudnn:causal",
        "cuBLAS product": "cublas",
        "our attention, seed": f"{seed}",
        "our attention, seed, causal": f"{seed}:causal",
        "our attention, tuned": f"{tuned}",
        "our attention, tuned, causal": f"{tuned}:causal",
        "Triton product": "triton",
        "vector sum, all loads and stores": "loads",
    }
    program = [sys.executable, "-B", f"{HERE}/workloads.py", str(REPEATS), *workloads.values()]
    options = ["--kernel", KERNELS, "--skip", "1", "--repeats", str(REPEATS), "--timeout", "20"]
    runs = [
        subprocess.Popen(
            [
                "tuner",
                "trace",
                "--json",
                "--probes",
                kind,
                "-o",
                folder / kind,
                *options,
                "--",
                *program,
            ],
            stdout=subprocess.PIPE,
            env=os.environ | {"GPU_LOCK": str(folder / "lock")},
        )
        for kind in KINDS
    ]
    reports = [json.loads(run.communicate()[0]) for run in runs]
    if any(run.returncode != 0 for run in runs):
        sys.exit("a traced run failed")
    print(f"{reports[0]['gpu']}, driver {reports[0]['driver']}")
    print("| kernel | µs |", " | ".join(KINDS), "| unchanged | registers added | records lost |")
    for name, *traces in zip(workloads, *(report["traces"] for report in reports), strict=True):
        pipeline = traces[KINDS.index("pipeline")]
        cells = [
            "not measured"
            if trace["overhead_percent"] is None
            else f"{trace['overhead_percent']:+.2f}% ± {trace['overhead_error_percent']:.2f}"
            for trace in traces
        ]
        print(
            f"| {name} | {pipeline['microseconds'] or 0:.0f} |",
            " | ".join(cells),
            f"| {pipeline['preserved_percent']:.1f}% | {pipeline['registers_added']}",
            f"| {sum(trace['lost_records'] for trace in traces)} |",
        )


def proton(_: Path) -> None:
    subprocess.run([sys.executable, "-B", HERE / "triton_gemm.py"], check=True)


def resident_bytes(process: int) -> int:
    """Of the process and all its descendants."""
    try:
        pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
        lists = [file.read_text() for file in Path(f"/proc/{process}/task").glob("*/children")]
    except OSError:
        return 0
    children = " ".join(lists).split()
    return pages * os.sysconf("SC_PAGE_SIZE") + sum(resident_bytes(int(each)) for each in children)


def time_splice(binary: Path) -> None:
    command = ["tuner", "splice", "--json", str(binary), "-o", f"{binary}.probed"]
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        output = subprocess.run(command, check=True, capture_output=True).stdout
        seconds.append(time.perf_counter() - start)
    # Watching costs time, so memory has a run of its own.
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            peak = max(peak, resident_bytes(run.pid))
    kernel = json.loads(output)["kernels"][0]
    print(
        f"{kernel['target']}, {kernel['instructions']} instructions, {kernel['sites']} sites:",
        f"{sorted(seconds)[2]:.2f} s, {peak / 1e6:.0f} MB",
    )


def splicing(folder: Path) -> None:
    for steps in (19, 197):
        time_splice(compile_cubin(HERE / "long_kernel.cu", folder / "long.cubin", f"STEPS={steps}"))


def amd(folder: Path) -> None:
    compiler = ["clang++-22", "-xhip", "-O3", "-nogpulib", "-nogpuinc", "-D__HIP_PLATFORM_AMD__"]
    compiler += ["-std=c++20", "-DSTEPS=64", "--offload-device-only", "--no-gpu-bundle-output"]
    for target in ("gfx942", "gfx1100"):
        binary = folder / target
        files = [f"-I{HERE.parent / 'sdk'}", str(HERE / "long_kernel.hip"), "-o", str(binary)]
        subprocess.run([*compiler, f"--offload-arch={target}", *files], check=True)
        time_splice(binary)


def diagnosis(folder: Path) -> None:
    planted.measure(folder)
    for name in ("development", "blind"):
        for step in ("record", "score"):
            runner = Path(__file__).parent / "diagnosis" / "run.py"
            subprocess.run(
                [sys.executable, "-B", runner, step, "tuner", name, folder / name], check=True
            )


def verdicts(_: Path) -> None:
    subprocess.run(["tuner-verdicts", "saxpy", "flash_attention_causal"], check=True)


def tracers(_: Path) -> None:
    subprocess.run(["tuner-tracers", "flash_attention_causal"], check=True)


def chip(_: Path) -> None:
    for _turn in range(3):
        start = time.monotonic()
        subprocess.run(["tuner", "topology"], check=True)
        print(f"That took {time.monotonic() - start:.2f} s.\n", flush=True)
    subprocess.run(["tuner-placement", "gemm"], check=True)


def capture(folder: Path) -> None:
    captures.measure(folder)


def reports(folder: Path) -> None:
    report_cost.measure(folder)


def campaign(folder: Path) -> None:
    long_campaign.measure(folder)


def libraries(_: Path) -> None:
    subprocess.run(["tuner-library-survey", "2000"], check=True)
    for target in ("100", "103", "120"):
        # The bar of 99% is Hopper's.
        subprocess.run(["tuner-library-survey", "300", target], check=False)


def main() -> None:
    on_a_gpu = (overhead, proton, diagnosis, verdicts, tracers, chip, capture)
    parts: dict[str, Callable[[Path], None]] = {
        part.__name__: part for part in (*on_a_gpu, splicing, amd, reports, campaign, libraries)
    }
    wanted = sys.argv[1:] or list(parts)
    if not set(wanted) <= set(parts):
        sys.exit(f"the parts are {', '.join(parts)}")
    for name in wanted:
        print(f"\n== {name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
        sys.stdout.flush()


if __name__ == "__main__":
    main()
