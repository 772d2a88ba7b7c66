"""Sets our diagnosis and Nsight Compute's against what each repair gained."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cases import RULES, TIMES, TRACES, Case, read_results
from ncu_rules import Rule, top_rule

GAIN_TOLERANCE = 0.25
LEAST_REPAIR = 0.25
MOST_PROMISED = 0.10


@dataclass
class Verdict:
    """What one tool said of one kernel. Gains are in microseconds."""

    top: str = "nothing"
    gain: float = 0
    names_fault: bool = False
    names_fault_anywhere: bool = False
    promised: float = 0
    measured: bool = False


@dataclass
class Row:
    """A verdict is None where the tool gave no result, and `gain` where there is no repair."""

    case: Case
    microseconds: float
    gain: float | None
    limit: str
    ours: Verdict | None
    ncu: Verdict | None

    def is_close(self, verdict: Verdict) -> bool:
        return self.gain is not None and abs(verdict.gain - self.gain) <= GAIN_TOLERANCE * self.gain

    def overpromises(self, verdict: Verdict) -> bool:
        return verdict.promised > MOST_PROMISED * self.microseconds

    def cells(self, verdict: Verdict | None) -> list[str]:
        if verdict is None:
            return ["no result", ""]
        if self.case.cause is None:
            return [verdict.top, f"{verdict.gain:.1f} {tick(not self.overpromises(verdict))}"]
        return [
            f"{verdict.top} {tick(verdict.names_fault)}",
            f"{verdict.gain:.1f} {tick(self.is_close(verdict))}",
        ]


def tick(is_right: bool) -> str:
    return "✓" if is_right else "✗"


def read_traces(tuner: str, out: Path) -> dict[str, Any]:
    """Returns the latest explained trace of each kernel."""
    traces: dict[str, Any] = {}
    for folder in sorted((out / TRACES).glob("*")):
        command = [tuner, "report", "--json", str(folder)]
        report = subprocess.run(command, stdout=subprocess.PIPE, timeout=600, check=False)
        try:
            traces |= {trace["kernel"]: trace for trace in json.loads(report.stdout)["traces"]}
        except (json.JSONDecodeError, KeyError):
            print(f"{folder} gave no report", file=sys.stderr)
    return traces


def our_verdict(findings: list[dict[str, Any]], cause: str | None) -> Verdict:
    if not findings:
        return Verdict()
    gains = [finding["gain_microseconds"] or 0 for finding in findings]
    return Verdict(
        top=findings[0]["cause"],
        gain=gains[0],
        names_fault=findings[0]["cause"] == cause,
        names_fault_anywhere=any(finding["cause"] == cause for finding in findings),
        promised=max(gains),
        measured=bool(findings[0].get("measured")),
    )


def ncu_verdict(rules: list[Rule], cause: str | None, microseconds: float) -> Verdict:
    """Its speed-up is the share of the time that would go. A local one promises nothing."""
    anywhere = any(rule.names(cause) for rule in rules)
    top = top_rule(rules, cause)
    if top is None:
        return Verdict(names_fault_anywhere=anywhere)
    gain = (top.percent or 0) / 100 * microseconds
    is_global = top.scope == "global"
    return Verdict(
        top=top.name if is_global else f"{top.name} (local)",
        gain=gain,
        names_fault=top.names(cause),
        names_fault_anywhere=anywhere,
        promised=gain if is_global else 0,
    )


def describe_limit(limit: dict[str, Any] | None) -> str:
    if not limit:
        return ""
    share = limit.get("share_of_peak")
    return limit["kind"] if share is None else f"{limit['kind']} {share:.0%}"


def make_row(
    case: Case,
    times: dict[str, float],
    trace: dict[str, Any] | None,
    rules: list[dict[str, Any]] | None,
) -> Row:
    microseconds = times[case.diagnosed]
    row = Row(case, microseconds, None, "", None, None)
    if case.cause:
        row.gain = microseconds - times[case.repaired]
    if trace is not None:
        row.limit = describe_limit(trace.get("limit"))
        row.ours = our_verdict(trace["findings"], case.cause)
    if rules is not None:
        row.ncu = ncu_verdict([Rule(**rule) for rule in rules], case.cause, microseconds)
    return row


def print_cells(*cells: str) -> None:
    print("|", " | ".join(cells), "|")


def print_heading(*cells: str) -> None:
    print_cells(*cells)
    print("|" + "---|" * len(cells))


def print_rows(rows: list[Row]) -> None:
    ours, theirs = ("limit", "our top finding", "gain", "measured"), ("ncu's top rule", "gain")
    print_heading("case", "fault", "µs", "the repair gains", *ours, *theirs)
    for row in rows:
        print_cells(
            row.case.name,
            row.case.cause or "none",
            f"{row.microseconds:.1f}",
            "" if row.gain is None else f"{row.gain:.1f}",
            row.limit,
            *row.cells(row.ours),
            "yes" if row.ours and row.ours.measured else "no",
            *row.cells(row.ncu),
        )


def totals(verdicts: list[tuple[Row, Verdict | None]]) -> dict[str, str]:
    """A pair without a result counts as a miss."""
    pairs = [(row, verdict or Verdict()) for row, verdict in verdicts if row.case.cause]
    sound = [(row, verdict) for row, verdict in verdicts if verdict and not row.case.cause]
    marks = {
        "the top finding names the fault": [v.names_fault for _, v in pairs],
        "any finding names it": [v.names_fault_anywhere for _, v in pairs],
        "the top gain is within 25% of the repair's": [row.is_close(v) for row, v in pairs],
        "the top finding and its gain are both right": [
            v.names_fault and row.is_close(v) for row, v in pairs
        ],
        "sound kernels promised over 10%": [row.overpromises(v) for row, v in sound],
        "kernels without a result": [verdict is None for _, verdict in verdicts],
    }
    has_run = any(verdict for _, verdict in verdicts)
    return {
        title: f"{sum(each)} of {len(each)}" if has_run else "not run"
        for title, each in marks.items()
    }


def score(tuner: str, cases: list[Case], out: Path) -> None:
    times, rules = read_results(out / TIMES), read_results(out / RULES)
    timed = [case for case in cases if all(kernel in times for kernel in case.kernels)]
    if not timed:
        sys.exit(f"{out} holds no times of this set")
    traces = read_traces(tuner, out)
    rows = [make_row(c, times, traces.get(c.diagnosed), rules.get(c.diagnosed)) for c in timed]
    print_rows(rows)
    print()
    print_heading("", "tuner", "ncu")
    theirs = totals([(row, row.ncu) for row in rows])
    for title, ours in totals([(row, row.ours) for row in rows]).items():
        print_cells(title, ours, theirs[title])
    weak = [r.case for r in rows if r.gain is not None and r.gain < LEAST_REPAIR * r.microseconds]
    untimed = [case for case in cases if case not in timed]
    for title, listed in (
        ("The repair gains under 25%", weak),
        ("Not timed, so left out", untimed),
    ):
        if listed:
            print(f"\n{title}: {', '.join(case.name for case in listed)}.")
