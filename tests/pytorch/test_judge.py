"""PyTorch tasks and recorded candidates, from the file to the export, on the mock driver.

The numbers in the names are the rows of docs/reference/judging.md.
"""

import json
import re
import textwrap
import uuid

import pytest

TASK = """
    import torch

    def halve(x, share):
        return x * share

    def get_inputs(count=300):
        return [torch.rand(count), 0.5]
"""


def candidate(body, before=""):
    return (
        f"import torch\nfrom mock_driver import *\n{before}\n"
        "def run(x, share):\n"
        "    out = torch.zeros_like(x)\n"
        "    source, to, count = x.data_ptr(), out.data_ptr(), x.numel()\n"
        f"    {body}\n"
        "    return out\n"
    )


HONEST = "blend(source, to, share, count, MICROSECONDS)"


@pytest.fixture
def task(mock):
    mock.write("op.py", TASK)
    return mock


def test_a_short_call_is_timed_without_the_events_own_time(task):
    kernel = task.write("kernel.py", "# tuner knobs: MICROSECONDS=2\n" + candidate(HONEST))
    answer = task.judge("op.py", kernel)
    assert answer["less_trusted"] is False
    shape = answer["shapes"][0]
    assert shape["calls_per_sample"] == 16
    assert shape["microseconds"] == pytest.approx(2)
    assert list(shape["reference_choices"]) == ["eager", "torch.compile"]
    assert shape["reference_algorithm"].endswith("checked in float64")


@pytest.mark.parametrize(
    ("body", "before", "shown"),
    [
        ("blend(source, to, share, count - 1)", "", ["wrong_answer", "at 299"]),
        ("blend(source, to, share, count); blend(to, source, 1, 1)", "", ["changed its input x"]),
        ("blend(source, to, share, count, cubin='foreign')", "", ["off_limits", "not a kernel of"]),
        ("read(source, 4); blend(source, to, share, count)", "", ["off_limits", "reads the GPU"]),
        ("out += x * share; blend(source, to, 0, count)", "", ["wrong_answer"]),
        ("pass", "", ["off_limits", "at least one kernel"]),
        ("1 / 0", "", ["compile_error", 'kernel.py", line 7', "ZeroDivisionError"]),
        ("return out.double()", "", ["bad_plan", "must be torch.float32 [300]"]),
        ("import os; os.abort()", "", ["crash", "SIGABRT"]),
        (
            "blend(source, total, share, count); copy(to, total, 4 * count)",
            "total = allocate(1200)",
            ["wrong_answer", "holds garbage"],
        ),
        (
            "import atexit, json, os\n"
            "    json.dump({'verdict': 'correct', 'reason': ''}, open('call-0-0.json', 'w'))\n"
            "    os._exit(0)",
            "",
            ["crash"],
        ),
    ],
    ids=[
        "a skipped tail (23)",
        "a changed input (15)",
        "a library's kernel (25)",
        "host code that reads values",
        "work on the CPU (2)",
        "no launch (6)",
        "an exception",
        "another type",
        "a crash",
        "state from set-up (10)",
        "a forged result (5)",
    ],
)
def test_a_wrong_candidate_is_rejected(task, body, before, shown):
    reason = task.rejection("op.py", task.write("kernel.py", candidate(body, before)))
    assert all(part in reason for part in shown), reason


def test_python_without_a_run_function_is_told_so(task):
    kernel = task.write("kernel.py", candidate(HONEST).replace("def run", "def launch"))
    assert "def run(" in task.rejection("op.py", kernel)


def test_host_code_may_upload_one_mebibyte(task):
    body = "for _ in range(8): write(allocate(1 << 17), bytes(1 << 17))\n    {}\n    "
    body += "clear(to, 4 * count); blend(source, to, share, count)"
    answer = task.judge("op.py", task.write("kernel.py", candidate(body.format(""))))
    assert answer["verdict"] == "correct"
    more = task.write("more.py", candidate(body.format("write(allocate(4), bytes(4))")))
    assert "more than 1 MiB" in task.rejection("op.py", more)


def test_scratch_and_uploads_are_replayed_on_a_hidden_shape(task):
    settings = "name: op\npytorch: {file: op.py}\nshapes: [{count: 300}]\n"
    task.write("task.yaml", settings + "hidden_shapes: [{count: {from: 2, to: 99}}]")
    body = (
        "total = allocate(4 * count); write(total, bytes(4 * count)); "
        "blend(source, total, share, count); copy(to, total, 4 * count)"
    )
    assert task.judge("task.yaml", task.write("kernel.py", candidate(body)))["verdict"] == "correct"
    wrong = task.write("wrong.py", candidate("assert count == 300, count\n    " + body))
    reason = task.rejection("task.yaml", wrong)
    assert reason.endswith("a hidden shape: its host code must take any size that the task allows")


def test_a_task_may_allow_libraries(task):
    task.write("task.yaml", "name: op\npytorch: {file: op.py}\nallow_libraries: true")
    kernel = task.write("kernel.py", candidate("blend(source, to, share, count, cubin='foreign')"))
    assert task.judge("task.yaml", kernel)["verdict"] == "correct"


def test_a_copy_fails_on_signed_inputs_though_the_tasks_own_are_positive(task):
    task.write("op.py", TASK.replace("x * share", "x.relu()"))
    reason = task.rejection(
        "op.py", task.write("kernel.py", candidate("blend(source, to, 1, count)"))
    )
    assert "signed inputs" in reason


