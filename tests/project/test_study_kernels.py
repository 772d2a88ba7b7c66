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


def test_only_correct_kernels_with_a_clear_gain_are_studied(tmp_path):
    def judge(task, source):
        if source.name.endswith("_2.cu"):
            raise SCRIPT["RejectedError"]("wrong_answer")
        if source.name == "best.cu":
            return 3
        return 2 if source.name.endswith(("_1.cu", "_seed.cu")) else 2.9

    SCRIPT["prepare"](tmp_path / "study", judge)
    steps, whole_runs = (
        json.loads((tmp_path / f"study/{name}.yaml").read_text())["tasks"]
        for name in ("single_steps", "whole_runs")
    )
    assert len(steps) == len(list(STUDY.glob("*/task.yaml")))
    assert {(each["kernel"][-5:], each["best"]) for each in steps} == {("_1.cu", 3)}
    assert len(whole_runs) >= 2
    assert all(each["kernel"].endswith("_seed.cu") for each in whole_runs)


def test_a_task_whose_best_kernel_is_wrong_is_judged_only_once(tmp_path):
    judged = []

    def judge(task, source):
        judged.append(source)
        raise SCRIPT["RejectedError"]("wrong_answer")

    assert SCRIPT["choose_kernels"](SCRIPT["write_kernels"](tmp_path), judge) == {}
    assert judged == sorted(STUDY.glob("*/best.cu"))
