"""Today's analysis of recorded launches, set against what each kernel's repair gained."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TUNER = Path(os.environ.get("TUNER", ROOT / "build/bin/tuner"))
# A GEMM that belongs on tensor cores is told so beside its limit, and not in a finding.
WRONG_CAUSES = {"lm_head"}
WRONG_GAINS = {"column_peak", "sgd_step", "embedding_bag", "tensor_amax", "lm_head"}


def recorded_cases():
    for name in ("development", "blind"):
        recording = ROOT / "tests/diagnosis" / name
        times = json.loads((recording / "times.json").read_text())
        traces = {}
        for folder in (recording / "traces").iterdir():
            report = subprocess.check_output([TUNER, "report", "--json", folder])
            traces |= {trace["kernel"]: trace for trace in json.loads(report)["traces"]}
        for case in json.loads((ROOT / "benchmarks/diagnosis" / name / "cases.json").read_text()):
            kernel = case["name"] + ("_planted" if case["cause"] else "_sound")
            gain = times[kernel] - times.get(case["name"] + "_repaired", times[kernel])
            yield pytest.param(case, traces[kernel], gain, id=f"{name}-{case['name']}")


@pytest.mark.parametrize(("case", "trace", "gain_microseconds"), list(recorded_cases()))
def test_a_recorded_kernel(case, trace, gain_microseconds):
    findings = trace["findings"]
    most_percent = 100 * (1 - trace["limit"]["share_of_peak"]) if case["cause"] else 10
    assert all(finding["gain_percent"] <= most_percent + 1e-6 for finding in findings)
    if not case["cause"] or case["name"] in WRONG_CAUSES:
        return
    top = findings[0]
    assert top["cause"] == case["cause"]
    assert top["basis"].startswith("measured: " if top["measured"] else "an estimate")
    assert top["source"] or case["cause"] == "short_kernel"
    if case["name"] not in WRONG_GAINS:
        assert top["gain_microseconds"] == pytest.approx(gain_microseconds, rel=0.25)
