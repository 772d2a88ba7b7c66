"""What the page draws of a limit, of source lines and of findings. The figures are made up."""

import json
import re
import shutil

import pytest
from rig import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="this test needs chromium")

HOSTILE = "</script><img src=x onerror=\"document.title='owned'\">"
LIMIT = {
    "kind": "memory",
    "share_of_peak": 0.25,
    "microseconds": 200,
    "bytes": 2e8,
    "flops": 4e8,
    "peak_bytes_per_second": 4e12,
    "peak_flops_per_second": 6e13,
}


def drawn(rig, first_finding=None, **changes):
    """The page of a recorded trace, with these changes to its data."""
    rig.text("report", ROOT / "tests/released/0.1/trace", "--html", "page.html")
    page = rig.folder / "page.html"
    head, text, tail = re.split(r'(?<=type="application/json">)(.*)(?=</script>)', page.read_text())
    data = json.loads(text)
    data["traces"][0].update(changes)
    data["traces"][0]["findings"][0].update(first_finding or {})
    page.write_text(head + json.dumps(data).replace("<", "\\u003c") + tail)
    return rig.draw_page()


def test_a_recorded_optimization_shows_the_whole_and_each_part(rig):
    text = rig.text("report", ROOT / "results/programs/convnext", "--html", "page.html")
    for page in ("docs/how-to/speed-up-a-program.md", "docs/measurements.md", "README.md"):
        assert re.search(r"End to end: ([\d.]+)x", text)[1] in (ROOT / page).read_text()
    assert "pip install" not in text
    dom = rig.draw_page()
    widths = [float(x) for x in re.findall(r'<rect x="250"[^>]* width="([\d.]+)"', dom)]
    ratios = [before / after for before, after in zip(widths[::2], widths[1::2], strict=True)]
    assert ratios == pytest.approx([16.53 / 13.81, 474.5 / 50.8, 134.4 / 15.9], rel=0.01)
    assert dom.count("memcheck clean; racecheck clean") == 2


def test_warnings_come_first_then_the_limit_the_findings_and_the_lines(rig):
    lines = [
        {"file": HOSTILE, "line": 7, "text": HOSTILE, "share": 0.8, "instructions": 12345},
        {"file": HOSTILE, "line": 9, "text": "y[at] = sum;", "share": 0.2, "instructions": 10},
    ]
    finding = {"measured": True, "source": f"{HOSTILE}:6-8", "basis": "measured: 534 to 43 us"}
    dom = drawn(rig, finding, limit=LIMIT, lines=lines, warnings=[f"lost {HOSTILE}"])
    in_order = [
        "Warning: lost &lt;/script&gt;",
        "<h2",
        "Bound by memory: 25.0% of the peak",
        "it would take 50.0 µs",
        "200 MB at 1 TB/s, of a peak of 4 TB/s",
        'class="roofline"',
        ">measured<",
        "<code>&lt;/script&gt;",
        ">534 to 43 us<",
        'class="named picked"',
        "80.0%",
        "12,345</td><td>&lt;/script&gt;",
        "Timeline",
    ]
    assert re.search(".*".join(map(re.escape, in_order)), dom, re.DOTALL)
    assert dom.count('class="named') == 1
    assert "<img" not in re.sub(r'"[^"]*"', "", dom)
    # At a quarter of the memory's rate, the point lies log10(4) decades below the roof.
    point, roof = map(float, re.search(r'class="gap" d="M\S+ (\S+)V(\S+)"', dom).groups())
    grid = re.findall(r'<line x1="74" x2="506" y1="(\S+)"', dom)
    assert (point - roof) / (float(grid[0]) - float(grid[1])) == pytest.approx(0.602, abs=0.001)


def test_a_copy_at_its_limit_has_no_place_on_a_roofline(rig):
    dom = drawn(rig, limit=LIMIT | {"flops": 0, "share_of_peak": 0.97})
    assert "It is at its limit: only moving fewer bytes" in dom
    assert "roofline" not in dom and "NaN" not in dom


def test_a_trace_without_metrics_has_only_estimates(rig):
    dom = drawn(rig)
    assert ">estimate<" in dom and "Timeline" in dom
    assert not re.search(">measured<|>Limit<|Source lines|undefined|NaN", dom)


def test_a_profile_leads_from_its_ranking_to_a_kernels_report(rig):
    shutil.copytree(ROOT / "results/tutorial/traces", rig.folder / "out/traces")
    (trace,) = rig.tuner("report", "out/traces")["traces"]
    origin = dict.fromkeys(["operator_name", "module", "shapes", "line"], HOSTILE)
    kernels = [
        {"kernel": {"name": name, "blocks": 2048, "warps_per_block": 1}, "origins": [origin]}
        | {"size_varies": False, "launches": 20, "microseconds": microseconds}
        | dict.fromkeys(["shortest_microseconds", "longest_microseconds"], microseconds / 20)
        for name, microseconds in ((HOSTILE, 5000), (trace["kernel"], 3000))
    ]
    times = {"step": 1000, "steady": 10000, "idle": 2000, "transfer": 0, "left_out": 0}
    profile = {
        **dict.fromkeys(["command", "started", "gpu", "driver"], "made up"),
        **{f"{name}_microseconds": time for name, time in times.items()},
        **{"version": 1, "gpus": 1, "repeats": True, "steps": 10, "kernels": kernels},
        **{"notices": [], "order": [0, 1, 0, 1], "shared_buffers": []},
        "ending": {"text": "exited with status 0", "exit_status": 0},
    }
    (rig.folder / "out/profile.json").write_text(json.dumps(profile))
    dom = rig.page_in_a_browser()
    in_order = ["idle for 20%", "rms_norm", "32% of its memory limit", "not traced", "Bound by"]
    assert re.search(".*".join(in_order), dom, re.DOTALL)
    assert "<img" not in re.sub(r'"[^"]*"', "", dom)
