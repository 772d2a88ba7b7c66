"""`tuner profile` with the real injected library, on the mock driver. Its times are made up."""

import json
import sys

import pytest
from conftest import ROOT

LAUNCHING = """
    import sys
    import mock_driver
    from mock_driver import allocate, blend

    x, y = allocate(4096), allocate(4096)
    def launch(microseconds):
        blend(x, y, 0.5, 1024, microseconds)
"""


def profile(mock, text, status=0):
    mock.write("program.py", text)
    words = ["--json", "-o", "out", "--", sys.executable, "program.py"]
    return json.loads(mock.text("profile", *words, status=status))


def test_only_the_steady_state_counts_and_a_slow_host_is_named(mock):
    found = profile(
        mock,
        LAUNCHING
        + """
    launch(5000)
    for step in range(12):
        launch(30)
        launch(10)
        launch(10)
        mock_driver.load().mock_idle(100_000 if step == 2 else 150)
    """,
    )
    assert (found["steps"], found["step_microseconds"]) == (8, 200)
    assert (found["idle_share"], found["host_bound"]) == (0.75, True)
    rows = {each["blocks"]: each for each in found["kernels"]}
    assert {size: (x["launches"], x["microseconds"]) for size, x in rows.items()} == {
        30: (8, 240),
        10: (16, 160),
    }
    assert all(each["traced"] and each["operator"] is None for each in rows.values())
    assert mock.tuner("report", "out") == found
    text = mock.text("report", "out")
    assert "the host is the limit" in text
    assert len(text.splitlines()) < 40
    assert (mock / "out/profile.html").exists()
    assert "would be lost" in mock.refusal("profile", "-o", "out", "--", "true")
    assert sorted(each.name for each in mock.path.iterdir()) == ["out", "program.py"]


def test_a_launch_has_its_operator_module_shapes_and_line_in_both_passes(mock):
    found = profile(
        mock,
        LAUNCHING
        + """
    import torch
    library = torch.library.Library("aten", "IMPL")
    library.impl("hardshrink", lambda x, least=0.5: launch(40) or x.clone(), "CPU")
    library.impl("hardshrink_backward", lambda g, x, least: launch(70) or g.clone(), "CPU")

    class Shrink(torch.nn.Module):
        def forward(self, x):
            return torch.hardshrink(x)  # The line.

    model = torch.nn.ModuleDict({"layers": torch.nn.Sequential(Shrink(), Shrink())})
    model.forward = lambda x: model.layers(x)
    for step in range(5):
        model(torch.rand(3, 7, requires_grad=True)).sum().backward()
    """,
    )
    lines = (mock / "program.py").read_text().splitlines()
    line = next(at for at, text in enumerate(lines, 1) if "The line" in text)
    place = {"module": "layers.* (Shrink)", "line": f"program.py:{line}"}
    origins = {each["blocks"]: each["origins"] for each in found["kernels"]}
    assert origins[40] == [place | {"operator": "aten::hardshrink", "shapes": "float32[3, 7]"}]
    (backward,) = origins[70]
    assert backward["operator"] == "aten::hardshrink_backward for HardshrinkBackward0"
    assert place.items() <= backward.items()
    stored = json.loads((mock / "out/profile.json").read_text())
    assert [0, 1] in stored["shared_buffers"]


def test_launches_that_only_read_one_tensor_are_no_chain_and_any_module_has_a_name(mock):
    program = """
    import dataclasses, torch
    tensors = [torch.rand(1024) for _ in range(4)]
    for each in tensors:
        sys.modules["tuner.gpu"].clear(each)
    source, first, second, third = tensors

    def shrink(x, size):
        out = {10: first, 20: second, 30: third}[size]
        blend(x.data_ptr(), out.data_ptr(), 0.5, 1024, int(size))
        return out.detach()
    library = torch.library.Library("aten", "IMPL")
    library.impl("hardshrink", shrink, "CPU")

    @dataclasses.dataclass
    class Unhashable(torch.nn.Module):
        def __post_init__(self):
            super().__init__()
        def forward(self):
            torch.hardshrink(source, 10)
            torch.hardshrink(torch.hardshrink(source, 20), 30)

    model = Unhashable()
    for step in range(5):
        model()
    """
    found = profile(mock, LAUNCHING + program)
    assert {each["module"] for each in found["kernels"]} == {"Unhashable"}
    stored = json.loads((mock / "out/profile.json").read_text())
    sizes = [each["kernel"]["blocks"] for each in stored["kernels"]]
    assert [(sizes[a], sizes[b]) for a, b in stored["shared_buffers"]] == [(20, 30)]


def test_a_cast_under_inference_mode_a_scripted_module_and_a_thread_have_origins(mock):
    program = """
    import threading, torch
    library = torch.library.Library("aten", "IMPL")
    library.impl("hardshrink", lambda x, least=0.5: launch(40) or x.clone(), "CPU")
    library.impl("_to_copy", lambda x, **options: launch(20) or x.clone(), "CPU")
    given = torch.rand(3)
    scripted = torch.jit.trace(torch.nn.Hardshrink(), given, check_trace=False)

    @torch.inference_mode()
    def generate():
        for step in range(5):
            scripted(given).to(torch.float16)
    threading.Thread(target=generate).start()
    """
    found = profile(mock, LAUNCHING + program)
    operators = {each["blocks"]: each["operator"] for each in found["kernels"]}
    assert operators == {40: "aten::hardshrink", 20: "aten::to"}


