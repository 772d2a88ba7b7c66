"""PyTorch tasks, each way of writing a kernel, and the exported operator, on a real GPU."""

import pytest
from conftest import HERE, ROOT

CANDIDATES = HERE / "candidates"
TRITON = CANDIDATES / "add_norm_gate_triton.py"
SANITIZED = "memcheck clean; racecheck clean"
LINEAR = """
    import torch

    def linear(x, w):
        return x @ w.T

    def get_inputs():
        return [torch.randn(2048, 1024).bfloat16(), torch.randn(4096, 1024).bfloat16()]
"""


def own_trace(answer):
    return next(each for each in answer["traces"] if not each["of_reference"])


@pytest.mark.parametrize("name", ["cache_append", "masked_log_softmax", "quantize_fp8", "router"])
def test_a_shipped_task_starts_from_torch_compiles_code(folder, name):
    campaign = folder.tuner("run", name, "--iterations", 1, "--tracer", "none", "--out", "out")
    assert campaign["seed"]["verdict"] == "correct"
    assert len(campaign["seed"]["shapes"][0]["reference_choices"]) == 2
    assert "WARPS_0" in campaign["seed"]["knobs"], campaign["seed"]["tracing_problems"]


@pytest.mark.parametrize(
    "name", ["add_rms_norm", "attention_backward", "fp8_gemm", "llama_gemm", "paged_attention"]
)
def test_a_large_shipped_task_passes_its_own_test(folder, name):
    campaign = folder.tuner("run", name, "--iterations", 0, "--tracer", "none", "--out", "out")
    assert campaign["seed"]["verdict"] == "correct"


@pytest.mark.parametrize(
    "kernel", [TRITON, CANDIDATES / "add_norm_gate.cu"], ids=["triton", "cuda"]
)
def test_host_code_is_judged_sanitized_and_traced_by_its_lines(folder, kernel):
    text = folder.text("judge", "add_norm_gate", kernel, "--sanitize")
    print(text)
    assert SANITIZED in text
    assert f"kernel{kernel.suffix}:" in text
    assert "note:" not in text


@pytest.mark.parametrize("racy_block", [0, 131, -1])
def test_a_long_call_is_checked_for_races_in_its_outer_blocks(folder, racy_block):
    task = "import torch\ndef f(x): return 2 * x\ndef get_inputs(): return [torch.randn(1 << 29)]"
    source = (CANDIDATES / "twice_through_shared.cu").read_text()
    kernel = folder.write("kernel.cu", f"#define RACY_BLOCK {racy_block}\n{source}")
    words = [folder.write("op.py", task), kernel, "--sanitize", "--tracer", "none"]
    if racy_block < 0:
        assert f"{SANITIZED} in the first and the last block" in folder.text("judge", *words)
    else:
        reason = folder.rejection(*words)
        # The first, whole call must not be watched too.
        assert "racecheck" in reason
        assert reason.count("Race reported") == 1
        assert "at twice+" in reason


def test_cutlass(folder):
    kernel = CANDIDATES / "linear_cutlass.cu"
    answer = folder.judge(folder.write("op.py", LINEAR), kernel, "--tracer", "splice")
    assert own_trace(answer)["limit"]["kind"] == "tensor"


def test_cute_dsl(folder):
    pytest.importorskip("cutlass.cute")
    task = "import torch\ndef f(x): return 2 * x\ndef get_inputs(): return [torch.randn(1 << 22)]"
    kernel = CANDIDATES / "twice_cute.py"
    text = folder.text("judge", folder.write("op.py", task), kernel, "--sanitize")
    print(text)
    assert SANITIZED in text
    assert "kernel.py:" in text


@pytest.mark.parametrize(
    "body",
    ["return x @ w.T", "return torch.compile(lambda: (x[:, :1] * w[:, 0]))()"],
    ids=["cuBLAS", "Inductor"],
)
def test_a_librarys_work_is_rejected_25(folder, body):
    kernel = folder.write("kernel.py", f"import torch\ndef run(x, w):\n    {body}")
    assert "not a kernel of its own" in folder.rejection(folder.write("op.py", LINEAR), kernel)


def test_cublas_is_replayed_where_the_task_allows_it(folder):
    folder.write("op.py", LINEAR)
    folder.write("task.yaml", "name: op\npytorch: {file: op.py}\nallow_libraries: true")
    answer = folder.judge(
        "task.yaml", folder.write("kernel.py", "def run(x, w):\n    return x @ w.T")
    )
    assert answer["speedup_vs_reference"] == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        (
            "    return out, hidden",
            "    x.flatten()[0].item()\n    return out, hidden",
            "reads the GPU",
        ),
        ("tl.store(hidden + at, total, inside)", "tl.store(hidden + at, total)", "stray_write"),
    ],
    ids=["a read on the host", "a stray write"],
)
def test_a_wrong_triton_kernel(folder, old, new, shown):
    kernel = folder.write("kernel.py", TRITON.read_text().replace(old, new))
    assert shown in folder.rejection("add_norm_gate", kernel)


