"""The model's tools, its lineages, and the morning page."""

import html
import re
import shutil

import pytest
from rig import TRACES, mark, submit
from streams import Reply


def results(rig, calls, *words):
    """Of these calls, made in one reply."""
    rig.set_model([Reply(calls), Reply([submit("the end")])])
    iterations = 1 + sum(name == "submit" and "knobs" in given for name, given in calls)
    rig.campaign = rig.run("--iterations", iterations, *words)
    return [message["content"] for message in rig.requests[1].body["messages"][3:]]


def test_a_model_edits_builds_reads_sass_and_reverts(rig):
    broken = ("edit_source", {"old": "2 * x[at]", "new": "oops"})
    build, sass = ("build", {}), ("view_sass", {"from": "0x10", "to": 32})
    lines = ("read_source", {"from_line": 16, "to_line": 16})
    said = results(rig, [broken, build, sass, lines, ("revert", {}), build, sass, lines])
    assert "kernel.cu(16): error" in said[1]
    assert said[2].startswith("error: compile_error")
    assert said[3].endswith("\n\n    sums[item] = oops + y[at];")
    assert re.search(r"Used \d+ registers", said[5])
    assert "0 bytes spill stores" in said[5]
    assert [line[:6] for line in said[6].splitlines()[1:]] == ["0x0010", "0x0020"]
    assert "2 * x[at]" in said[7]


def test_a_wrong_call_changes_nothing_and_the_model_hears_why(rig):
    mistakes = [
        ("sweep", {"knobs": {"ITEMS": []}}, "no value"),
        ("edit_source", {"old": "item", "new": "x"}, "more than once"),
        ("edit_source", {"old": "double", "new": "x"}, "does not occur"),
        ("edit_source", {"old": "2 * x", "new": 5}, "new must be given"),
        ("edit_source", [], "must be given"),
        ("edit_source", '{"old": "a', "not JSON"),
        ("edit_sorce", {}, "did you mean edit_source?"),
        ("submit", {}, "hypothesis must be given"),
        ("build", {"knobs": {"ITEMS": 2, "THREADS": 9}}, "128, 256, 512"),
        ("build", {"knobs": {"ITEMS": "3; rm"}}, "whole number"),
        ("build", {"knobs": {"X\n#error": 1}}, "no knob"),
        ("build", {"knob": {}}, "did you mean knobs?"),
        ("sweep", {"knobs": {"ITEMS": [1, 2, 4], "THREADS": [128, 256, 512]}}, "room for 8"),
        ("revert", {"iteration": 1}, "0 to 0"),
        ("revert", {"iteration": -1}, "from 0"),
        ("view_sass", {"from": "0xzz"}, "like 0x09b0"),
        ("view_sass", {"kernel": "saxby"}, "did you mean saxpy?"),
        ("read_source", {"from_line": 999}, "its lines are"),
        ("read_source", {"header": "tuner/v1/hopper.h"}, "did you mean tuner/v1/hopper.cuh?"),
        ("read_source", {"header": "../../../prompts/system.md"}, "no such header"),
        ("query_trace", {}, "no such trace"),
        ("compare", {"shape": "count=1"}, "count=16777216"),
    ]
    rig.set_model([*(Reply([mistake[:2]]) for mistake in mistakes), Reply([submit()])])
    campaign = rig.run("--iterations", 1)
    for request, (*_, complaint) in zip(rig.requests[1:], mistakes, strict=True):
        assert request.last.startswith("error: ") and complaint in request.last
    for key in ("source_sha256", "knobs"):
        assert campaign["iterations"][0][key] == campaign["seed"][key]


def test_a_model_reads_the_sdk_and_asks_for_a_dependent_launch(rig):
    def edit(old, new):
        return ("edit_source", {"old": old, "new": new})

    overlap = edit("scalar(count)}", "scalar(count)}, .overlaps_previous = true")
    first = edit(".launches = {", '.launches = {{.kernel = "saxpy"}, ')
    header = ("read_source", {"header": "tuner/v1/candidate.hpp"})
    rig.set_model([Reply([header]), Reply([overlap, ("build", {})]), Reply([first, submit()])])
    rig.run("--iterations", 1)
    assert "bool overlaps_previous" in rig.requests[1].last
    assert "first launch has no previous one" in rig.requests[2].last
    assert rig.tuner("report", "out")["iterations"][0]["verdict"] == "correct"


def test_nothing_is_spent_behind_a_failed_call_of_the_same_reply(rig):
    missed = ("edit_source", {"old": "double", "new": "x"})
    sweep = ("sweep", {"knobs": {"ITEMS": [1, 2]}})
    first = Reply([mark("time: 90"), missed, sweep, submit("half an edit"), ("build", {})])
    rig.set_model([first, Reply([submit("the whole edit")])])
    campaign = rig.run("--iterations", 1)
    said = [message["content"] for message in rig.requests[1].body["messages"][3:]]
    assert ["was not run" in text for text in said] == [False, False, True, True, False]
    assert campaign["spent"]["sweep_points"] == 0
    assert campaign["iterations"][0]["hypothesis"] == "the whole edit"
    assert campaign["best"]["iteration"] == 1


def test_a_model_hears_that_its_leader_was_refuted_and_can_repair_it(rig):
    repair = ("edit_source", {"old": "// race", "new": ""})
    racy = Reply([mark("time: 60"), mark("race"), submit()])
    rig.set_model([Reply([mark("time: 90"), submit()]), racy, Reply([repair, submit()])])
    campaign = rig.run("--iterations", 5, "--target", 1.4)
    news = rig.requests[2].last
    assert "Iteration 2 was your best" in news and "unsafe: two warps race" in news
    assert "Your best is now iteration 1." in news
    refuted = {"verdict": "unsafe", "reason": "two warps race for a tile"}
    assert [each["refuted"] for each in campaign["iterations"]] == [None, refuted, None]
    assert (campaign["best"]["iteration"], campaign["best"]["confirmed"]) == (3, True)
    assert "// race" not in (rig.folder / "out/best.cu").read_text()
    assert "Iteration 2 led, but failed its second check: two warps" in rig.text("report", "out")


