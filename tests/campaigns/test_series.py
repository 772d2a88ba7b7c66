"""Studies of several tasks, single steps and pilots. The model and the worker are scripted."""

import itertools
import json
import math
import re
import shutil
import tarfile

import pytest
from rig import ROOT, TRACES, mark, submit
from streams import Reply

SEED = (ROOT / "kernels/saxpy/seed.cu").read_text()
ARMS = [{"tracer": "none"}, {"tracer": "splice"}]
# What the scripted worker adds to a stated time, at the default knobs.
EXTRA = 5.56


def speedup(microseconds):
    return 100 / (microseconds + EXTRA)


def compare(rig, *words, status=0, executor="worker.yaml", out="out", **study):
    rig.write("study.yaml", {"name": "trial", "agent": "agent.yaml", "arms": ARMS} | study)
    return rig.tuner(
        "compare", "study.yaml", "--executor", executor, "--out", out, *words, status=status
    )


def write_tasks(rig, *names):
    text = (ROOT / "configs/saxpy.yaml").read_text()
    for name in names:
        (rig.folder / f"{name}.yaml").write_text(text.replace("name: saxpy", f"name: {name}"))


def turn_of(request):
    return sum(message["role"] == "assistant" for message in request.body["messages"])


def has_traces(request):
    return "query_trace" in json.dumps(request.body["tools"])


def plotted_intervals(rig):
    """Returns the page's text, and each interval's ends as distances from no difference."""
    shown = rig.page_in_a_browser()
    middle = float(re.search(r'x1="([\d.]+)"[^>]*stroke="#1c2430"', shown)[1])
    ends = re.findall(r'class="interval" x1="([\d.]+)" x2="([\d.]+)"', shown)
    return shown, [(float(low) - middle, float(high) - middle) for low, high in ends]


def test_a_reply_gets_one_submission_and_raw_intervals_hold_no_finding(rig):
    rig.set_worker(traces=TRACES)
    rig.set_model(lambda _: Reply([submit(ITEMS=2), submit(ITEMS=4)]))
    arms = [{"tracer": "intervals"}]
    compare(rig, task="saxpy", arms=arms, repeats=1, budget={"iterations": 2}, targets=[1])
    assert len(rig.requests) == 2
    assert "one submission" in rig.requests[1].last
    seen = rig.requests[1].text
    assert "Probes in the binary timed these intervals" in seen
    assert "wait data" in seen
    assert not re.search("Findings|query_trace|try:|Limit:", seen)


def test_a_report_says_how_near_the_errors_are_to_their_bound(rig):
    rig.set_worker(share_of_bound=0.4)
    rig.set_model(lambda _: Reply([submit(ITEMS=2)]))
    compare(rig, arms=ARMS[:1], single_steps=True, tasks=[{"task": "saxpy", "best": 2}])
    assert "errors 2.5x as large would fail" in rig.requests[0].last


@pytest.mark.parametrize(("launches", "characters"), [(1, 6000), (2, 12000), (3, 12000)])
def test_counters_get_as_much_room_for_each_launch_as_traces(rig, launches, characters):
    profile = {"shape": "count=16777216", "of_reference": False, "text": "@" * 20000}
    rig.set_worker(profiles=[profile | {"launches": launches}])
    rig.set_model(lambda _: Reply([submit(ITEMS=2)]))
    tasks = [{"task": "saxpy", "best": 2}]
    compare(rig, arms=[{"tracer": "counters"}], single_steps=True, tasks=tasks)
    assert rig.requests[0].last.count("@") == characters


def test_a_caveat_stands_at_each_task_that_it_concerns_or_once_for_all(rig):
    write_tasks(rig, *"abc")
    rig.set_worker(sharing="shared")
    rig.set_model(lambda request: Reply([submit(ITEMS=2)] if "name: a" in request.text else []))
    tasks = [{"task": task, "best": 2} for task in "abc"]
    compare(rig, arms=ARMS[:1], single_steps=True, tasks=tasks)
    text = rig.text("report", "out")
    assert text.count("none-1 was timed beside another process") == 1
    assert text.count("none-1 ended after 0 iterations") == 2


