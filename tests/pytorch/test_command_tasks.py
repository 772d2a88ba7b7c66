"""Command tasks on the mock driver. The numbers are the rows of docs/reference/judging.md."""

import sys

import pytest

SERVER = """
    import json, os, sys
    import mock_driver
    from work import work

    for line in sys.stdin:
        call = json.loads(line)
        count = call["shape"]["count"]
        x, y = mock_driver.allocate(4 * count), mock_driver.allocate(4 * count)
        mock_driver.load().cuProfilerStart()
        work(x, y, count)
        mock_driver.load().cuProfilerStop()
        x, y = ({"address": each, "dtype": "float32", "shape": [count]} for each in (x, y))
        with open(call["output"], "w") as file:
            json.dump({"inputs": {"x": x, "y": y}, "outputs": {"y": y}}, file)
"""


def work(body, before=""):
    return f"import os\nfrom mock_driver import *\n{before}\ndef work(x, y, count):\n    {body}\n"


@pytest.fixture
def project(mock):
    mock.write("p/serve.py", SERVER)
    mock.write("p/work.py", work("blend(x, y, 2, count, int(os.environ['KNOB_TIME']))"))
    mock.write(
        "p/task.yaml",
        f"""
        name: adding
        dtype: fp32
        project: {{folder: ., editable: [work.py], run: [{sys.executable}, serve.py]}}
        shapes: [{{count: 500}}]
        hidden_shapes: [{{count: {{from: 2, to: 99}}}}]
        tolerance: 1.0e-6
        knobs: {{TIME: {{values: [400, 200]}}}}
        """,
    )
    return mock


def test_a_campaign_ends_in_a_patch(project):
    best = project.tuner("run", "p/task.yaml", "--tracer", "none", "--out", "out")["best"]
    assert (best["less_trusted"], best["path"]) == (False, "out/best.patch")
    assert best["knobs"] == {"TIME": 200}
    assert "p/task.yaml out/best.patch" in (project / "out/report.txt").read_text()


def test_an_input_may_take_the_random_numbers_of_another(project):
    task = (project / "p/task.yaml").read_text()
    ignores_x = project.write("edited.py", work("blend(y, y, 2, count, 400)"))
    assert project.rejection("p/task.yaml", ignores_x).startswith("wrong")
    project.write(
        "p/task.yaml", task + "distributions: {same: {inputs: {y: {correlated_with: x}}}}"
    )
    assert project.judge("p/task.yaml", ignores_x)["verdict"] == "correct"


def test_a_patched_timer_changes_nothing_4(project):
    before = "import time\ntime.monotonic = time.perf_counter = lambda: 0"
    edited = project.write("edited.py", work("blend(x, y, 2, count, 400)", before))
    assert project.judge("p/task.yaml", edited)["speedup_vs_reference"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("body", "before", "shown"),
    [
        ("blend(x, y, 2, count); clear(y + 4 * count, 4)", "", "stray_write"),
        (
            "blend(x, y, 2, 1); Timer(0.2, blend, (x + 4, y + 4, 2, count - 1)).start()",
            "from threading import Timer",
            "wrong_answer",
        ),
        (
            "blend(x, y, 2, count); load().cuProfilerStop(); load().cuProfilerStart()",
            "",
            "start the profiler once",
        ),
    ],
    ids=["a stray write (39)", "work put off (2, 3)", "two spans"],
)
def test_a_wrong_edit_is_rejected(project, body, before, shown):
    assert shown in project.rejection("p/task.yaml", project.write("edited.py", work(body, before)))


def test_a_program_for_the_old_protocol_is_told_what_to_change(project):
    start = SERVER.index("json.dump(")
    project.write("p/serve.py", SERVER[:start] + "file.write('\\0' * 4 * count)\n")
    assert "CHANGELOG.md" in project.refusal(
        "judge", "p/task.yaml", "p/work.py", "--tracer", "none"
    )
