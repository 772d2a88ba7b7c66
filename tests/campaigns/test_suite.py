"""`tuner run` on a folder of tasks. The model and the worker are scripted."""

import json

from rig import ROOT, mark, submit
from streams import Reply


def write_suite(rig, *names):
    text = (ROOT / "configs/saxpy.yaml").read_text()
    (rig.folder / "tasks").mkdir()
    for name in names:
        (rig.folder / f"tasks/{name}.yaml").write_text(text.replace("name: saxpy", f"name: {name}"))


def rows_of(result):
    return {each["name"]: each for each in result["tasks"]}


def test_a_task_that_fails_its_own_test_holds_no_other_up_in_a_spool(rig):
    write_suite(rig, "good", "weak")
    seed = (ROOT / "kernels/saxpy/seed.cu").read_text()
    (rig.folder / "tasks/weak.cu").write_text(f"// weak\n{seed}")
    task = rig.folder / "tasks/weak.yaml"
    task.write_text(task.read_text().replace("saxpy/seed.cu", "weak.cu"))
    rig.set_model(lambda _: Reply([mark("time: 60"), submit()]))
    rig.tuner(*rig.run_words("--iterations", "1", task="tasks", executor="spool"), status=3)
    for _ in range(6):
        rig.start("worker", "out", "--executor", "worker.yaml").communicate()
        if (process := rig.start("resume", "out")).communicate() and process.returncode == 0:
            break
    assert process.returncode == 0
    rows = rows_of(rig.tuner("report", "out"))
    assert rows["good"]["faster"]
    assert rows["weak"]["standing"] == "cannot run: the task fails its own test"


def test_resuming_confirms_a_winner_and_the_seed_again_is_no_new_kernel(rig):
    write_suite(rig, "tuned", "same")
    rig.set_worker(sharing="shared")
    rig.set_model(lambda x: Reply([mark("time: 60")] * ("name: tuned" in x.text) + [submit()]))
    first = rig.tuner(*rig.run_words("--iterations", "1", task="tasks"))
    assert (first["correct_share"], first["faster_share"]) == (0.5, 0)
    rig.set_worker()
    assert rig.tuner("resume", "out")["faster_share"] == 0.5


def test_what_won_on_one_task_of_a_program_is_told_to_the_others_once(rig):
    write_suite(rig, "tuned", "same")
    rig.set_model(lambda x: Reply([mark("time: 60")] * ("name: tuned" in x.text) + [submit()]))
    rig.tuner(*rig.run_words("--iterations", "0", task="tasks"))
    file = rig.folder / "out/suite.json"
    suite = json.loads(file.read_text())
    for task in suite["tasks"]:
        task["weight"] = {"calls": 1, "least_microseconds": 1}
    file.write_text(json.dumps(suite))
    for iterations in (2, 4, 6):
        rig.tuner("resume", "out", "--iterations", iterations)
    last = {"name: tuned" in each.text: each.text for each in rig.requests}
    assert last[False].count("On tuned, another kernel of the same program") == 1
    assert "another kernel of the same program" not in last[True]


def test_export_of_a_suite_names_a_campaign(rig):
    write_suite(rig, "good")
    rig.set_model(lambda _: Reply([submit()]))
    rig.tuner(*rig.run_words("--iterations", "1", task="tasks"))
    assert "out/campaigns/good is one" in rig.tuner("export", "out", status=2)["error"]


def test_no_seed_is_judged_once_the_gpu_budget_is_used(rig):
    write_suite(rig, *"abcdefghij")
    rig.set_worker(seconds=60)
    rig.set_model(lambda _: Reply([submit()]))
    words = rig.run_words("--gpu-minutes", "2", "--iterations", "1", task="tasks")
    assert rig.tuner(*words)["gpu_minutes"] <= 7


def test_the_campaigns_take_turns_on_one_gpu(rig):
    write_suite(rig, *"abcd")
    rig.set_worker(sleep=0.3)
    rig.set_model(lambda _: Reply([submit()]))
    rig.tuner(*rig.run_words("--iterations", "0", task="tasks"))
    assert [each[0] for each in rig.jobs()] == ["begin", "end"] * 4