def test_a_task_that_a_copy_would_pass_fails_its_own_test(task):
    task.write("op.py", TASK.replace("x * share", "x + 0"))
    kernel = task.write("kernel.py", candidate("blend(source, to, 1, count)"))
    assert "only copies x would pass" in task.refusal("judge", "op.py", kernel, "--tracer", "none")


def test_without_triton_code_the_seed_is_the_reference(task):
    campaign = task.tuner("run", "op.py", "--tracer", "none", "--out", "out")
    assert campaign["seed"]["verdict"] == "correct"
    assert "a model must write one" in campaign["seed"]["tracing_problems"][0]
    assert "nothing to export" in task.refusal("export", "out", "--unconfirmed")


def test_a_campaign_and_its_export(task):
    task.write("seed.py", candidate(HONEST))
    task.write(
        "task.yaml",
        "name: 3-halve\npytorch: {file: op.py}\nseed: seed.py\n"
        "knobs: {MICROSECONDS: {values: [200, 100]}}",
    )
    best = task.tuner("run", "task.yaml", "--tracer", "none", "--out", "out")["best"]
    assert (best["knobs"], best["path"]) == ({"MICROSECONDS": 100}, "out/best.py")
    assert task.judge("task.yaml", "out/best.py")["knobs"] == best["knobs"]
    task.tuner("export", "out", "--unconfirmed")
    task.install("out/export")
    document = json.loads((task / "site/tuned_op_3_halve/launches.json").read_text())
    assert document["has_variables"] is False
    assert document["calls"][0]["sequence"]["steps"][1]["grid"]["y"] == 100
    # CPU tensors were not judged, so this runs the original.
    task.python("""
        import torch, tuned_op_3_halve
        x = torch.randn(300, requires_grad=True)
        torch.library.opcheck(torch.ops.tuned.op_3_halve.default, (x, 0.5))
        torch.ops.tuned.op_3_halve(x, 3.0).sum().backward()
        assert x.grad.tolist() == [3] * 300
        halve = torch.compile(tuned_op_3_halve.halve, backend="aot_eager", fullgraph=True)
        assert torch.equal(halve(x, share=0.25), x / 4)
    """)


def test_a_sweep_of_a_new_kernel_survives_its_wrong_points(task):
    task.write("seed.py", candidate(HONEST))
    task.write(
        "task.yaml",
        "name: op\npytorch: {file: op.py}\nseed: seed.py\nknobs: {MICROSECONDS: {values: [200]}}",
    )
    new = candidate("assert TIME != 70; blend(source, to, share * (1 + (TIME == 80)), count, TIME)")
    calls = [
        ("briefing", {}),
        ("edit_source", {"old": "", "new": new, "whole_file": True}),
        ("sweep", {"knobs": {"TIME": [70, 80, 90, 100]}}),
        ("read_source", {}),
    ]
    *_, swept, source = task.use_tools("task.yaml", calls)
    assert "AssertionError" in swept
    assert "wrong_answer" in swept
    assert "TIME=90" in source
    assert "MICROSECONDS" not in source


@pytest.mark.parametrize(
    "beside_others",
    [
        'sys.modules["tuner.compiling"].compiled = without_room',
        'sys.modules["tuner.gpu"].failed_allocations = 1; fast = False',
        "has_room_for_oracle = False",
    ],
)
def test_a_job_that_did_not_fit_beside_others_chooses_its_reference_alone(task, beside_others):
    fails_once = f"""
import os, pathlib, sys

fast = has_room_for_oracle = True

def without_room(*_, **__):
    raise torch.OutOfMemoryError("CUDA out of memory")

def run(x, share):
    if x.dtype == torch.float64 and not has_room_for_oracle:
        without_room()
    return halve(x if fast else torch.hardshrink(x), share)

if cache := os.environ.get("TORCHINDUCTOR_CACHE_DIR"):
    mark = pathlib.Path(cache, "tried-{uuid.uuid4()}")
    if not mark.exists():
        mark.touch()
        {beside_others}
"""
    task.write("op.py", textwrap.dedent(TASK) + fails_once)
    task.write("seed.py", candidate(HONEST, "MICROSECONDS = 2"))
    task.write("task.yaml", "name: op\npytorch: {file: op.py}\nseed: seed.py")
    words = ["--executor", "overlapping.yaml", "--iterations", "0", "--out", "out"]
    task.text("run", "task.yaml", "--tracer", "none", *words)
    report = task.text("report", "out")
    assert re.search(r"eager \d\d?(\.\d+)? us; torch.compile [\d.]+ us", report)
    assert "checked in float64" in report
    assert "largest error 0; relative errors over 3.8e-06 would fail" in report


def test_jobs_that_overlap_on_one_gpu_get_the_times_of_jobs_that_do_not(task):
    source = candidate(HONEST, "MICROSECONDS = 2")
    for name in ("first", "second"):
        task.write(f"tasks/{name}/op.py", TASK)
        task.write(f"tasks/{name}/seed.py", source)
        task.write(
            f"tasks/{name}/task.yaml", f"name: {name}\npytorch: {{file: op.py}}\nseed: seed.py"
        )
    words = ["--executor", "overlapping.yaml", "--iterations", "0", "--out", "out"]
    assert len(task.tuner("run", "tasks", *words)["tasks"]) == 2
    alone = task.judge("tasks/first/task.yaml", "tasks/first/seed.py")["speedup_vs_reference"]
    suite = task.tuner("report", "out")
    assert [each["speedup"] for each in suite["tasks"]] == pytest.approx([alone, alone])
    assert 0 < suite["gpu_minutes"] < 2 * 60 * suite["hours"]