def test_no_sweep_is_offered_without_sweep_points(rig):
    rig.set_model(lambda _: Reply([submit(ITEMS=2)]))
    rig.run("--iterations", 1, "--sweep-points", 0)
    assert "submit" in rig.requests[0].text
    assert "sweep" not in rig.requests[0].text


def test_a_sweep_sets_the_knobs_and_is_counted_apart(rig):
    own = ("edit_source", {"old": "2 * x[at]", "new": "SCALE * x[at]"})
    said = results(rig, [own, ("sweep", {"knobs": {"THREADS": [256, 512], "SCALE": [2]}})])
    assert said[1].startswith("ITEMS=1 SCALE=2 THREADS=512: 0.813x\n")
    assert (rig.campaign["spent"]["iterations"], rig.campaign["spent"]["sweep_points"]) == (1, 2)
    verdict = rig.tuner("judge", "saxpy", "out/best.cu", "--executor", "worker.yaml")
    assert verdict["knobs"] == {"ITEMS": 1, "SCALE": 2, "THREADS": 512}


def test_traces_can_be_queried_and_compared_unless_there_is_no_tracer(rig):
    rig.set_worker(traces=TRACES)
    queries = [{"phase": "softmax"}, {"reference": True}, {"from_us": 10, "to_us": 11}]
    calls = [("query_trace", query) for query in queries]
    said = results(rig, [*calls, ("compare", {}), ("compare", {"other_iteration": 0})])
    assert "MMAs run in" in said[0]
    assert "cudnn_generated" in said[1]
    assert "steps of the kept warps" in said[2]
    assert "consumer, steady: softmax" in said[3]
    assert "0.0 us more" in said[4]

    rig.set_model([Reply([("compare", {})]), Reply([submit()])])
    rig.run("--iterations", 1, "--tracer", "none", out="blind")
    assert "there is no tool compare" in rig.requests[-1].last
    assert "query_trace" not in rig.requests[-1].text


def test_a_stalled_lineage_gives_way_to_another(rig):
    gain, nothing = Reply([mark("time: 90"), submit()]), Reply([submit()])
    rig.set_model([gain, *[nothing] * 6], patience=2, lineages=2)
    iterations = rig.run("--iterations", 7)["iterations"]
    assert [each["lineage"] for each in iterations] == [1, 1, 1, 4, 4, 1, 1]
    assert [each["parent"] for each in iterations] == [0, 1, 2, 0, 4, 1, 6]
    assert "// time: 90" not in rig.requests[3].last
    assert "best is iteration 1" in rig.requests[3].last


def test_a_model_that_only_talks_or_never_submits_is_stopped(rig):
    rig.set_model(lambda _: Reply())
    assert rig.run()["stopped"] == "the model stopped calling tools"
    rig.tuner("resume", "out")
    assert len(rig.requests) == 3
    rig.script = lambda _: Reply([("read_source", {})])
    rig.tuner("hint", "out", "Go on.")
    assert rig.tuner("resume", "out")["stopped"] == "the model submitted nothing in 40 replies"


def test_prompts_can_be_overridden(rig):
    (rig.folder / "mine").mkdir()
    (rig.folder / "mine/hopper.md").write_text("Write for (;;) { spin(); } or {}.")
    rig.set_model([Reply([submit()])], prompts="mine")
    rig.run("--iterations", 1)
    assert "for (;;) { spin(); } or {}." in rig.requests[0].body["messages"][0]["content"]
    (rig.folder / "mine/start.md").write_text("{sorce}")
    assert "did you mean source?" in rig.run(out="other", status=2)["error"]


@pytest.fixture
def night(rig):
    rig.set_worker(traces=TRACES)
    calls = [mark("time: 90"), submit("<img src=x> unroll"), submit("fewer", THREADS=128)]
    rig.set_model([Reply([*calls, ("revert", {}), mark("wrong"), submit("skip the tail")])])
    rig.run("--iterations", 3)
    return rig


def require_the_morning(text, heading):
    for title, part in {
        "Result": "confirmed",
        "What led to the winner": "+31.4% (predicted +5.0%): <img src=x> unroll",
        "Dead ends": "fewer",
        "Rejected": "skip the tail [row 7 was never written]",
        "The winner's changes": "+// time: 90",
        "Spent": "3 of 3",
        "To reproduce it": "tuner judge saxpy.yaml out/best.cu",
    }.items():
        assert part in text.split(heading + title)[1].split("\n" * (heading == "== ") + heading)[0]


def test_the_morning_page_as_text(night):
    text = night.text("report", "out")
    assert text == (night.folder / "out/report.txt").read_text()
    require_the_morning(text, "== ")
    assert " the reference\n" in text
    assert "Findings" in text.partition("== The winner, iteration 1")[2]


@pytest.mark.skipif(not shutil.which("chromium"), reason="this test needs chromium")
def test_the_morning_page_in_a_browser(night):
    shown = night.page_in_a_browser()
    assert shown.count("<circle") == 4
    assert "<img" not in shown
    assert shown.count('class="timeline"') == 2
    require_the_morning(html.unescape(shown), "<h3>")


def test_a_model_in_a_replay_is_warned_of(rig):
    rig.set_model([])
    rig.run("--iterations", 0, task="flash_attention", executor="replay")
    assert "no kernel that it writes gets a time" in rig.errors
