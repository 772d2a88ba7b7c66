"""Times, traces and profiles a set of cases, with one process on the GPU at a time."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import ncu_rules
from cases import RULES, TIMES, TRACES, Case, add_results

DIAGNOSED = "_(planted|sound)$"
WARM_LAUNCHES = 2
ATTEMPTS = 3

# Runs a program's kernels, and returns those that need no other attempt.
Stage = Callable[[list[str], list[str]], Collection[str]]


def toolkit_program(name: str) -> str:
    return shutil.which(name) or f"/usr/local/cuda/bin/{name}"


def last_object(output: str) -> dict[str, Any]:
    """Returns the JSON object that starts a line and ends the output, if there is one."""
    start = ("\n" + output).rfind("\n{")
    try:
        return json.loads(output[start:]) if start >= 0 else {}
    except json.JSONDecodeError:
        return {}


def end_group(process: subprocess.Popen[bytes]) -> None:
    """A tool gets some seconds to write what it has. None of its children may stay on the GPU."""
    with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
        os.killpg(process.pid, signal.SIGTERM)
        process.wait(5)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


@dataclass
class Recorder:
    tuner: str
    out: Path
    launches: int
    timeout_seconds: float
    timed_out: bool = False
    ncu_was_refused: bool = False

    def run(self, title: str, command: list[str]) -> str:
        """Returns the command's stdout. Its stderr is logged, and the end of that is shown."""
        start = time.monotonic()
        self.timed_out = False
        # Unlike a pipe, a file keeps what a killed process wrote, and no orphan can block it.
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            try:
                process = subprocess.Popen(
                    command, stdout=stdout, stderr=stderr, start_new_session=True
                )
            except OSError as error:
                print(f"{title}: {error}", flush=True)
                return ""
            try:
                ending = f"exit {process.wait(self.timeout_seconds)}"
            except subprocess.TimeoutExpired:
                self.timed_out, ending = True, "TIMED OUT"
            finally:
                end_group(process)
            stdout.seek(0)
            stderr.seek(0)
            output, errors = (file.read().decode(errors="replace") for file in (stdout, stderr))
        summary = f"{title}: {time.monotonic() - start:.1f} s, {ending}\n"
        with (self.out / "log.txt").open("a") as log:
            log.write(summary + errors[-100_000:])
        print(summary + errors[-1200:], end="", flush=True)
        return output

    def time_kernels(self, program: list[str], kernels: list[str]) -> Collection[str]:
        title = f"time {Path(program[-1]).name}"
        times = last_object(self.run(title, [*program, "time", *kernels]))
        add_results(self.out / TIMES, times)
        return times

    def trace(self, program: list[str], kernels: list[str]) -> Collection[str]:
        traces = self.out / TRACES
        traces.mkdir(exist_ok=True)
        folder = traces / f"{len(list(traces.iterdir())):03}"
        command = [self.tuner, "trace", "--json", "-o", str(folder), "--kernel", DIAGNOSED]
        command += ["--skip", str(WARM_LAUNCHES), "--timeout", "20", "--"]
        command += [*program, "launch", str(self.launches), *kernels]
        report = last_object(self.run(f"trace {Path(program[-1]).name}", command))
        if not report:
            # The tool itself failed, and another attempt would only spend the GPU's time.
            print("tuner printed no report", flush=True)
            return kernels
        refused = {each["name"]: each["reason"] for each in report.get("refused", [])}
        for name, reason in refused.items():
            print(f"{name} was refused: {reason}", flush=True)
        traced = {
            each["kernel"] for each in report.get("traces", []) if each["ending"] == "finished"
        }
        return traced | set(refused)

    def profile(self, program: list[str], kernels: list[str]) -> Collection[str]:
        if self.ncu_was_refused:
            return kernels
        command = [toolkit_program("ncu"), "--set", "full", "--clock-control", "none", "--csv"]
        command += ["--kernel-name", f"regex:{DIAGNOSED}", *program, "launch", "1", *kernels]
        output = self.run(f"ncu {Path(program[-1]).name}", command)
        errors = [line for line in output.splitlines() if line.startswith("==ERROR==")]
        for line in errors[:3]:
            print(line, flush=True)
        rules = ncu_rules.parse(output)
        add_results(
            self.out / RULES, {name: [asdict(rule) for rule in rules[name]] for name in rules}
        )
        self.ncu_was_refused = not rules and "ERR_NVGPUCTRPERM" in output
        return kernels if self.ncu_was_refused else rules

    def complete(self, stage: Stage, program: list[str], kernels: list[str]) -> None:
        """A fault spoils the rest of its process, so the kernels behind it get a new one."""
        for _ in range(ATTEMPTS):
            done = stage(program, kernels)
            missing = [kernel for kernel in kernels if kernel not in done]
            if missing:
                print("no result for", *missing, flush=True)
            kernels = missing[1:]
            if not kernels or self.timed_out:
                return

    def record(self, folder: Path, cases: list[Case], with_ncu: bool) -> None:
        self.out.mkdir(parents=True, exist_ok=True)
        languages = {case.language for case in cases}
        with tempfile.TemporaryDirectory() as scratch:
            programs = {}
            if "cuda" in languages:
                binary = Path(scratch) / "kernels"
                options = ["-arch=sm_90a", "-O3", "-lineinfo", "-std=c++17", "-o", str(binary)]
                self.run("build", [toolkit_program("nvcc"), *options, str(folder / "kernels.cu")])
                if binary.exists():
                    programs["cuda"] = [str(binary)]
            if "triton" in languages:
                programs["triton"] = [sys.executable, "-B", str(folder / "kernels.py")]
            for language, program in programs.items():
                kernels = [k for case in cases if case.language == language for k in case.kernels]
                self.complete(self.time_kernels, program, kernels)
            for stage in (self.trace, self.profile) if with_ncu else (self.trace,):
                for language, program in programs.items():
                    kernels = [case.diagnosed for case in cases if case.language == language]
                    self.complete(stage, program, kernels)
        size = sum(file.stat().st_size for file in self.out.rglob("*") if file.is_file())
        print(f"{self.out} holds {size / 2**20:.1f} MiB")
