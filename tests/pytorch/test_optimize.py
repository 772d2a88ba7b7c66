"""`tuner optimize` and a suite from end to end, on the mock driver. Its times are made up."""

import contextlib
import json
import re
import shutil
import sys
import threading

import pytest
from conftest import HERE, ROOT

# The first lines make CPU tensors pass for the GPU's.
PROGRAM = """
    import mmap, types
    import torch
    from slow_operator import launch

    torch.Tensor.is_cuda = True
    torch.cuda.current_device = lambda: None
    torch.cuda.is_current_stream_capturing = lambda: False
    torch._C._cuda_getCurrentRawStream = lambda device: 0
    facts = types.SimpleNamespace(major=9, minor=0, multi_processor_count=100)
    torch.cuda.get_device_properties = lambda device: facts

    def halve(x):
        return torch.hardshrink(x, 0.0) * 0.5

    x = torch.frombuffer(mmap.mmap(-1, 1200), dtype=torch.float32).normal_(4321)  # It is aligned.
    for step in range(8):
        launch(50)
        total = halve(x).sum().item()
    print("tuned" if hasattr(halve, "__wrapped__") else "original")
"""

COUNTING_RUNS = """
    import os
    print(end="x", file=open("../runs", "a"), flush=True)
    runs = os.path.getsize("../runs")
"""

KERNEL = """
import torch
from mock_driver import *

def run(x):
    out = torch.zeros_like(x)
    {check}
    blend(x.data_ptr(), out.data_ptr(), {share}, x.numel(), 100)
    return out
"""


@contextlib.contextmanager
def answering(folder, sources):
    """Plays a model that submits the sources in turn, in each campaign. Yields all its requests."""
    done, requests = threading.Event(), {}

    def answer():
        while not done.wait(0.05):
            for request in folder.glob("campaigns/*/relay/*.request.md"):
                if request in requests:
                    continue
                earlier = [each for each in requests if each.parent == request.parent]
                requests[request] = request.read_text()
                source = sources[min(len(earlier), len(sources) - 1)]
                edit = {"old": "", "new": source, "whole_file": True}
                submit = {"hypothesis": "one pass, not two", "predicted_gain_percent": 50}
                calls = [("edit_source", edit), ("submit", submit)]
                reply = {"calls": [{"name": name, "arguments": given} for name, given in calls]}
                name = request.name.replace("request.md", "reply.json")
                request.with_name(name).write_text(json.dumps(reply))

    thread = threading.Thread(target=answer)
    thread.start()
    try:
        yield requests
    finally:
        done.set()
        thread.join()


@pytest.fixture
def confirming(mock, tmp_path):
    """Adds stand-ins for compute-sanitizer and NVML, which find nothing wrong."""
    nvml = ["-o", tmp_path / "lib/libnvidia-ml.so.1", ROOT / "tests/campaigns/listing_nvml.cpp"]
    mock.start("c++", "-std=c++20", "-shared", "-fPIC", *nvml)
    tool = tmp_path / "cuda/bin/compute-sanitizer"
    tool.parent.mkdir(parents=True)
    tool.write_text('#!/bin/sh\nshift 10\nexec "$@"\n')
    tool.chmod(0o755)
    mock.environment |= {
        "CUDA_HOME": str(tmp_path / "cuda"),
        "TUNER_NVIDIA": str(tmp_path / "none"),
    }
    return mock


def optimize(mock, *options, status=0):
    words = ["--json", "-o", "out", *options, "--", sys.executable, "program.py"]
    return json.loads(mock.text("optimize", *words, status=status))


@pytest.mark.parametrize(
    ("ending", "exit_status", "refusal"),
    [
        ("blend(x, x, 0, 1); sys.exit(5)", 5, "exited with status 5; see logs/first.log"),
        ("pass", 0, "launched no kernel"),
        ("blend(x, x, 0, 1); load().mock_use_device(1); blend(x, x, 0, 1)", 0, "uses 2 GPUs"),
        ("blend(x, x, 0, 1)", 0, "For a program without PyTorch"),
    ],
)
def test_a_program_that_cannot_be_optimized_is_told_why(mock, ending, exit_status, refusal):
    mock.write("program.py", f"import sys\nfrom mock_driver import *\nx = allocate(4)\n{ending}")
    result = optimize(mock, status=1)
    assert refusal in result["refusal"]
    assert (result["exit_status"], result["tasks"]) == (exit_status, [])
    assert result["end_to_end"]["speedup"] is None
    assert refusal in mock.text("report", "out")
    assert "tuner resume out" in mock.refusal("optimize", "-o", "out", "--", "true")


def test_no_budget_goes_to_a_function_whose_shape_differs_in_each_run(mock):
    loop = """
    def double(x):
        return torch.hardshrink(x, 0.0) * 2
    for step in range(8):
        double(x[:runs * 16]).sum().item()
    """
    mock.write("program.py", PROGRAM + COUNTING_RUNS + loop)
    result = optimize(mock, "--tracer", "none", "--iterations", "0", status=1)
    assert [each["function"] for each in result["tasks"]] == ["halve"]
    assert "no call had the traced shapes" in result["functions_without_graph"]["double"]
    assert [each.name for each in (mock / "out/tasks").iterdir()] == [result["tasks"][0]["name"]]


