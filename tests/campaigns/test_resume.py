"""Whatever ends a campaign, `resume` comes to the same result."""

import hashlib
import itertools
import os
import random
import subprocess
import sys
import time

import pytest
from rig import ROOT, Raw, mark, submit
from streams import Reply

MOVES = [
    [submit(ITEMS=2)],
    [("revert", {"iteration": 0}), mark("time: 90"), submit(), submit(THREADS=512)],
    [("revert", {"iteration": 0}), mark("wrong"), submit(), ("revert", {})],
    [("sweep", {"knobs": {"ITEMS": [1, 2]}}), submit()],
    [("read_source", {}), ("build", {})],
]


def by_its_request(request):
    """So any difference in what the model is told changes all that follows."""
    number = int.from_bytes(hashlib.sha256(request.text.encode()).digest()[:4])
    return Reply(MOVES[number % len(MOVES)], input_tokens=len(request.text) // 3)


def contents(rig, out):
    return [
        rig.query(statement, out)
        for statement in (
            "SELECT number, source_sha256, knobs, hypothesis, score, report FROM iterations",
            "SELECT * FROM trials",
            "SELECT * FROM messages",
            "SELECT step, json FROM sweep_points",
            "SELECT stopped, json FROM campaign JOIN answers ON confirmation = id",
        )
    ]


def finish_despite_kills(rig, words, out, chance, seconds):
    """Returns the number of kills."""
    for kills in itertools.count():
        begun = (rig.folder / out / "campaign.sqlite").exists()
        process = rig.start(*(["resume", out] if begun else rig.run_words(*words, out=out)))
        time.sleep(chance.uniform(0, seconds * (1 + kills / 30)))
        process.kill()
        errors = process.communicate()[1]
        if process.returncode != -9:
            assert process.returncode == 0, errors
            return kills
    return None


@pytest.mark.parametrize("wanted", [20, pytest.param(200, marks=pytest.mark.long)])
def test_random_kills_change_nothing(rig, wanted):
    rig.set_model(by_its_request, context_tokens=6700, max_tokens=500, patience=4, lineages=2)
    words = ("--iterations", 16)
    stated = rig.run(*words, out="unbroken")["spent"]["tokens"]
    unbroken = [request.text for request in rig.requests]
    jobs = len(rig.jobs()) // 2
    assert rig.query("SELECT max(conversation) FROM messages", "unbroken")[0][0] >= 3
    chance, kills = random.Random(6), 0
    while kills < wanted:
        out = f"killed-{kills}"
        rig.requests.clear()
        (rig.folder / "worker.json.log").unlink()
        more = finish_despite_kills(rig, words, out, chance, 0.5)
        kills += max(more, 1)
        assert contents(rig, out) == contents(rig, "unbroken")
        # Only what was in flight is done again, and it stays paid for.
        asked = [request.text for request in rig.requests]
        begun = [job for event, job, *_ in rig.jobs() if event == "begin"]
        assert [text for text, _ in itertools.groupby(asked)] == unbroken
        assert len(list(itertools.groupby(begun))) == jobs
        assert len(asked) - len(unbroken) + len(begun) - jobs <= more
        spent = rig.tuner("status", out)["spent"]
        assert spent["requests"] >= len(asked)
        assert spent["tokens"] - spent["estimated_tokens"] == stated


def test_the_search_keeps_its_path_through_kills(rig):
    rig.run("--iterations", 7, out="unbroken")
    assert finish_despite_kills(rig, ("--iterations", 7), "killed", random.Random(1), 0.25) > 0
    assert contents(rig, "killed") == contents(rig, "unbroken")


def test_a_reply_is_kept_though_its_worker_is_lost_and_an_outage_loses_nothing(rig):
    rig.set_model([Reply([submit("kept", ITEMS=2)]), *[Raw(503)] * 6, Reply([submit(ITEMS=4)])])
    rig.set_worker(lost=True)
    assert "rebooted" in rig.run("--iterations", 2, status=3)["stopped"]
    rig.set_worker()
    campaign = rig.tuner("resume", "out", status=3)
    assert campaign["iterations"][0]["hypothesis"] == "kept"
    assert campaign["best"]["confirmed"]
    best = rig.tuner("resume", "out")["best"]
    assert (best["iteration"], best["confirmed"]) == (2, True)
    assert best["speedup_vs_reference"] == pytest.approx(100 / 122.56, rel=1e-3)


def test_a_changed_task_toolkit_gpu_or_reference_is_refused(rig, monkeypatch):
    task = rig.folder / "task.yaml"
    original = (ROOT / "configs/saxpy.yaml").read_text()
    task.write_text(original)
    rig.run("--iterations", 1, task="task.yaml")

    def complaint(status=2):
        rig.text("resume", "out", "--iterations", 2, status=status)
        return rig.errors

    task.write_text(original.replace("1.0e-6", "1.0e-3"))
    assert "has changed" in complaint()
    task.write_text(original + "# Only a comment.\n")
    rig.set_worker(gpu="other GPU")
    assert "an other GPU" in complaint()
    rig.set_worker(reference="a newer script")
    assert "the reference is now a newer script" in complaint(3)
    rig.set_worker()
    with monkeypatch.context() as patch:
        nvcc = rig.folder / "toolkit/nvidia/cu13/bin/nvcc"
        nvcc.parent.mkdir(parents=True)
        nvcc.write_text("#!/bin/sh\necho 'release 13.9, V13.9.1'\n")
        nvcc.chmod(0o755)
        patch.setenv("TUNER_NVIDIA", str(rig.folder / "toolkit"))
        assert "this is 13.9.1" in complaint()
    assert rig.query("SELECT count(*) FROM iterations") == [(2,)]
    task.rename(rig.folder / "moved.yaml")
    assert "--task" in complaint()
    assert len(rig.tuner("resume", "out", "--task", "moved.yaml")["iterations"]) == 2


def test_a_disk_that_fills_during_a_request_loses_no_reply(rig, request):
    if "ON_A_SMALL_DISK" not in os.environ:
        if subprocess.run(["unshare", "-rm", "true"]).returncode != 0:
            pytest.skip("this test needs a mount namespace")
        again = ["unshare", "-rm", sys.executable, "-m", "pytest", "-q", __file__, "-k"]
        again += [request.node.name, "--basetemp", rig.folder / "inner"]
        subprocess.run(again, env=os.environ | {"ON_A_SMALL_DISK": "1"}, check=True)
        return
    disk = rig.folder / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", disk], check=True)

    def reply(_):
        if len(rig.requests) == 2:
            subprocess.run(["dd", "if=/dev/zero", f"of={disk}/filler", "bs=4k"])
        return Reply([submit(f"number {len(rig.requests)}")], text="long " * 20000)

    rig.set_model(reply)
    error = rig.run("--iterations", 3, out="disk/out", status=70)["error"]
    assert "the disk is full" in error
    assert "tuner resume" in error
    (disk / "filler").unlink()
    iterations = rig.tuner("resume", "disk/out")["iterations"]
    assert [each["hypothesis"] for each in iterations] == ["number 1", "number 2", "number 3"]

    os.environ["TUNER_CACHE"] = str(disk / "cache")
    subprocess.run(["mount", "-o", "remount,size=3m", disk], check=True)
    assert "too full to build" in rig.run(out="cramped", status=3)["stopped"]
    subprocess.run(["umount", disk], check=True)
