"""`check` and `init` on PyTorch tasks and on suites' definitions. No GPU is needed."""

import json

import pytest
import torch
from conftest import ROOT
from safetensors.torch import save_file

MODEL = """
    import torch
    import torch.nn as nn

    class Model(nn.Module):
        def __init__(self, channels):
            super().__init__()
            self.conv = nn.Conv2d(channels, 2 * channels, 3)
            self.norm = nn.BatchNorm2d(2 * channels)
            self.drop = nn.Dropout(0.5)

        def forward(self, x):
            return self.drop(self.norm(self.conv(x))).argmax(1)

    batch, channels = 100_000, 8
    height = width = 1024
    image = (channels, height, width)

    def get_inputs():
        return [torch.rand(batch, *image).cuda()]

    def get_init_inputs():
        return [channels]
"""


def typed(tensors):
    return [(each["name"], each["dtype"], each["shape"]) for each in tensors]


def test_a_model_too_large_for_any_memory_is_described(folder):
    task = folder.tuner("check", folder.write("19 conv.py", MODEL))
    assert typed(task["inputs"]) == [("x", "float32", [100_000, 8, 1024, 1024])]
    assert typed(task["outputs"]) == [("out", "int64", [100_000, 1022, 1022])]
    updated = [each["name"] for each in task["parameters"] if each["updated"]]
    assert updated == ["norm_running_mean", "norm_running_var", "norm_num_batches_tracked"]


def test_a_job_says_how_much_memory_its_tensors_and_their_temporaries_take(folder):
    task = """
        import torch

        def total(x):
            return x.repeat(4).view(4, -1).exp().sum(0)

        def get_inputs():
            return [torch.rand(1 << 28)]
    """
    words = ["--executor", "spool", "--iterations", 0, "--out", "out"]
    folder.tuner("run", folder.write("op.py", task), *words, status=3)
    (file,) = (folder / "out/spool").glob("*.job")
    inputs, outputs, live_at_once = 1, 1, 4 + 4
    gibibytes = inputs + 3 * outputs + 3 * (inputs + live_at_once)
    assert json.loads(file.read_text())["job"]["memory_bytes"] == gibibytes << 30


def test_init_lists_a_files_constants_as_sizes_that_can_be_changed(folder):
    folder.tuner("init", folder.write("conv.py", MODEL), "-o", "task")
    settings = folder / "task/task.yaml"
    settings.write_text(settings.read_text().replace("channels: 8", "channels: 3"))
    text = folder.text("check", settings)
    assert "input x: float32 [100000, 3, 1024, 1024]" in text
    assert "parameter conv_weight: float32 [6, 3, 3, 3]" in text
    assert "with its dropout turned off" in text
    settings.write_text(settings.read_text().replace("channels", "chanels"))
    assert "has no size chanels" in folder.refusal("check", settings)


def test_a_function_keeps_its_types_views_scalars_and_updates(folder):
    folder.write("helpers/scales.py", "def twice(x):\n    return 2 * x\n")
    folder.write(
        "op.py",
        """
        import torch
        from helpers.scales import twice

        def _unused(): pass
        def scaled(codes, scale): return codes.float() * twice(scale)

        def step(pair, view, mask, total, scale, packed, mode=None):
            total += scaled(pair[0], scale)[mask].sum()
            return {"sum": view.double() + pair[1], "total": total}

        example_inputs = (
            (torch.zeros(4, 6, device="cuda").to(torch.float8_e5m2),
             torch.ones(4, 1, dtype=torch.int16)),
            torch.randn(4, 9, dtype=torch.float16)[:, 1:7],
            torch.rand(4, 6) > 0.5,
            torch.zeros(()),
            float("-inf"),
            torch.zeros(3, dtype=torch.uint8).view(torch.float4_e2m1fn_x2),
        )
        """,
    )
    task = folder.tuner("check", "op.py")
    assert [each["dtype"] for each in task["inputs"]] == [
        *("float8_e5m2", "int16", "float16", "bool", "float32", "float4_e2m1fn_x2")
    ]
    assert (task["inputs"][2]["strides"], task["inputs"][2]["offset_bytes"]) == ([9, 1], 2)
    assert typed(task["outputs"]) == [("out_sum", "float64", [4, 6]), ("total", "float32", [])]
    assert "real scalar scale = -inf" in folder.text("check", "op.py")
    assert "helpers/scales.py" in folder.tuner("init", "op.py")["files"]


def test_sizes_reach_the_constructor_and_arguments_may_be_named(folder):
    text = """
        import torch
        class Model(torch.nn.LayerNorm):
            def forward(self, x, shift=None, scale=1.0): return super().forward(x) * scale
        def get_inputs(width=16): return {"scale": 3.0, "x": torch.randn(8, width)}
        def get_init_inputs(width=16): return {"normalized_shape": width, "bias": False}
    """
    folder.write("task/op.py", text)
    folder.write("task/task.yaml", "name: op\npytorch: {file: op.py}\nshapes: [{width: 32}]")
    task = folder.tuner("check", "task")
    assert typed(task["parameters"]) == [("weight", "float32", [32])]
    assert task["scalars"] == {"scale": 3.0}


