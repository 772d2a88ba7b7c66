"""A win is confirmed only when it was checked."""

import json
import subprocess
from pathlib import Path

import pytest
from rig import mark, submit
from streams import Reply


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"sanitizer": "not checked: compute-sanitizer is not installed"}, "is not installed"),
        ({"sanitizer": "memcheck clean; racecheck not checked: it ran out of time"}, "out of time"),
        ({"sanitizer": ""}, "the sanitizer did not run"),
        ({"sharing": "shared"}, "another process used the GPU"),
        ({"sharing": "unknown"}, "NVML"),
    ],
)
def test_a_win_that_lacks_a_check_is_unconfirmed_until_resume_makes_it(rig, settings, cause):
    rig.set_worker(**settings)
    best = rig.run("--iterations", 2)["best"]
    assert best["iteration"] != 0 and not best["confirmed"]
    assert cause in best["unconfirmed"]
    assert f"unconfirmed, as {best['unconfirmed']}" in rig.text("report", "out")

    error = rig.tuner("export", "out", status=1)["error"]
    assert cause in error and "tuner resume out" in error and "--unconfirmed" in error
    assert not (rig.folder / "out/export").exists()
    rig.tuner("export", "out", "--unconfirmed", "-o", "anyway")
    assert "unconfirmed" in (rig.folder / "anyway/README.md").read_text()

    rig.set_worker()
    again = rig.tuner("resume", "out")["best"]
    assert (again["iteration"], again["confirmed"]) == (best["iteration"], True)
    rig.tuner("export", "out")
    jobs = len(rig.jobs())
    rig.tuner("resume", "out")
    assert len(rig.jobs()) == jobs


def test_a_refuted_leader_is_not_exported(rig):
    rig.set_model([Reply([mark("time: 60"), mark("race"), submit()])])
    assert rig.run("--iterations", 1)["best"]["iteration"] == 0
    assert "failed its second check" in rig.tuner("export", "out", status=1)["error"]


def test_a_winner_that_is_slower_on_another_distribution_is_refused(rig):
    slow = Reply([mark("time: 70"), mark("slow"), submit()])
    rig.set_model([Reply([mark("time: 90"), submit()]), slow])
    campaign = rig.run("--iterations", 2)
    refuted = campaign["iterations"][1]["refuted"]
    assert refuted["verdict"] == "regression" and "slower than the seed" in refuted["reason"]
    best = campaign["best"]
    assert (best["iteration"], best["confirmed"]) == (1, True)
    assert {each["name"] for each in best["other_distributions"]} == {"positive", "large", "small"}


def test_the_worst_distribution_stands_beside_the_score(rig):
    rig.set_model([Reply([mark("time: 50"), mark("slow"), submit()])])
    best = rig.run("--iterations", 1)["best"]
    worst = best["other_distributions"][0]
    assert worst["speedup_vs_reference"] == pytest.approx(best["speedup_vs_reference"] / 2, 1e-3)
    assert f"{worst['speedup_vs_reference']:.3f}x a script" in rig.text("report", "out")


def test_the_references_algorithm_travels_with_each_job_and_may_not_change(rig):
    rig.set_worker(algorithm="engine 1")
    rig.run("--iterations", 1)
    assert json.loads((rig.folder / "worker.json.memos").read_text()) == {"1": "a plan"}
    rig.set_worker(algorithm="engine 2")
    stopped = rig.tuner("resume", "out", "--iterations", 2, status=3)["stopped"]
    assert "'engine 2' on count=16777216" in stopped and "'engine 1'" in stopped


def test_a_study_scores_only_what_has_passed_the_sanitizer(rig):
    arms = [{"tracer": "none"}]
    design = {"name": "s", "task": "saxpy", "agent": "search", "arms": arms, "repeats": 1}
    rig.write("study.yaml", design | {"budget": {"iterations": 2}, "targets": [0.5]})

    def run_of(out):
        study = rig.tuner("compare", "study.yaml", "--executor", "worker.yaml", "--out", out)
        return study["arms"][0]["runs"][0], " ".join(study["caveats"])

    checked, _ = run_of("checked")
    assert None not in checked["scores"]
    rig.set_worker(sanitizer="not checked: compute-sanitizer is not installed")
    unchecked, caveats = run_of("unchecked")
    assert unchecked["scores"] == [checked["scores"][0], None, None]
    assert unchecked["measured_scores"] == checked["scores"]
    assert "have not passed the sanitizer, and score nothing: 1, 2" in caveats


@pytest.mark.parametrize("sign", ["busy", "hidden"])
def test_a_job_goes_to_a_free_gpu_first(rig, three_gpus, sign):
    source = Path(__file__).with_name("listing_nvml.cpp")
    library = rig.folder / "libnvidia-ml.so.1"
    subprocess.run(["g++", "-shared", "-fPIC", source, "-o", library], check=True)
    (rig.folder / sign).write_text("3")
    rig.run(executor="local", status=3)
    described, tried = ["3,1,7", "1", "7"], ["7"] * 3 + ["3,1,7"] * 3
    assert (rig.folder / "opened").read_text().split() == described + tried
