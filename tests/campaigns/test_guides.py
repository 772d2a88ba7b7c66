"""Which guides a model gets, and where a campaign shows its leader's limit."""

import hashlib
import json
import re

import pytest
from made_up_metrics import copy_metrics
from rig import ROOT, TRACES, submit
from streams import Reply
from test_compare import compare

GUIDES = {
    "memory": "bound by memory",
    "compute": "bound by compute",
    "launch": "bound by their launch",
    "mma_sync": "pipelines of `mma.sync`",
    "hopper": "guide to Hopper",
    "limits": 'A gain is "measured"',
}
UNKNOWN_LIMIT = {"memory", "compute", "launch"}


def guides_in(request):
    system = request.body["messages"][0]["content"]
    return {name for name, words in GUIDES.items() if words in system}


def guides(rig, tracer, in_trace):
    rig.set_worker(traces=TRACES, in_trace=in_trace)
    rig.set_model([Reply([submit()])])
    rig.run("--iterations", 1, "--tracer", tracer)
    return guides_in(rig.requests[0])


def test_many_launches_are_listed_and_only_the_longest_are_described(rig):
    rig.set_worker(traces=TRACES, in_trace={"metrics": copy_metrics()}, launches=12)
    rig.set_model([Reply([submit()])])
    rig.run("--iterations", 1)
    seen = rig.requests[0].last
    assert seen.count("12 launches in order") == 2
    assert seen.count("at 50% of its memory limit") == 24
    assert seen.count("Trust: ") == 3
    assert "memory limit, in the longest of 12 launches" in rig.text("report", "out")


def test_the_limit_chooses_the_guide_and_shows_in_the_reports(rig):
    assert guides(rig, "splice", {"metrics": copy_metrics()}) == {"memory", "limits"}
    for command in ("status", "report"):
        assert re.search(r"count=16777216 +50% of the memory limit", rig.text(command, "out"))
    limit = rig.tuner("status", "out")["best"]["shapes"][0]["limit"]
    assert limit == {"kind": "memory", "share_of_peak": pytest.approx(0.5, abs=0.01)}


def test_without_metrics_the_source_decides(rig):
    assert guides(rig, "splice", {}) == UNKNOWN_LIMIT | {"limits"}
    assert "reaches" not in rig.text("status", "out")


@pytest.mark.parametrize("tracer", ["none", "ptx"])
def test_another_tracer_learns_nothing_from_the_choice(rig, tracer):
    metrics = copy_metrics(("HMMA.16816.F32", "mma"))
    assert guides(rig, tracer, {"metrics": metrics}) == UNKNOWN_LIMIT


@pytest.mark.parametrize(
    ("opcode", "expected"),
    [("HMMA.16816.F32", {"hopper", "mma_sync"}), ("HGMMA.64x128x16.F32", {"hopper"})],
)
def test_the_traced_mmas_choose_the_pipeline_guide(rig, opcode, expected):
    found = guides(rig, "splice", {"metrics": copy_metrics((opcode, "mma"))})
    assert found & {"hopper", "mma_sync"} == expected


def test_a_study_from_before_these_guides_goes_on_without_them(rig):
    rig.set_model(lambda _: Reply([submit()]))
    compare(rig, repeats=1, executor="spool", status=3)
    added = {"chip", "compute", "host_code", "launch", "limits", "memory", "mma_sync"}
    texts = [file.read_bytes() for file in sorted(ROOT.glob("prompts/*")) if file.stem not in added]
    digest = hashlib.sha256(b"".join(b"%d:%s" % (len(text), text) for text in texts)).hexdigest()
    manifest = json.loads((rig.folder / "out/study.json").read_text())
    rig.write("out/study.json", manifest | {"prompts_sha256": digest})
    assert rig.tuner("resume", "out", "--executor", "worker.yaml")["ended"]
    assert {name for request in rig.requests for name in guides_in(request)} == {"hopper"}
    assert not any('"experiment"' in request.text for request in rig.requests)