def test_a_file_saved_on_windows_reads_like_a_clean_one(folder):
    text = (ROOT / "kernels/pytorch/cache_append.py").read_text()
    (folder / "op.py").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    task = folder.tuner("check", "op.py")
    assert [each["name"] for each in task["outputs"]] == ["key_cache", "value_cache"]


def test_a_script_that_was_written_for_a_gpu_is_described_without_one(folder):
    text = """
        import argparse, torch
        from subprocess import run as forward
        argparse.ArgumentParser().parse_args()
        rows: int = 8

        def step(x, weight):
            weight.data -= 0.1
            with torch.autocast("cuda", torch.bfloat16):
                return x @ weight
        def run(): step(*get_inputs())
        def test_step(): step(*get_inputs())
        def get_inputs():
            generator = torch.Generator(device="cuda").manual_seed(0)
            torch.cuda.synchronize()
            return [torch.randn(rows, 4, device="cuda", generator=generator), torch.rand(4, 2)]
    """
    folder.write("op.py", text)
    folder.write("task.yaml", "name: op\npytorch: {file: op.py}\nshapes: [{rows: 3}]")
    outputs = folder.tuner("check", "task.yaml")["outputs"]
    assert typed(outputs) == [("out", "bfloat16", [3, 2]), ("weight", "float32", [4, 2])]


def test_a_file_that_insists_on_a_gpu_is_described_without_one(folder):
    text = """
        import torch
        assert torch.cuda.is_available()

        def f(x, y):
            if not x.is_cuda:
                raise ValueError("it needs a GPU")
            assert y.device.type == "cuda" and x.device == y.device
            return torch.softmax(x + y.to(x.device), 0) + torch.ones(4, device=x.device)
        def get_inputs(): return [torch.rand(2, 4).cuda(), torch.rand(4).cuda()]
    """
    outputs = folder.tuner("check", folder.write("op.py", text))["outputs"]
    assert typed(outputs) == [("out", "float32", [2, 4])]


INPUTS = "\ndef get_inputs(): return [torch.rand(2, 3)]\n"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("def f(x):\n    return x @ x" + INPUTS, ['op.py", line 3, in f', "x @ x", "RuntimeError"]),
        ("def f(x:\n", ["op.py", "SyntaxError"]),
        ("import absent", ["line 2", "No module named 'absent'"]),
        ("raise SystemExit(0)", ["SystemExit"]),
        ("def f(x): return x", ["has no get_inputs"]),
        ("def f(x): return -x\ndef g(x): return x + 1" + INPUTS, ["f, g", "run = NAME"]),
        (
            "def half(x): return x / 2\nclass Rope(torch.nn.Module):\n"
            "    def forward(self, x): return half(x) + 1" + INPUTS,
            ["`Model = Rope`"],
        ),
        ("run = torch.nn.ReLU" + INPUTS, ["`Model = ReLU`"]),
        ("def f(x): return -x\ndef get_inputs(rows): pass", ["such as rows=1024"]),
        ("def f(x): return -x\ndef get_inputs(): pass", ["must return one call's arguments"]),
        ("def f(x): return x" + INPUTS, ["returns no new tensor"]),
        ("def f(x): return x.sum().item()" + INPUTS, ["is a Python number"]),
        ("def f(x): return torch.nn.functional.dropout(x)" + INPUTS, ["calls dropout", "random"]),
        ("def f(x): x.data = x + 1; return -x" + INPUTS, ["a new tensor in the place of x"]),
        ("def f(x): return x + torch.load('w.pt')" + INPUTS, ["w.pt", "pytorch.data"]),
        ("def f(x): return -x\ndef oracle(x): return -x[0]" + INPUTS, ["oracle must", "as f,"]),
        ("torch.cuda.current_stream()", ["first runs the file without a GPU"]),
        ("def f(x): return x * 1j" + INPUTS, ["complex64"]),
        ("W = torch.rand(3)\ndef f(x): return x * W" + INPUTS, ["the global tensor W"]),
    ],
)
def test_a_fault_in_the_users_file_is_shown(folder, text, shown):
    errors = folder.refusal("check", folder.write("op.py", "import torch\n" + text))
    assert all(part in errors for part in shown), errors
    assert "tuner/" not in errors.replace(str(folder.path), "").replace("build/pytorch", "")


def test_in_a_suite_a_helper_is_no_task_but_a_file_without_inputs_is(folder):
    folder.write("tasks/layers.py", "SCALE = 2")
    folder.write("tasks/unfinished.py", "from layers import SCALE")
    folder.tuner("run", "tasks", "--executor", "spool", "-o", "out", status=1)
    (task,) = folder.tuner("report", "out")["tasks"]
    assert task["name"] == "unfinished"
    assert "has no get_inputs" in task["problem"]


