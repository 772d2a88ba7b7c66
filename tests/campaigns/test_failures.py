"""A night that fails says so, and costs only what the model produced."""

import json

import pytest
import streams
from rig import Raw, submit, wait_until
from streams import Reply

OVERLOADED = {
    "anthropic": {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}},
    "responses": {"type": "error", "code": "server_error", "message": "Overloaded"},
    "chat": {"error": {"code": 502, "message": "Overloaded"}},
}
LASTING = {
    "anthropic": {"type": "error", "error": {"type": "authentication_error", "message": "No."}},
    "responses": {"type": "response.failed", "response": {"error": {"code": "invalid_prompt"}}},
    "chat": {"error": {"code": 402, "message": "Insufficient credits"}},
}


def stream_of(kind, *events):
    return Raw(200, streams.encode(events, kind))


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply(text="I will not.", stop="refusal"), "refusal: I will not."),
        (Reply([submit()], stop="content_filter"), "content filter"),
        (Reply(text="", cut_off=True), "all thinking, and hit the token limit"),
        (Reply([("submit", '{"hypo')], cut_off=True), "hit the token limit"),
        (Reply(text=""), "all thinking"),
        (Reply(text=" \n", thinks=False), "empty"),
    ],
)
def test_useless_replies_end_the_run_by_name_and_resume_asks_again(rig, kind, reply, reason):
    if kind == "anthropic" and reason == "content filter":
        reason = "refusal"  # It has one stop reason for both.
    rig.set_model(lambda _: reply, kind)
    campaign = rig.run("--iterations", 1, status=3)
    assert reason in campaign["stopped"]
    assert (campaign["failed_requests"], campaign["iterations"]) == (3, [])
    assert campaign["spent"]["tokens"] == 330
    assert "I will not" not in rig.requests[-1].text
    rig.tuner("resume", "out", status=3)
    assert len(rig.requests) == 6
    rig.script = [reply, Reply([submit()])]
    assert len(rig.tuner("resume", "out")["iterations"]) == 1


def test_empty_replies_through_the_relay_are_named_and_cost_nothing(rig):
    rig.write("agent.yaml", {"kind": "relay", "model": "m", "timeout_seconds": 0})
    campaign = rig.run("--iterations", 1, status=3)
    for number in (2, 3, 4):
        (rig.folder / f"out/relay/1-001-000{number}.reply.json").write_text('{"text": ""}')
        campaign = rig.tuner("resume", "out", status=3)
    assert "empty" in campaign["stopped"]
    assert (campaign["failed_requests"], campaign["spent"]["tokens"]) == (3, 0)
    assert rig.tuner("resume", "out", status=3)["waiting"]


def test_a_stored_conversation_that_ended_without_a_reason_is_asked_again(rig):
    rig.set_model([Reply()] * 3 + [Reply([submit()])])
    rig.run("--iterations", 1)
    state = json.loads(rig.query("SELECT state FROM lanes")[0][0])
    for key in ("failure", "cut_prompts", "prompt_tokens"):
        del state[key]
    rig.change("UPDATE lanes SET state = ?", json.dumps(state))
    assert len(rig.tuner("resume", "out")["iterations"]) == 1


def test_a_retry_shows_while_it_waits(rig):
    rig.set_model([Raw(503, b"down for\nrepairs")], first_pause_seconds=100)
    process = rig.start(*rig.run_words())
    try:
        line = next(line for line in process.stdout if "failed" in line)
        assert "503: down for repairs (attempt 1 of 6; asking again in 100 s)" in line
        wait_until(lambda: rig.tuner("status", "out")["failed_requests"] == 1)
        assert "503: down for repairs" in rig.text("status", "out")
        brief = rig.tuner("status", "out", "--brief")
        assert brief["running"] and "503" in brief["failures"][0]["reason"]
    finally:
        process.kill()
        process.communicate()


def test_errors_inside_a_200_cost_nothing_and_end_with_exit_3(rig, kind):
    opening = [] if kind == "chat" else [next(streams.EVENTS[kind](Reply()))]
    rig.set_model(lambda _: stream_of(kind, *opening, OVERLOADED[kind]), kind, attempts=12)
    campaign = rig.run("--tokens", 100_000, status=3)
    assert "Overloaded" in campaign["stopped"]
    assert (campaign["spent"]["tokens"], campaign["failed_requests"]) == (0, 12)
    assert len(campaign["failures"]) == 5
    assert rig.errors.count("A request failed") == 12
    assert "12 requests to the model failed" in rig.text("report", "out")


def test_an_error_after_some_output_costs_an_estimate_of_that(rig, kind):
    begun = list(streams.EVENTS[kind](Reply([submit()])))[:-2]
    rig.set_model([stream_of(kind, *begun, OVERLOADED[kind])], kind, attempts=1, max_tokens=9000)
    spent = rig.run(status=3)["spent"]
    assert 0 < spent["output_tokens"] < 100
    assert spent["estimated_tokens"] == spent["tokens"] < len(rig.requests[0].text) / 2


def test_a_lasting_error_inside_a_200_is_not_retried(rig, kind):
    rig.set_model(lambda _: stream_of(kind, LASTING[kind]), kind, attempts=40)
    assert rig.run(status=3)["failed_requests"] == len(rig.requests) == 1


def test_reasoning_that_is_only_in_the_total_is_counted(rig):
    *events, last = streams.chat(Reply([submit()]))
    last["usage"]["total_tokens"] += 890
    rig.set_model([stream_of("chat", *events, last)])
    spent = rig.run("--iterations", 1, "--prices", "input=1000,output=10000")["spent"]
    assert (spent["output_tokens"], spent["tokens"]) == (900, 1000)
    assert spent["dollars"] == pytest.approx(9.1)


def counting_up_to(limit):
    return lambda request: Reply([submit()], input_tokens=min(len(request.text) // 4, limit))


def test_a_server_that_cuts_the_task_itself_ends_the_run(rig, kind):
    rig.set_model(counting_up_to(1026), kind)
    campaign = rig.run("--iterations", 1, status=3)
    assert "cut the prompt: it counted 1026 tokens" in campaign["stopped"]
    assert (campaign["iterations"], campaign["spent"]["tokens"]) == ([], 1036)
    rig.script = counting_up_to(10**6)
    assert len(rig.tuner("resume", "out")["iterations"]) == 1


def test_a_conversation_that_outgrows_the_server_begins_again(rig, kind):
    rig.set_model(counting_up_to(10**6), kind)
    assert rig.run("--iterations", 8)["failed_requests"] == 0
    rig.script = counting_up_to(len(rig.requests[5].text) // 4)
    rig.requests.clear()
    campaign = rig.run("--iterations", 8, out="small")
    assert len(campaign["iterations"]) == 8
    assert ["cut the prompt" in each["reason"] for each in campaign["failures"]] == [True]
    assert "call_0" not in rig.requests[7].text
