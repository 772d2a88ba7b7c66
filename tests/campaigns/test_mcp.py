import asyncio
import json
import os
import subprocess

import pytest
from mcp import Client, StdioServerParameters
from rig import TUNER, mark, submit

WORDS = ["mcp", "saxpy", "--executor", "worker.yaml", "--out", "out", "--iterations", "2"]


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28", "auto"])
def test_the_official_client_tunes_a_kernel_over_two_visits(rig, mode):
    server = StdioServerParameters(command=TUNER, args=WORDS, cwd=rig.folder, env=dict(os.environ))
    rig.set_worker(sleep=2.5 if mode == "auto" else 0)
    ticks = []

    async def note(progress, *_):
        ticks.append(progress)

    async def visit(*calls):
        async with Client(server, mode=mode) as client:
            names = [tool.name for tool in (await client.list_tools()).tools]
            assert {"briefing", "edit_source", "sweep", "query_trace", "finish"} <= set(names)
            results = [await client.call_tool(*call, progress_callback=note) for call in calls]
            return [(result.is_error, result.content[0].text) for result in results]

    briefing, _, wrong = asyncio.run(visit(("briefing", {}), mark("time: 90"), ("submit", {})))
    assert "int64_t first" in briefing[1]
    assert wrong[0] and "hypothesis must be given" in wrong[1]
    rig.tuner("hint", "out", "Mind the tail.")
    first, _, third, finish = asyncio.run(visit(submit(), submit(), submit(), ("finish", {})))
    assert "Iteration 1: correct" in first[1]
    assert "Mind the tail." in first[1]
    assert third == (True, "error: all iterations are used")
    assert not finish[0] and "confirmed" in finish[1]
    assert "// time: 90" in (rig.folder / "out/best.cu").read_text()
    assert ticks or mode != "auto"


def test_an_outside_agent_hears_that_its_leader_was_refuted(rig):
    server = StdioServerParameters(command=TUNER, args=WORDS, cwd=rig.folder, env=dict(os.environ))
    calls = [mark("time: 90"), mark("race"), submit(), ("finish", {}), ("read_source", {})]

    async def visit():
        async with Client(server) as client:
            return [(await client.call_tool(*call)).content[0].text for call in calls]

    *_, finish, source = asyncio.run(visit())
    assert "No other candidate beat the seed" in finish
    assert "// race" in source and "Iteration 1 was your best" in source


def test_a_spools_answers_are_taken_in_between_calls(rig):
    words = [word.replace("worker.yaml", "spool") for word in WORDS]
    server = StdioServerParameters(command=TUNER, args=words, cwd=rig.folder, env=dict(os.environ))

    async def visit():
        async with Client(server) as client:
            assert "jobs wait" in (await client.call_tool("briefing", {})).content[0].text
            rig.tuner("worker", "out", "--executor", "worker.yaml")
            assert not (await client.call_tool("briefing", {})).is_error

    asyncio.run(visit())


def test_bad_messages_get_their_codes_and_a_cancelled_call_gets_nothing(rig):
    future = {"_meta": {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}}
    messages = [
        {"id": 1, "method": "tools/call", "params": {"name": "read_source"}},
        {"id": 2, "method": "tools/call", "params": {"name": "submit", "arguments": submit()[1]}},
        {"method": "notifications/cancelled", "params": {"requestId": 2}},
        {"id": 3, "method": "tools/call", "params": {"name": "rm"}},
        {"id": 4, "method": "resources/list"},
        {"id": 5, "method": "tools/list", "params": future},
        {"id": 6, "method": "ping"},
        {"id": 7},
    ]
    rig.set_worker(sleep=1)
    lines = "".join(json.dumps(message) + "\r\n" for message in messages) + "{oops\n"
    output = subprocess.check_output([TUNER, *WORDS], input=lines, cwd=rig.folder, text=True)
    answers = [json.loads(line) for line in output.splitlines()]
    assert [(answer["id"], answer.get("error", {}).get("code")) for answer in answers] == [
        (3, -32602),
        (4, -32601),
        (5, -32022),
        (6, None),
        (7, -32600),
        (None, -32700),
        (1, None),
    ]
    assert rig.tuner("status", "out")["iterations"] == []


def test_a_client_that_will_not_wait_polls_for_a_slow_call(rig):
    words = [*WORDS, "--wait-seconds", "0.2"]
    server = StdioServerParameters(command=TUNER, args=words, cwd=rig.folder, env=dict(os.environ))
    gate = rig.folder / "gate"
    worker = json.loads((rig.folder / "worker.yaml").read_text())
    held = f'until [ -e {gate} ]; do sleep 0.05; done; exec "$@"'
    rig.write("worker.yaml", worker | {"command": ["sh", "-c", held, "sh", *worker["command"]]})

    async def visit():
        async with Client(server) as client:

            async def call(name, arguments=None):
                return (await client.call_tool(name, arguments or {})).content[0].text

            assert "`submit` is still running" in await call(*submit(ITEMS=2))
            assert "was not run" in await call(*submit(ITEMS=2))
            assert "still running" in await call("wait")
            gate.touch()
            while "still running" in (result := await call("wait")):
                pass
            assert "Iteration 1: correct" in result
            assert "no call to wait for" in await call("wait")

    try:
        asyncio.run(visit())
    finally:
        gate.touch()
    assert len(rig.tuner("status", "out")["iterations"]) == 1


@pytest.mark.parametrize(("visible", "chosen"), [("", "2"), ("3,1,7", "7")])
def test_the_gpu_is_a_flag(rig, three_gpus, monkeypatch, visible, chosen):
    assert "executor local" in rig.tuner(*WORDS, "--gpu", 0, status=2)["error"]
    assert "no GPU 3" in rig.tuner("mcp", "saxpy", "--gpu", 3, status=2)["error"]
    if not visible:
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    call = json.dumps({"id": 1, "method": "tools/call", "params": {"name": "briefing"}})
    words = [TUNER, "mcp", "saxpy", "--gpu", "2"]
    subprocess.check_output(words, input=call, cwd=rig.folder, text=True)
    assert set((rig.folder / "opened").read_text().split()) == {chosen}