def test_a_python_without_pytorch_is_named(folder):
    folder.write("hidden/torch.py", "raise ImportError('it is not here')")
    folder.environment["PYTHONPATH"] = str(folder / "hidden")
    folder.text("check", folder.write("op.py", MODEL), status=3)
    assert "cannot import PyTorch" in folder.errors


@pytest.mark.parametrize("name", sorted(x.stem for x in (ROOT / "kernels/pytorch").glob("*.py")))
def test_a_shipped_task_loads(folder, name):
    assert folder.tuner("check", name)["kind"] == "pytorch"


DEFINITION = {
    "name": "lookup_d8",
    "description": 'Looks rows up: "table[rows]"\nand scales them.',
    "axes": {
        "twice": {"type": "expr", "expression": "2 * tokens"},
        "tokens": {"type": "var"},
        "width": {"type": "const", "value": 8},
    },
    "inputs": {
        "table": {"shape": ["twice", "width"], "dtype": "bfloat16"},
        "rows": {"shape": ["tokens"], "dtype": "int32"},
        "scale": {"shape": None, "dtype": "float32"},
    },
    "outputs": {"found": {"shape": ["tokens", "width"], "dtype": "bfloat16"}},
    "reference": "import torch\n"
    "def make(sizes, device):\n"
    "    return {'rows': torch.randint(sizes['twice'], (sizes['tokens'],), device=device).int()}\n"
    "def run(table, rows, scale):\n"
    "    return table[rows.long()] * scale",
}


def workload(tokens, rows, scale=0.5):
    inputs = {"rows": rows, "scale": {"type": "scalar", "value": scale}}
    return {"uuid": "u", "axes": {"tokens": tokens}, "inputs": inputs}


def lines(entries):
    return "".join(json.dumps(each) + "\n" for each in entries)


def test_a_definition_with_its_workloads_beside_it(folder):
    folder.write("p/definition.json", json.dumps(DEFINITION | {"custom_inputs_entrypoint": "make"}))
    folder.write("p/workload.jsonl", lines(workload(n, {"type": "custom"}) for n in range(1, 11)))
    task = folder.tuner("check", folder.tuner("init", "p/definition.json")["task"])
    assert task["description"] == DEFINITION["description"]
    assert typed(task["inputs"]) == [("table", "bfloat16", [2, 8]), ("rows", "int32", [1])]
    assert task["scalars"] == {"scale": 0.5}
    assert (len(task["shapes"]), len(task["check_shapes"])) == (8, 2)


def test_a_definition_in_a_tree_with_stored_indices(folder):
    folder.write("suite/definitions/lookup/d8.json", json.dumps(DEFINITION))
    (folder / "suite/blob").mkdir()
    save_file(
        {"r": torch.tensor([5, 0, 3], dtype=torch.int32)}, folder / "suite/blob/a.safetensors"
    )
    stored = {"type": "safetensors", "path": "./blob/a.safetensors", "tensor_key": "r"}
    entries = [{"definition": "d8", "workload": workload(3, stored, s)} for s in (0.5, 2.5, 2.5)]
    folder.write("suite/workloads/lookup/d8.jsonl", lines(entries))
    task = folder.tuner("check", folder.tuner("init", "suite/definitions/lookup/d8.json")["task"])
    assert task["shapes"] == [{"tokens": 3, "workload": 0}, {"tokens": 3, "workload": 1}]
    assert typed(task["outputs"]) == [("out", "bfloat16", [3, 8])]


@pytest.mark.parametrize(
    ("change", "entry", "shown"),
    [
        ({}, None, "--workloads"),
        ({}, {"axes": {}}, "workload.jsonl:1: it gives no size for tokens"),
        ({}, workload(2, {"type": "custom"}), "which nothing provides"),
        ({"name": "../up"}, None, "its name must be"),
        ({"axes": {"a": {"type": "expr", "expression": "a; exit()"}}}, None, "the axis a"),
        ({"inputs": {"x y": {"shape": [], "dtype": "int8"}}}, None, "no name for Python"),
        ({"inputs": {"x": {"shape": [], "dtype": "int3"}}}, None, "unknown dtype int3"),
        ({"axes": 3}, None, "not in the format"),
    ],
)
def test_a_bad_definition_is_refused_and_nothing_is_written(folder, change, entry, shown):
    folder.write("definition.json", json.dumps(DEFINITION | change))
    if entry:
        folder.write("workload.jsonl", lines([entry]))
    assert shown in folder.refusal("init", "definition.json", "-o", "task")
    assert not (folder / "task").exists()


def test_run_names_a_function_beside_a_model(folder):
    text = "import torch\nclass Model(torch.nn.ReLU): pass\ndef gate(y): return -y\nrun = gate"
    assert "input y:" in folder.text("check", folder.write("op.py", text + INPUTS))