def test_single_steps_pair_the_arms_on_each_frozen_kernel_through_one_spool(rig):
    write_tasks(rig, *"abcd")
    rig.set_worker(traces=TRACES)
    tasks = []
    for task in "abcd":
        for time in (200, 300):
            (rig.folder / f"{task}{time}.cu").write_text(f"// time: {time}\n{SEED}")
            tasks.append({"task": task, "kernel": f"{task}{time}.cu", "best": speedup(100)})

    def step(request):
        assert turn_of(request) == 0
        if has_traces(request):
            return Reply([mark("time: 100"), submit()])
        return Reply([mark("time: 250" if "// time: 300" in request.text else "race"), submit()])

    rig.set_model(step)
    study = compare(rig, executor="spool", status=3, single_steps=True, tasks=tasks)
    assert "tuner worker out`" in rig.errors
    assert "one task of a study" in rig.tuner("resume", "out/a-1/", status=2)["error"]
    for _ in range(5):
        rig.tuner("worker", "out", "--executor", "worker.yaml")
        if (process := rig.start("resume", "out")).communicate() and process.returncode == 0:
            break
    study = rig.tuner("report", "out")
    assert study["ended"]
    assert len(rig.requests) == 16
    assert len({each[1] for each in rig.jobs()}) == 2 * 16
    run = rig.tuner("report", "out/a-1/splice-1")
    assert [bool(each["traces"]) for each in (run["seed"], *run["iterations"])] == [True, False]
    shares = {each["name"]: each["by_arm"] for each in study["shares"]}
    assert shares["a-1"] == pytest.approx([0, 1])
    assert shares["d-8"] == pytest.approx([0.25, 1])
    assert [(arm["mean_share"], arm["failed_steps"]) for arm in study["arms"]] == [
        (pytest.approx(0.125), 4),
        (pytest.approx(1), 0),
    ]
    assert study["arms"][0]["speedup"] == pytest.approx((speedup(250) / speedup(300)) ** 0.5)
    (contrast,) = study["contrasts"]
    none, splice = (arm["speedup"] for arm in study["arms"])
    assert contrast["speed_ratio"]["estimate"] == pytest.approx(none / splice)
    assert (contrast["first_lower"], contrast["difference"]) == (8, pytest.approx(-0.875))
    assert contrast["low"] < -1 < -0.5 < contrast["high"] < 0
    assert "splice takes 88 points more" in study["verdict"][0].replace("87 ", "88 ")
    if shutil.which("chromium"):
        shown, ((low, high),) = plotted_intervals(rig)
        assert "none minus splice" in shown
        assert low < high < 0
        assert low / high == pytest.approx(contrast["low"] / contrast["high"])

    (rig.folder / "a200.cu").write_text(f"// time: 201\n{SEED}")
    assert "has changed" in rig.tuner("resume", "out", status=2)["error"]
    error = compare(rig, status=2, single_steps=True, tasks=tasks[1:])["error"]
    assert "list of tasks has changed" in error


def test_a_pilot_designs_a_study_whose_ratios_count_runs_that_never_arrive(rig):
    write_tasks(rig, "easy", "hard", "flat")

    variants = {False: itertools.cycle("ab"), True: itertools.cycle("ab")}

    def tune(request):
        task = re.search(r"(easy|hard|flat)\W", request.body["messages"][1]["content"])[1]
        needed = {"easy": 1, "hard": 2 if has_traces(request) else 9, "flat": 9}[task]
        turn = turn_of(request) + 1
        # Repeats that all submit the same would be called a script. Each new source needs nvcc.
        variant = next(variants[has_traces(request)]) if turn == 1 else ""
        edits = [mark(f"time: 60 {variant}")] if turn == needed else []
        edits += [mark(f"first {variant}")] if turn == 1 and not edits else []
        return Reply([*edits, submit()])

    rig.set_model(tune)
    tasks = [{"task": name} for name in ("easy", "hard", "flat")]
    budget = {"iterations": 4}
    pilot = compare(rig, "--pilot", "--effect", "3", out="pilot", tasks=tasks, budget=budget)[
        "pilot"
    ]
    easy, hard, flat = pilot["tasks"]
    assert "none reaches the main target in 1 iterations" in easy["rejection"]
    assert "no run gained" in flat["rejection"]
    assert hard["rejection"] is None
    assert hard["targets"][0] == pytest.approx((speedup(120) * speedup(60)) ** 0.5, abs=1e-4)
    assert pilot["repeats"] == 4
    assert "raise the budget" in rig.text("report", "pilot")

    settings = f"name: real\nagent: agent.yaml\narms: {ARMS}\nbudget: {budget}\n"
    (rig.folder / "real.yaml").write_text(settings + pilot["settings"])
    study = rig.tuner("compare", "real.yaml", "--executor", "worker.yaml", "--out", "out")
    iterations, tokens, seconds = study["ratios"]
    assert (iterations["ratio"], iterations["first_censored"]) == (pytest.approx(2), 4)
    assert 1.5 < iterations["low"] < 2 < iterations["high"]
    assert (tokens["ratio"], seconds["ratio"]) == pytest.approx((2, 5 / 3), rel=0.2)
    assert "none needs 2.00x the iterations of splice" in study["verdict"][0]
    assert "the true ratio is higher" in rig.text("report", "out")
    assert study["tasks"][0]["ratios"] == study["ratios"]
    if shutil.which("chromium"):
        shown, ((low, high),) = plotted_intervals(rig)
        assert "none / splice (4 and 0 runs never arrived)" in shown
        assert 0 < low < high
        assert high / low == pytest.approx(math.log(iterations["high"], iterations["low"]))