def test_a_profiler_of_the_programs_own_takes_no_launch_away(mock):
    source = """
        int cuptiActivityRegisterCallbacks(void*, void*);
        static void refuse(char** buffer, long* bytes, long* most) { *buffer = 0; *bytes = 0; }
        static void drop(void) {}
        int start(void) { return cuptiActivityRegisterCallbacks(refuse, drop); }
    """
    cupti = mock.environment["LD_LIBRARY_PATH"] + "/libcupti.so.13"
    mock.start("cc", "-shared", "-fPIC", mock.write("rival.c", source), cupti, "-o", "rival.so")
    program = """
    launch(1)
    rival.start()
    for _ in range(9): launch(20)
    """
    found = profile(
        mock, "    import ctypes; rival = ctypes.CDLL('./rival.so')" + LAUNCHING + program
    )
    assert found["kernels"][0]["launch_microseconds"] == 20
    assert "rival.so saw no work" in " ".join(mock.text("report", "out").split())


def test_capture_takes_the_launches_of_an_operator(mock):
    program = """
    import torch
    library = torch.library.Library("aten", "IMPL")
    library.impl("hardshrink", lambda x, least=0.5: launch(2) or launch(3) or x.clone(), "CPU")
    launch(1)
    torch.hardshrink(torch.rand(3))
    launch(4)
    """
    mock.write("program.py", LAUNCHING + program)
    words = ["--json", "-o", "out", "--operator", "shrink", "--", sys.executable, "program.py"]
    found = json.loads(mock.text("capture", *words))
    assert found["range"] == "aten::hardshrink"
    assert [each["grid"][1] for each in found["launches"]] == [2, 3]


@pytest.mark.parametrize(
    ("ending", "status", "shown"),
    [
        ("sys.exit(7)", 1, "The program exited with status 7."),
        ("mock_driver.load().mock_use_device(1); launch(3)", 0, "used 2 GPUs"),
    ],
)
def test_a_program_that_fails_or_uses_two_gpus_is_still_profiled(mock, ending, status, shown):
    found = profile(mock, LAUNCHING + f"    for _ in range(9): launch(20)\n    {ending}", status)
    assert found["kernels"][0]["launch_microseconds"] == 20
    assert shown in mock.text("report", "out")


def test_without_traces_the_program_runs_once_and_the_longest_kernel_leads(mock):
    loop = "    for _ in range(9): launch(10), launch(30)\n    open('runs', 'a').write('x')"
    mock.write("program.py", LAUNCHING + loop)
    words = ["--json", "--no-traces", "-o", "out", "--", sys.executable, "program.py"]
    rows = json.loads(mock.text("profile", *words))["kernels"]
    assert [(x["launch_microseconds"], x["traced"]) for x in rows] == [(30, False), (10, False)]
    assert (mock / "runs").read_text() == "x"
    text = mock.text("report", "out")
    assert "ranked by time alone" in text
    assert "unknown" not in text


def test_a_program_that_never_reaches_the_gpu_runs_once(mock):
    found = profile(mock, "open('runs', 'a').write('x')", status=1)
    assert (found["kernels"], found["exit_status"]) == ([], 0)
    assert (mock / "runs").read_text() == "x"
    assert "launched no kernel" in mock.text("report", "out")


def test_compiling_goes_on_under_the_hook_and_a_fused_kernel_gets_its_place(folder):
    folder.environment |= {
        "PYTHONPATH": str(ROOT / "python/hooks"),
        "TORCHINDUCTOR_FORCE_DISABLE_CACHES": "1",
    }
    printed = folder.python("""
        import json, torch
        from torch._inductor.codegen.cpp import CppScheduling
        from tuner_hooks import compiled_origins, origins

        class Gate(torch.nn.Module):
            def forward(self, x):
                return x.sin() * x

        class Stop(BaseException):
            pass

        def show(origin, kernel=None, inputs=()):
            if kernel:
                print(json.dumps(origin))
                raise Stop  # Compiling the C++ would take half a minute.

        origins.set_origin = compiled_origins.set_origin = show
        compiled_origins.name_fused_kernels(CppScheduling)
        origins.start({})
        try:
            torch.compile(torch.nn.Sequential(Gate()))(torch.rand(4, 8))
        except Stop:
            pass
    """)
    assert json.loads(printed) == {
        "operator_name": "compiled sin + mul",
        "module": "* (Gate)",
        "shapes": "float32[4, 8]",
        "line": "script.py:7",
    }


def test_a_gemm_that_compiled_code_calls_gets_its_place_in_both_passes(folder):
    folder.environment |= {
        "PYTHONPATH": str(ROOT / "python/hooks"),
        "TORCHINDUCTOR_FORCE_DISABLE_CACHES": "1",
    }
    printed = folder.python("""
        import torch, torch._inductor.config
        from tuner_hooks import origins

        class Layer(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.up, self.down = (torch.nn.Linear(8, 8, bias=False) for _ in range(2))

            def forward(self, x):
                x = self.up(x)
                return self.down(x)

        def show(origin, kernel=None, inputs=()):
            if origin and origin["operator_name"].startswith("aten::mm"):
                print(origin["module"], origin["line"])

        origins.set_origin = show
        origins.start({})
        torch._inductor.config.cpp.vec_isa_ok = False  # Finding out takes half a minute.
        torch.compile(Layer())(torch.rand(4, 8)).backward(torch.rand(4, 8))
    """)
    up, down = "up (Linear) script.py:10", "down (Linear) script.py:11"
    assert printed.splitlines() == [up, down, down, down, up]