def test_a_reference_that_waits_for_the_gpu(folder):
    task = "import torch\ndef f(x): return x * x.max().item()\nexample_inputs = [torch.randn(9999)]"
    campaign = folder.tuner("run", folder.write("op.py", task), "--iterations", 0, "--out", "out")
    assert campaign["seed"]["verdict"] == "correct"
    assert "include the host's" in campaign["seed"]["timer"]


USE = """
    import torch, {package} as tuned
    from torch.profiler import ProfilerActivity, profile
    import op

    torch.set_default_device("cuda")
    torch.set_grad_enabled(False)

    def kernels_of(function, *arguments):
        with profile(activities=[ProfilerActivity.CUDA]) as run:
            function(*arguments)
            torch.cuda.synchronize()
        return [each.name for each in run.events() if each.device_type.name == "CUDA"]

    def agree(found, wanted):
        torch.testing.assert_close(found, wanted, rtol=0.05, atol=0.1)
"""


def export(folder, task, seed=None):
    folder.write("op.py", (ROOT / f"kernels/pytorch/{task}.py").read_text())
    settings = f"name: {task}\npytorch: {{file: op.py}}\n" + (f"seed: {seed}" if seed else "")
    folder.write("task.yaml", settings)
    folder.tuner("run", "task.yaml", "--iterations", 0, "--tracer", "none", "--out", "out")
    folder.tuner("export", "out", "--unconfirmed")
    folder.install("out/export")
    return USE.format(package=f"tuned_{task}")


@pytest.mark.parametrize("seed", [None, CANDIDATES / "add_norm_gate.cu"], ids=["triton", "cuda"])
def test_an_exported_function(folder, seed):
    folder.python(
        export(folder, "add_norm_gate", seed)
        + """
    operator = torch.ops.tuned.add_norm_gate.default
    for inputs in (op.get_inputs(), op.get_inputs(), op.get_inputs(5, 24)):
        agree(operator(*inputs), op.add_norm_gate(*inputs))
        agree(tuned.add_norm_gate(*inputs), op.add_norm_gate(*inputs))
        torch.library.opcheck(operator, tuple(inputs))
    inputs = op.get_inputs()
    assert not any("at::" in name for name in kernels_of(tuned.add_norm_gate, *inputs))
    shifted = [torch.randn(4096 * 4096 + 1).bfloat16()[1:].view(4096, 4096), *inputs[1:]]
    assert any("at::" in name for name in kernels_of(operator, *shifted))
    agree(operator(*shifted), op.add_norm_gate(*shifted))

    compiled = torch.compile(tuned.add_norm_gate, fullgraph=True)
    agree(compiled(*inputs), op.add_norm_gate(*inputs))
    assert kernels_of(compiled, *inputs) == kernels_of(operator, *inputs)

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = operator(*inputs)
    inputs[0].normal_()
    graph.replay()
    agree(results, op.add_norm_gate(*inputs))
    """
    )


def test_an_exported_update_in_place(folder):
    folder.python(
        export(folder, "cache_append")
        + """
    inputs = op.get_inputs()
    wanted = [*inputs[:3], inputs[3].clone(), inputs[4].clone()]
    op.cache_append(*wanted)
    assert tuned.cache_append(*inputs) is None
    assert torch.equal(inputs[3], wanted[3]) and torch.equal(inputs[4], wanted[4])
    assert not any("at::" in name for name in kernels_of(tuned.cache_append, *inputs))
    torch.library.opcheck(torch.ops.tuned.cache_append.default, tuple(inputs))
    """
    )


def test_an_exported_module(folder):
    folder.python(
        export(folder, "router")
        + """
    original, model = op.Model(*op.get_init_inputs()), tuned.Model(*op.get_init_inputs()).eval()
    model.load_state_dict(original.state_dict())
    (x,) = op.get_inputs()
    agree(model(x)[0], original(x)[0])
    assert any("triton" in name for name in kernels_of(model, x))
    agree(torch.compile(model, fullgraph=True)(x)[0], original(x)[0])
    assert tuned.Model(op.width, op.experts, 2)(x)[1].shape == (op.tokens, 2)
    agree(torch.ops.tuned.router(x[:9], model.scores.weight)[0], original(x[:9])[0])
    """
    )


def test_a_plug_ins_winner_is_an_operator_too(folder):
    folder.tuner("run", "gemm", "--iterations", 0, "--tracer", "none", "--out", "out")
    folder.tuner("export", "out", "--unconfirmed")
    folder.install("out/export")
    folder.python("""
        import torch, tuned_gemm
        from tuned_gemm.judged import CALLS
        call = CALLS[0]
        a, b = (each.new("cuda").normal_() for each in call.inputs.values())
        found = torch.ops.tuned.gemm(a, b, **call.scalars)
        torch.testing.assert_close(found, a @ b.T, rtol=0.02, atol=0.5)
    """)
