"""The agent's experiments, against a scripted worker."""

import asyncio
import json
import os

import pytest
from made_up_metrics import copy_metrics
from mcp import Client, StdioServerParameters
from rig import TRACES, TUNER, mark, submit
from streams import Reply

OF_A_FINDING = {
    "subject": "bank_conflicts",
    "condition": "without these conflicts",
    "edit": "conflict_free",
    "offsets": [16],
    "delay_cycles": 0,
    "original_microseconds": 120,
    "microseconds": 110,
    "dropped": "",
}


@pytest.fixture
def rig(rig):
    metrics = copy_metrics() | {"experiments": [OF_A_FINDING]}
    rig.set_worker(traces=TRACES, in_trace={"metrics": metrics}, seconds=6)
    return rig


def experiment(**arguments):
    return Reply([("experiment", arguments)])


def test_an_experiment_costs_gpu_time_and_no_iteration(rig):
    delay = experiment(iteration=0, from_line=15, to_line=16, delay_cycles=200)
    rig.set_model([experiment(phase="softmax"), delay, Reply([submit()])])
    campaign = rig.run("--iterations", 1)
    removed, delayed = (request.last for request in rig.requests[1:])
    assert '{"delay_cycles": 0, "phase": "softmax"}, 120.0 -> 60.0 us (-50.0% time)' in removed
    assert "without these conflicts" not in removed
    assert '{"delay_cycles": 200, "lines": [15, 16]}: dropped, since it hung' in delayed
    assert len(campaign["iterations"]) == 1
    assert campaign["spent"]["sweep_points"] == 0
    assert campaign["spent"]["gpu_minutes"] == pytest.approx(4 * 6 / 60)


def test_the_experiments_of_one_reply_wait_in_the_spool_together(rig):
    calls = [("experiment", {"from_line": line}) for line in (15, 999, 16)]
    rig.set_model([Reply(calls), Reply([submit()])])
    rig.run("--iterations", 1, executor="spool", status=3)
    waiting = []
    for _ in range(2):
        rig.tuner("worker", "out", "--executor", "worker.yaml")
        rig.tuner("resume", "out", status=3)
        waiting.append(len(list((rig.folder / "out/spool").glob("*.job"))))
    assert waiting == [2, 1]
    assert '"lines": [15, 15]' in rig.requests[1].text.replace('\\"', '"')
    assert '"lines": [16, 16]' in rig.requests[1].last


def test_an_experiment_needs_room_in_the_gpu_budget(rig):
    rig.set_model([experiment(from_line=16)])
    assert "GPU" in rig.run("--gpu-minutes", 0.5)["stopped"]
    assert len(rig.jobs()) == 2


def test_the_agent_hears_why_there_are_no_metrics(rig):
    rig.set_worker(traces=TRACES, in_trace={"metrics_problem": "the GPU's memory is full"})
    rig.set_model([experiment(from_line=16), Reply([submit()])])
    rig.run("--iterations", 1)
    assert "not run: the GPU's memory is full" in rig.requests[1].last


def test_bad_arguments_name_their_cause_and_run_no_job(rig):
    mistakes = [
        ({}, "phase or from_line"),
        ({"to_line": 3}, "phase or from_line"),
        ({"phase": "softmax", "from_line": 3}, "not both"),
        ({"phase": "softma"}, "there is no phase softma; did you mean softmax?"),
        ({"from_line": 0}, "lines are 1 to"),
        ({"from_line": 3, "to_line": 999}, "lines are 1 to"),
        ({"from_line": 5, "to_line": 3}, "before from_line"),
        ({"from_line": 3, "delay_cycles": 0}, "1 to 3000"),
        ({"from_line": 3, "delay_cycles": 3001}, "1 to 3000"),
        ({"from_line": 3, "iteration": 1}, "iteration 1 failed"),
        ({"from_line": 3, "iteration": 2}, "0 to 1"),
    ]
    wrong = Reply([mark("wrong"), submit()])
    rig.set_model([wrong, *(experiment(**given) for given, _ in mistakes), Reply([submit()])])
    rig.run("--iterations", 2)
    for request, (_, complaint) in zip(rig.requests[2:], mistakes, strict=True):
        assert request.last.startswith("error: ") and complaint in request.last
    assert len(rig.jobs()) == 2 * 3


@pytest.mark.parametrize(
    ("opcode", "kind", "steers"),
    [("IMAD", "integer", True), ("HGMMA.64x8x16.F32", "mma", False), ("BRA", "control", False)],
)
def test_lines_with_nothing_to_remove_are_refused_without_a_job(rig, opcode, kind, steers):
    line_column, steers_column = 3, 10
    metrics = copy_metrics() | {"lines": [["kernel.cu", 15, "  load();"], ["kernel.cu", 20, ""]]}
    for index, row in enumerate(metrics["instructions"]):
        row[line_column] = index
    metrics["instructions"][1][1:3] = opcode, kind
    metrics["instructions"][1][steers_column] = steers
    rig.set_worker(traces=TRACES, in_trace={"metrics": metrics})
    asked = [{"from_line": 14}, {"from_line": 20}, {"from_line": 20, "delay_cycles": 9}]
    rig.set_model([*(experiment(**each) for each in asked), Reply([submit()])])
    rig.run("--iterations", 1)
    beside, steering, delayed = (request.last for request in rig.requests[1:])
    assert beside.endswith("belongs to lines 14 to 14; line 15 has some: `load();`")
    assert steering.endswith("it can only be delayed")
    assert '"lines": [20, 20]' in delayed
    assert len(rig.jobs()) == 2 * 3


@pytest.mark.parametrize("tracer", ["none", "ptx"])
def test_only_splice_offers_it(rig, tracer):
    rig.set_model([experiment(from_line=16), Reply([submit()])])
    rig.run("--iterations", 1, "--tracer", tracer)
    assert "experiment" not in rig.requests[0].text
    assert "there is no tool experiment" in rig.requests[1].last


def test_an_experiment_waits_in_a_spool_and_runs_once(rig):
    rig.set_model([experiment(from_line=16), Reply([submit()])])
    rig.run("--iterations", 1, executor="spool", status=3)
    rig.change("DROP TABLE experiments")  # Earlier campaigns have none.
    for _ in range(2):
        assert rig.tuner("worker", "out", "--executor", "worker.yaml")["answered"] == 1
        rig.tuner("resume", "out", status=3)
    assert "120.0 -> 60.0 us" in rig.requests[1].last
    assert (len(rig.requests), len(rig.jobs())) == (2, 2 * 2)


@pytest.mark.parametrize("tracer", ["splice", "ptx"])
def test_over_mcp(rig, tracer):
    words = ["mcp", "saxpy", "--executor", "worker.yaml", "--out", "out", "--tracer", tracer]
    server = StdioServerParameters(command=TUNER, args=words, cwd=rig.folder, env=dict(os.environ))

    async def visit():
        async with Client(server) as client:
            if "experiment" not in [tool.name for tool in (await client.list_tools()).tools]:
                return "not offered"
            return (await client.call_tool("experiment", {"from_line": 16})).content[0].text

    expected = json.dumps([16, 16]) + "}, 120.0 -> 60.0" if tracer == "splice" else "not offered"
    assert expected in asyncio.run(visit())