def test_ratios_leave_out_tasks_that_say_nothing_and_a_failed_start_freezes_nothing(rig):
    (rig.folder / "wrong.cu").write_text(f"// wrong\n{SEED}")
    (rig.folder / "fast.cu").write_text(f"// time: 50\n{SEED}")
    tasks = [
        {"task": "saxpy"},
        *({"task": "saxpy", "kernel": f"{x}.cu"} for x in ("wrong", "fast")),
    ]
    study = {"tasks": tasks, "budget": {"iterations": 2}, "targets": [1.2]}

    def tune(request):
        is_done = has_traces(request) or turn_of(request) == 1
        return Reply([mark("time: 60"), submit()] if is_done else [submit()])

    rig.set_model(tune)
    compare(rig, executor="misspelt.yaml", status=2, repeats=3, **study)
    found = compare(rig, repeats=2, **study)
    assert found["ratios"][0]["ratio"] == pytest.approx(2)
    assert found["left_out"] == {
        "saxpy-2": "its seed failed",
        "saxpy-3": "its seed reaches the main target",
    }
    assert rig.tuner("resume", "out")["ended"]
    failed = compare(rig, out="failed", status=1, repeats=2, **study | {"tasks": tasks[1:2]})
    assert failed["verdict"] == ["Every seed failed, so nothing was compared."]


def test_a_run_that_tokens_end_early_gives_no_ratio(rig):
    def tune(request):
        reply = Reply([mark("time: 60"), submit()] if turn_of(request) == 3 else [submit()])
        reply.output_tokens = 40_000 if has_traces(request) else 10_000
        return reply

    rig.set_model(tune, max_tokens=40_000, context_tokens=900_000)
    budget = {"iterations": 5, "tokens": 150_000}
    found = compare(rig, tasks=[{"task": "saxpy"}], repeats=2, budget=budget, targets=[1.2])
    assert found["ratios"] == []
    assert any("a limit other than the iterations" in each for each in found["verdict"])


def test_a_task_in_a_folder_of_its_own_goes_by_that_folders_name(rig):
    rig.set_model([])
    for name in "ab":
        (rig.folder / name).mkdir()
        (rig.folder / name / "task.yaml").write_text((ROOT / "configs/saxpy.yaml").read_text())
    tasks = [{"task": f"{name}/task.yaml", "best": 2} for name in "ab"]
    compare(rig, status=3, executor="spool", tasks=tasks, single_steps=True)
    assert {each.parent.name for each in rig.folder.glob("out/*/study.json")} == {"a", "b"}


@pytest.mark.parametrize(
    ("study", "shown"),
    [
        ({"tasks": [{"task": "saxpy"}], "repeats": 1, "budget": {"iterations": 1}}, "repeats"),
        ({"tasks": [{"task": "saxpy"}], "single_steps": True}, "best"),
        ({"tasks": [{"task": "saxpy", "best": 1}] * 2, "single_steps": True}, "two entries"),
        ({"tasks": [{"task": "saxpy", "kernel": "no.cu"}], "single_steps": True}, "no such file"),
        ({"tasks": [{"task": "saxpy"}], "repeats": 2, "budget": {"iterations": 1}}, "targets"),
    ],
)
def test_a_wrong_list_of_tasks_is_refused(rig, study, shown):
    rig.set_model([])
    assert shown in compare(rig, status=2, **study)["error"]
    assert not (rig.folder / "out").exists()


def test_the_recorded_study_opens_whole_and_says_that_most_steps_reached_best(rig):
    with tarfile.open(ROOT / "results/studies/single_steps.tar.xz") as archive:
        archive.extractall(rig.folder)
    study = rig.tuner("report", "single_steps")
    assert (study["ended"], len(study["shares"])) == (True, 30)
    assert [arm["failed_steps"] for arm in study["arms"]] == [3, 5, 3, 3, 1]
    assert [round(100 * arm["mean_share"]) for arm in study["arms"]] == [90, 83, 89, 90, 96]
    assert "cannot tell the arms apart" in study["verdict"][0]
    assert "123 of 150 steps reached `best`" in rig.text("report", "single_steps")


def test_the_second_recorded_study_gives_its_published_figures(rig):
    with tarfile.open(ROOT / "results/studies/second_steps.tar.xz") as archive:
        archive.extractall(rig.folder)
    study = rig.tuner("report", "second_steps")
    assert (study["ended"], len(study["shares"])) == (True, 13)
    assert [round(100 * arm["mean_share"]) for arm in study["arms"]] == [21, 44, 52]
    assert "cannot tell the arms apart" in study["verdict"][0]
