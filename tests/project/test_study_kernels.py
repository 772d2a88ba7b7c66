"""The kernels for a study of tracers, with a made-up judge."""

import json
import runpy
from pathlib import Path

STUDY = Path(__file__).parents[2] / "benchmarks/study"
SCRIPT = runpy.run_path(STUDY / "prepare_study.py")


def test_every_patch_changes_the_code_and_leaves_no_comment_of_its_own(tmp_path):
    def comments(source):
        return {line.partition("//")[2] for line in source.splitlines()}

    kernels = SCRIPT["write_kernels"](tmp_path)
    assert len(kernels) >= 30
    for kernel in kernels:
        best, slow = kernel.task.with_name("best.cu").read_text(), kernel.source.read_text()
        assert slow != best
        assert comments(slow) <= comments(best), kernel.source.name


def test_each_step_gets_its_own_tasks_best_and_seeds_go_to_whole_runs(tmp_path):
    SCRIPT["prepare"](
        tmp_path / "study", lambda _: {x: len(x.parent.name) for x in SCRIPT["TASKS"]}
    )
    steps, held_out, whole_runs = (
        json.loads((tmp_path / f"study/{name}.yaml").read_text())["tasks"]
        for name in ("single_steps", "held_out_steps", "whole_runs")
    )
    assert len(steps) >= 30
    assert len({each["task"] for each in steps}) >= 10
    assert all(each["best"] == len(each["kernel"].rpartition("_")[0]) for each in steps)
    assert len(held_out) == 7
    assert not any(each in steps for each in held_out)
    assert len(whole_runs) >= 2
    assert all(each["kernel"].endswith("_seed.cu") for each in whole_runs)