@pytest.mark.usefixtures("confirming")
def test_from_a_program_to_a_faster_one_through_an_interruption(mock):
    mock.write(
        "program.py", PROGRAM + COUNTING_RUNS + "    if runs == 13: os.kill(os.getpid(), 15)"
    )
    sources = [
        KERNEL.format(check="assert False, x.max()", share=0.5),
        KERNEL.format(check="", share=0.25),
        KERNEL.format(check="", share=0.5),
    ]
    with answering(mock / "out", sources) as requests:
        options = ["--agent", "relay", "--tracer", "none", "--iterations", "3"]
        assert optimize(mock, *options, status=3)["package"] is None
    assert "unconfirmed: 2.333x over 2 pairs" in mock.text("status", "out")
    result = mock.tuner("resume", "out")
    assert (mock / "../runs").stat().st_size == 20 + 1
    assert "has not ended" not in mock.text("status", "out")
    (task,) = result["tasks"]
    assert (task["function"], task["calls"], task["kept"]) == ("halve", 8, True)
    assert task["standing"] == "kept: iteration 3"
    assert result["end_to_end"]["speedup"] == pytest.approx(350 / 150)
    assert result["end_to_end"]["outputs_match"] is True
    assert sorted(each.name for each in mock.path.iterdir()) == ["out", "program.py"]

    seen = "".join(requests.values())
    assert "AssertionError" in seen
    assert "elements of out are wrong" in seen
    assert not re.search(r"\b[1-5]\d{3}\.\d", seen)
    package = mock / result["package"]
    assert not any(each.suffix == ".pt" for each in package.rglob("*"))

    if shutil.which("chromium"):
        browser = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={mock / 'browser'}"]
        dom = mock.start(*browser, "--dump-dom", mock / "out/report.html").rpartition("</script>")[
            2
        ]
        assert re.search("End to end: 2.33.*kept: iteration 3.*one pass, not two", dom, re.DOTALL)

    assert mock.tuner("resume", "out")["package"] == result["package"]
    mock.install(result["package"])
    assert mock.start(sys.executable, "program.py") == "original\n"
    mock.write("program.py", f"{result['line']}\n{(mock / 'program.py').read_text()}")
    assert mock.start(sys.executable, "program.py") == "tuned\n"


@pytest.mark.usefixtures("confirming")
def test_outputs_that_could_not_be_compared_are_compared_once_the_program_shows_one(mock):
    mock.write("program.py", PROGRAM.replace("total = halve(x).sum().item()", "halve(x)"))
    with answering(mock / "out", [KERNEL.format(check="", share=0.5)]):
        result = optimize(mock, "--agent", "relay", "--tracer", "none", "--iterations", "1")
    assert result["end_to_end"]["outputs_match"] is None
    assert "The outputs were not checked" in mock.text("status", "out")
    mock.write("program.py", PROGRAM + COUNTING_RUNS)
    again = mock.tuner("resume", "out")
    assert again["end_to_end"]["outputs_match"] is True
    assert again["end_to_end"]["speedup"] == result["end_to_end"]["speedup"]
    assert again["package"] == result["package"]
    assert (mock / "../runs").stat().st_size == 6


def test_the_values_that_the_compiler_reads_are_no_outputs(folder):
    program = """
        import torch
        torch.compiler.is_compiling = lambda: False  # PyTorch 2.11 says so in its graph passes.
        step = torch.compile(lambda x: x + torch.full((1,), 3.0))
        print(step(torch.full((1,), 4.0)).item())
        """
    (folder / "samples").mkdir()
    request = {"verb": "check", "package": "", "outputs": str(folder / "samples")}
    folder.environment |= {
        "TUNER_HOOK": json.dumps(request),
        "PYTHONPATH": f"{ROOT / 'python/hooks'}:{HERE / 'mock_gpu'}",
        "TORCHINDUCTOR_CACHE_DIR": str(folder / "cache"),
    }
    folder.python(program)
    (samples,) = (folder / "samples").iterdir()
    assert [each["values"] for each in json.loads(samples.read_text())] == [[7]]


@pytest.mark.usefixtures("confirming")
def test_a_folder_of_tasks_gives_one_table_through_a_spool(mock):
    task = "import torch\ndef get_inputs(): return [torch.randn(300)]\ndef run(x): return "
    mock.write("tasks/half.py", task + "torch.hardshrink(x, 0.0) * 0.5")
    mock.write("tasks/third.py", task + "torch.hardshrink(x, 0.0) / 3")
    mock.write("tasks/broken.py", task + "x + unknown")
    options = ["--agent", "relay", "--tracer", "none", "--iterations", "1", "--executor", "spool"]
    words = ["run", "tasks", *options, "--out", "out"]
    with answering(mock / "out", [KERNEL.format(check="", share=0.5)]):
        for _ in range(4):  # Planning for the real GPU, the seeds, the kernels, the confirmation.
            mock.text(*words, status=3)
            assert "tuner worker out" in mock.errors
            mock.text("worker", "out")
            words = ["resume", "out"]
        result = mock.tuner(*words)
    rows = {each["name"]: each for each in result["tasks"]}
    assert "NameError" in rows["broken"]["standing"]
    assert [(x["correct"], x["faster"]) for x in (rows["half"], rows["third"])] == [(1, 1), (0, 0)]
    assert result["correct_share"] == result["faster_share"] == pytest.approx(1 / 3)
    assert result["geometric_mean"] == pytest.approx((303 / 103) ** 0.5)
    assert "Of 3 tasks, 1 (33%) have a correct new kernel" in mock.text("status", "out")
