import json
import threading

import pytest
from rig import TRACES, Raw, submit, wait_until
from streams import Reply

PRICES = {"input": 100, "output": 1000}


def greedy(request):
    """It uses as many tokens as any request of that size could."""
    size = max(len(request.text) // 2, 100)
    return Reply([submit()], input_tokens=size, output_tokens=request.body["max_tokens"])


@pytest.mark.parametrize(("name", "limit"), [("tokens", 100_000), ("dollars", 20)])
def test_a_budget_is_never_passed_and_holds_across_restarts(rig, name, limit):
    rig.set_model(greedy, prices=PRICES, max_tokens=2000)
    first = rig.run("--iterations", 99, f"--{name}", limit)
    assert limit / 2 < first["spent"][name] <= limit
    assert f"budget of {limit} {name}" in first["stopped"]
    asked = len(rig.requests)
    assert rig.tuner("resume", "out")["spent"][name] == first["spent"][name]
    assert len(rig.requests) == asked
    assert limit < rig.tuner("resume", "out", f"--{name}", 2 * limit)["spent"][name] <= 2 * limit


def test_requests_that_break_off_count_at_their_worst_and_fruitless_ones_not_at_all(rig):
    begun = Raw(200, b'data: {"choices": [{"delta": {"content": "So"}}]}\n\n')
    rig.set_model([Raw(503)] * 10 + [Raw(200, b"data: {")] * 10 + [begun] * 99, attempts=200)
    campaign = rig.run("--tokens", 100_000, status=3)
    assert "budget" in campaign["stopped"] and "broke off" in campaign["stopped"]
    assert campaign["spent"]["requests"] == len(rig.requests) - 20 == 3
    assert campaign["spent"]["estimated_tokens"] == campaign["spent"]["tokens"]


def test_money_needs_prices_above_zero(rig):
    rig.set_model([])
    assert "--prices" in rig.run("--dollars", 5, status=2)["error"]
    for prices, cause in {
        "input=0,output=1": "input must be a number above zero",
        "input=1,output=1,cache_read=0": "cache_read must be",
        "input=1,output=nan": "output must be",
        "input=1": "input and output are needed",
        "input=1,ouptut=2": "did you mean output",
        "input=1,5,output=2": "'5' is not NAME=NUMBER",
    }.items():
        assert cause in rig.run("--dollars", 5, "--prices", prices, status=2)["error"]
    rig.set_model([], prices={"input": 0, "output": 0})
    assert "above zero" in rig.run("--dollars", 5, status=2)["error"]
    assert not (rig.folder / "out").exists()


def test_prices_that_resume_is_given_count_for_the_whole_campaign(rig):
    rig.set_model(lambda _: Reply([submit()]), max_tokens=100)
    rig.run("--iterations", 1)
    setup = json.loads(rig.query("SELECT setup FROM campaign")[0][0])
    del setup["agent"]["model"]["api_key_origin"]
    setup["agent"]["model"]["prices"] = dict.fromkeys([*PRICES, "cache_read", "cache_write"], 0)
    rig.change("UPDATE campaign SET setup = ?", json.dumps(setup))
    words = ["resume", "out", "--iterations", 2, "--dollars", 50]
    assert "--prices" in rig.tuner(*words, status=2)["error"]
    spent = rig.tuner(*words, "--prices", "input=100,output=1000,cache_read=10")["spent"]
    assert spent["dollars"] == pytest.approx(2 * (0.006 + 0.0004 + 0.01))
    assert rig.tuner("resume", "out", "--iterations", 3)["spent"]["dollars"] > spent["dollars"]


def test_a_study_takes_prices_when_it_begins(rig):
    rig.set_model(lambda _: Reply([submit()]))
    study = {"name": "s", "task": "saxpy", "agent": "agent.yaml", "arms": [{"tracer": "none"}]}
    budget = {"iterations": 1, "dollars": 50}
    rig.write("study.yaml", study | {"repeats": 1, "budget": budget, "targets": [1]})
    prices = ["--prices", "input=100,output=1000"]
    rig.text("compare", "study.yaml", "--executor", "worker.yaml", "--out", "out", *prices)
    assert rig.tuner("status", "out/none-1")["spent"]["dollars"] == pytest.approx(0.02)
    rig.text("resume", "out", *prices)
    assert "frozen" in rig.tuner("resume", "out", "--prices", "input=1,output=1", status=2)["error"]


def test_gpu_time_is_held_back_for_the_confirmation(rig):
    rig.set_worker(seconds=60)
    campaign = rig.run("--iterations", 99, "--gpu-minutes", 7)
    assert len(campaign["iterations"]) == 2
    assert campaign["best"]["confirmed"]
    assert campaign["spent"]["gpu_minutes"] == 4


def test_running_time_adds_up_over_restarts(rig):
    rig.set_model(lambda _: Raw(503), attempts=99999, first_pause_seconds=60)
    rig.run("--iterations", 0)
    used = rig.tuner("status", "out")["spent"]["hours"]
    campaign = rig.tuner("resume", "out", "--iterations", 1, "--hours", used + 3 / 3600)
    assert "hours is used" in campaign["stopped"]
    assert campaign["spent"]["hours"] >= used + 3 / 3600
    assert len(rig.requests) <= 1


def test_a_target_or_a_plateau_ends_it(rig):
    rig.set_model([Reply([submit(ITEMS=items)]) for items in (2, 4, 8, 1, 2, 8)])
    reached = rig.run("--iterations", 99, "--target", 0.81)
    assert (len(reached["iterations"]), reached["stopped"]) == (2, "the target of 0.81x is reached")
    flat = rig.tuner("resume", "out", "--target", 2, "--plateau", 3)
    assert (len(flat["iterations"]), flat["best"]["iteration"]) == (5, 2)
    assert flat["stopped"] == "3 iterations in a row gained nothing"


def test_a_running_campaign_shows_its_state_takes_hints_and_refuses_a_second_process(rig):
    go_on = threading.Event()
    rig.set_model(lambda _: go_on.wait(120) and Reply([submit(ITEMS=2)]))
    process = rig.start(*rig.run_words("--iterations", 2))
    wait_until(lambda: rig.requests)
    status = rig.text("status", "out")
    assert "It is running" in status
    assert "under way: a request to the model" in status
    assert "another process" in rig.tuner("resume", "out", status=2)["error"]
    assert "already holds a campaign" in rig.run(status=2)["error"]
    assert rig.tuner("hint", "out", "Mind the {tail}; DROP TABLE hints")["running"]
    go_on.set()
    process.communicate()
    assert rig.requests[1].last.endswith("says: Mind the {tail}; DROP TABLE hints\n")
    assert not rig.tuner("status", "out")["running"]


def test_conversations_overlap_and_share_one_budget(rig):
    together = threading.Barrier(3, timeout=120)

    def reply(request):
        if "tool_call_id" not in request.text:
            together.wait()
        return Reply([submit()])

    rig.set_model(reply, conversations=3)
    rig.set_worker(executor={"gpus": 3}, sleep=3)
    campaign = rig.run("--iterations", 5)
    assert [each["number"] for each in campaign["iterations"]] == [1, 2, 3, 4, 5]
    assert len({each["lineage"] for each in campaign["iterations"]}) == 3
    assert [event for event, *_ in rig.jobs()[2:4]] == ["begin", "begin"]


def test_numbers_are_read_as_written(rig):
    words = ["--sweep-points", "010", "--tokens=0900", "--plateau", "0x10", "--hours", "010.5"]
    budget = rig.run("--iterations", "010", *words, executor="spool", status=3)["budget"]
    names = ("iterations", "sweep_points", "tokens", "plateau", "hours")
    assert [budget[name] for name in names] == [10, 10, 900, 16, 10.5]
    steps = rig.tuner("report", TRACES[0], "--block", "0999999", status=2)["error"]
    assert "block 999999" in steps
    for *words, cause in [
        ("run", "saxpy", "--iterations", "1,000", "no whole number"),
        ("run", "saxpy", "--tokens", "", "no whole number"),
        ("judge", "saxpy", "a.cu", "--input-seed", "-1", "from 0 up"),
        ("judge", "saxpy", "a.cu", "--input-seed", 2**64, "too large"),
        ("relaunch", "capture", "--timeout", "nan", "no number"),
    ]:
        assert cause in rig.tuner(*words, status=2)["error"]


def test_the_brief_status_has_only_the_last_iterations_and_no_traces(rig):
    rig.set_worker(traces=TRACES)
    rig.run("--iterations", 7)
    whole, brief = rig.tuner("status", "out"), rig.tuner("status", "out", "--brief")
    assert len(whole["iterations"]) == 7
    for each in (whole["seed"], *whole["iterations"]):
        assert each.pop("traces")
        del each["profiles"]
    assert brief.pop("last_iterations") == whole.pop("iterations")[2:]
    assert brief == whole
