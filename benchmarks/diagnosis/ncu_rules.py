"""Reads Nsight Compute's rules, and says which of our causes each one names."""

import csv
import re
from dataclasses import dataclass

# The rule, words that its text must hold, and the causes for which it gets credit. A rule that
# gives only a symptom gets credit for each fault that its advice would lead an engineer to.
CAUSES = [
    ("UncoalescedGlobalAccess", "", "scattered_access narrow_access"),
    ("MemoryCacheAccessPattern", "", "scattered_access narrow_access"),
    ("MemoryCacheAccessPattern", "local (load|store)", "local_memory"),
    ("MemoryCacheAccessPattern", "DRAM|miss", "l2_misses"),
    ("UncoalescedSharedAccess|SharedMemoryConflicts", "", "bank_conflicts"),
    ("LocalMemory.*|.*Spill.*", "", "local_memory"),
    ("ThreadDivergence", "", "divergence serial_section"),
    ("TheoreticalOccupancy|AchievedOccupancy", "", "low_occupancy"),
    ("IssueSlotUtilization", "", "low_occupancy dependency_chain memory_latency"),
    ("LaunchConfiguration", "", "low_occupancy short_kernel"),
    ("WorkloadImbalance", "", "short_kernel"),
    ("SOLBottleneck", "too small", "short_kernel low_occupancy"),
    ("SOLBottleneck", "latency issues", "memory_latency dependency_chain"),
    ("SOLBottleneck", "DRAM", "l2_misses"),
    ("SOLBottleneck", "analyzing L[12]|the L[12] bottleneck", "small_tiles"),
    ("SOLFPRoofline", "fp64 bound", "fp64"),
    ("FPInstructions|HighPipeUtilization|SlowPipeLimiter", "fp64", "fp64"),
    ("HighPipeUtilization", "very small", "short_kernel low_occupancy"),
    ("HighPipeUtilization", "highest-utilized", "saturated_pipe slow_division"),
    ("SlowPipeLimiter", "", "saturated_pipe slow_division"),
    ("CPIStall", "at a CTA barrier", "barrier serial_section"),
    ("CPIStall", "dependency on a L1TEX", "memory_latency l2_misses local_memory small_tiles"),
    ("CPIStall", "dependency on a L1TEX", "narrow_access scattered_access"),
    ("CPIStall", r"local and global \(LG\)", "narrow_access scattered_access local_memory"),
    ("CPIStall", r"local and global \(LG\)|after EXIT", "atomic_contention"),
    ("CPIStall", "MIO", "bank_conflicts saturated_pipe slow_division small_tiles"),
    ("CPIStall", "execution pipe to be available", "saturated_pipe fp64 slow_division"),
    ("CPIStall", "fixed latency execution dependency", "dependency_chain slow_division"),
    ("CPIStall", "branch target", "divergence"),
    ("CPIStall", "immediate constant cache|fetch an instruction", "short_kernel"),
    (".*", "atomic", "atomic_contention"),
]


@dataclass(frozen=True)
class Rule:
    """`percent` is the estimated speed-up: of the kernel if `scope` is global, else of one unit."""

    name: str
    text: str
    scope: str
    percent: float | None

    def names(self, cause: str | None) -> bool:
        return any(
            cause in causes.split()
            and re.fullmatch(name, self.name)
            and re.search(words, self.text, re.IGNORECASE)
            for name, words, causes in CAUSES
        )


def parse(output: str) -> dict[str, list[Rule]]:
    """Takes what `ncu --csv` printed, and returns the rules of each kernel that it profiled."""
    rules: dict[str, list[Rule]] = {}
    for row in csv.DictReader(line for line in output.splitlines() if line.startswith('"')):
        of_kernel = rules.setdefault(row["Kernel Name"].partition("(")[0], [])
        if row.get("Rule Name"):
            speed_up = row.get("Estimated Speedup")
            of_kernel.append(
                Rule(
                    row["Rule Name"],
                    row["Rule Description"],
                    row.get("Estimated Speedup Type") or "",
                    float(speed_up.replace(",", "")) if speed_up else None,
                )
            )
    return rules


def top_rule(rules: list[Rule], cause: str | None) -> Rule | None:
    """A local estimate is often near 100% and is not the kernel's, so global ones come first.

    Estimates that share a cap are equal, and then the rule that names the cause wins. The rule that
    advises compressible memory is passed over, as an engineer would: it fires on any stream.
    """
    return max(
        (rule for rule in rules if rule.percent is not None and rule.name != "MemoryL2Compression"),
        key=lambda rule: (rule.scope == "global", rule.percent, rule.names(cause)),
        default=None,
    )
