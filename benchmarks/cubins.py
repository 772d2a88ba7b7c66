"""Compiles a kernel for Hopper, as a candidate is compiled."""

import subprocess
from pathlib import Path

SDK = Path(__file__).parent.parent / "sdk"


def compile_cubin(source: Path, cubin: Path, knobs: str = "") -> Path:
    options = ["-std=c++20", "-O3", "-cubin", "-arch=sm_90a", f"-I{SDK}"]
    defines = [f"-D{knob}" for knob in knobs.split()]
    subprocess.run(["nvcc", *options, *defines, source, "-o", cubin], check=True)
    return cubin
