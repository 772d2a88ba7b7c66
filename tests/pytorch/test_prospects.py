"""Which parts of a program become tasks."""

import sys

import pytest
from watched_program import BLOCKS, Program

TRAINING = """
    blocks = nn.ModuleList(Block() for _ in range(3))
    def model(x, unknown):
        for block in blocks:
            x = block(x)
        return x
    if os.environ.get("COMPILE"):
        model = torch.compile(model, backend="aot_eager", fullgraph=True)
    optimizer = torch.optim.SGD(blocks.parameters(), 0.1)
    for step in range(3):
        x = torch.randn(4, 64, 128, requires_grad=True)
        with torch.autocast("cpu", torch.bfloat16, enabled=bool(os.environ.get("CAST"))):
            loss = model(x, object()).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        print(f"{loss.item():.5f} {x.grad.abs().sum().item():.4f}")
"""


@pytest.mark.parametrize("cast", ["", "1"], ids=["float32", "autocast"])
def test_a_training_step_gives_tasks_for_both_passes_and_computes_the_same_with_them(folder, cast):
    program = Program(folder, BLOCKS + TRAINING, CAST=cast)
    assert program.functions() == {"Block.forward"}
    assert {each["is_backward"] for each in program.prospects} == {False, True}
    assert not any(each["is_compiled"] for each in program.prospects)
    assert {each["calls"] % 9 for each in program.prospects} == {0}
    assert any({"aten.pow", "aten.rsqrt"} <= set(each["operators"]) for each in program.prospects)
    assert not any("bernoulli" in str(each["operators"]) for each in program.prospects)
    counts = program.run_with("print(sorted(calls.items()))")
    assert counts == str(sorted((each["name"], each["calls"]) for each in program.prospects))
    if not cast:
        assert program.run(USE="1", COMPILE="1") == program.run(COMPILE="1")


def test_the_tasks_that_a_compiled_program_calls_are_noted_without_a_graph_break(folder):
    program = Program(folder, BLOCKS + TRAINING, COMPILE="1")
    assert all(each["is_compiled"] for each in program.prospects)
    tasks = sorted(each["name"] for each in program.prospects)
    folder.write("tuned/__init__.py", "from . import patching, sites")
    (folder / "called").mkdir()
    request = {"verb": "check", "package": str(folder / "tuned"), "traced_tasks": tasks}
    request |= {"is_perturbed": False, "outputs": "", "called_tasks": str(folder / "called")}
    program.run_hook(request)
    assert len(tasks) > 1
    assert sorted(each.name for each in (folder / "called").iterdir()) == tasks


def test_a_compiled_program_is_watched_on_the_path_that_it_takes_when_compiled(folder):
    program = Program(
        folder,
        """
    from torch.compiler import is_compiling
    class Layer(nn.Module):
        def forward(self, x, mask):
            return (x if mask is None else x + mask).softmax(-1) * 2
    class Stack(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer, self.weight = Layer(), nn.Parameter(torch.ones(1))
        def forward(self, x, unknown):
            return self.layer(x, torch.ones(8) if torch.compiler.is_compiling() else None)
    def asks(x):
        return x.sin() * (2 if is_compiling() else 3)
    @torch.compile(backend="eager", fullgraph=True)
    def gate(x):
        return x.sigmoid() * x

    model, compiled_asks = (torch.compile(x, backend="eager") for x in (Stack(), asks))
    for _ in range(3):
        x = torch.rand(4, 8)
        print(model(x, object())[0], compiled_asks(x)[0], gate(x)[0], *model.state_dict())
    """,
    )
    assert program.functions() == {"Layer.forward", "asks", "gate"}
    assert program.original_output == program.run()
    assert "_orig_mod.weight" in program.original_output
    ending = (
        "model._orig_mod.layer(x, torch.ones(8)); print(torch.equal(asks(x), x.sin() * 3), *calls)"
    )
    eager_result_is_right, winner = program.run_with(ending).split()
    assert eager_result_is_right == "True"
    assert winner.startswith("layer_")


def test_a_task_has_the_programs_strides_and_values_but_no_value_in_its_text(folder):
    program = Program(
        folder,
        """
    def gate(x, scale=2.0, *, flip=False):
        return (x.sigmoid() * scale + 1).t()

    whole = torch.full((64, 96), 1234.5)
    for _ in range(3):
        gate(whole[:, 3:67])
    """,
    )
    (prospect,) = program.prospects
    assert (prospect["kind"], prospect["calls"]) == ("chain", 3)
    task = program.found / "tasks" / prospect["name"]
    folder.environment["TUNER_PYTHON"] = sys.executable
    (given,) = folder.tuner("check", task / "task.yaml")["inputs"]
    assert (given["shape"], given["strides"], given["offset_bytes"]) == ([64, 64], [96, 1], 12)
    assert "1234" not in (task / "task.py").read_text() + (program.found / "sites.py").read_text()
    folder.environment |= {"TUNER_TASK_DATA": str(task / "data"), "PYTHONPATH": str(task)}
    assert (
        folder.python("import task; print(task.get_inputs()[0].unique().tolist())") == "[1234.5]\n"
    )
    assert (task / "data").stat().st_mode & 0o077 == 0


def test_a_function_with_a_new_shape_at_each_step_crowds_no_other_out(folder):
    program = Program(
        folder,
        """
    def attend(cache):
        return cache.softmax(0) * 2
    def gate(x):
        return x.sigmoid() * x + x.tanh()

    for length in range(120):
        for layer in range(2):
            attend(torch.rand(1000 + length))
        gate(torch.rand(2))
    """,
    )
    assert "gate" in program.functions()


def test_a_layer_is_named_by_its_own_class_and_a_function_without_tensors_is_no_refusal(folder):
    program = Program(
        folder,
        """
    class Wrapped(nn.Module):
        def __call__(self, *arguments):
            return super().__call__(*arguments)
    class Gate(Wrapped):
        def forward(self, x):
            return x.sigmoid() * x
    def is_wide(x):
        return x.shape[-1] > 4

    gate = Gate()
    for _ in range(3):
        print(is_wide(gate(torch.rand(4, 8))))
    """,
    )
    (prospect,) = program.prospects
    assert (prospect["name"], prospect["function"]) == ("gate_task1", "Gate.forward")
    assert program.refusals == {}
    assert program.run_with("print(calls.total())") == "3"


def test_checkpointing_buffers_and_custom_functions_keep_their_winners_when_compiled(folder):
    program = Program(
        folder,
        """
    from torch.utils.checkpoint import checkpoint
    class Twice(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: 2 * x)
        backward = staticmethod(lambda ctx, gradient: 2 * gradient)
    class Layer(nn.Module):
        def __init__(self):
            super().__init__()
            self.scale = nn.Buffer(torch.rand(8))
        def forward(self, x):
            gated = x * x.sigmoid() if torch.compiler.is_compiling() else F.silu(x)
            return Twice.apply(gated * self.scale).sin()

    def backend(module, examples):
        graphs = [each for each in module.modules() if hasattr(each, "graph")]
        operators.extend(str(node.target) for each in graphs for node in each.graph.nodes)
        return torch._dynamo.lookup_backend("aot_eager")(module, examples)
    @torch.compile(backend=backend, fullgraph=True)
    def model(x, unknown):
        return checkpoint(layer, x, use_reentrant=False)

    layer, operators = Layer(), []
    for _ in range(3):
        x = torch.rand(8, requires_grad=True)
        model(x, object()).sum().backward()
        torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,)).sum().backward()
        print(f"{x.grad.sum():.4f}")
    """,
    )
    assert program.functions() == {"Layer.forward"}
    assert {each["is_backward"] for each in program.prospects} == {False, True}
    assert program.run_with("print('aten.sigmoid.default' in operators)") == "True"


def test_functions_of_other_modules_and_pytorchs_own_layers_are_replaced(folder):
    folder.write("layers.py", "def mix(a, b):\n    return a * b + a, (a > b).sum(-1)\n")
    program = Program(
        folder,
        """
    from layers import mix
    torch.set_default_device("cpu")
    norm = nn.LayerNorm(32)
    for _ in range(3):
        x = norm(torch.rand(8, 32))
        result, count = mix(x, x.flip(0))
        result += 1
        result.sum().backward()
        print(f"{norm.weight.grad.sum():.3f}", count.sum())
    """,
    )
    assert program.functions() == {"mix", "LayerNorm.forward"}
    assert "operator" in {each["kind"] for each in program.prospects}
    assert program.run_with("print(set(calls.values()), len(calls))") == "{3} 4"


def test_a_decoding_steps_attention_is_one_task_with_the_copies_before_it(folder):
    program = Program(
        folder,
        """
    def attend(q, k, v, mask):
        k, v = (x.repeat_interleave(4, 1) for x in (k, v))
        return F.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).reshape(2, -1)

    k, v = torch.randn(2, 2, 2, 40, 16).bfloat16()
    for _ in range(3):
        q = torch.randn(2, 1, 8, 16).bfloat16().transpose(1, 2)
        print(attend(q, k, v, torch.arange(40).expand(2, 1, 1, 40) < 33).sum().item())
    """,
    )
    (prospect,) = program.prospects
    assert prospect["operators"].count("aten.clone") == 2
    assert "attention" in prospect["operators"][-1]
    task = program.found / "tasks" / prospect["name"]
    assert "functional.scaled_dot_product_attention(" in (task / "task.py").read_text()
    assert program.run_with("print(calls.total())") == "3"


def test_attention_with_dropout_or_a_backward_pass_is_no_task(folder):
    program = Program(
        folder,
        """
    def attend(q, dropout):
        return F.scaled_dot_product_attention(q, q, q, dropout_p=dropout).sin()

    for _ in range(3):
        print(attend(torch.rand(1, 2, 4, 8), 0.5).sum().item())
        attend(torch.rand(1, 2, 4, 8, requires_grad=True), 0.0).sum().backward()
    """,
    )
    forward = [each["operators"] for each in program.prospects if not each["is_backward"]]
    assert "aten.sin" in str(forward)
    assert "bernoulli" not in str(forward)
    assert int(program.run_with("print(calls.total())")) > 0


def test_work_between_gemms_is_gathered_and_a_tensor_is_cast_once(folder):
    program = Program(
        folder,
        """
    class Layer(nn.Module):
        def __init__(self):
            super().__init__()
            self.norm = nn.LayerNorm(256)
            self.a, self.b, self.c = (nn.Linear(256, 256) for _ in range(3))
        def forward(self, x):
            x = self.norm(x)
            return self.c(F.gelu(self.a(x)) * self.b(x))

    layer = Layer()
    for _ in range(3):
        with torch.autocast("cpu", torch.bfloat16):
            layer(torch.randn(256, 256, requires_grad=True)).sum().backward()
        print(layer.a.bias.grad.sum().item())
    """,
    )
    operators = [each["operators"] for each in program.prospects]
    (first,) = (each for each in operators if "aten.native_layer_norm" in each)
    assert first.count("aten._to_copy") == 7
    (middle,) = (each for each in operators if "aten.gelu_backward" in each)
    assert middle.count("aten.sum") == 2
    assert int(program.run_with("print(calls.total())")) > 0


def test_a_depthwise_convolution_far_from_its_limits_is_one_prospect_for_all_layers(folder):
    program = Program(
        folder,
        """
    class Stage(nn.Module):
        def __init__(self):
            super().__init__()
            self.a, self.b = (nn.Conv2d(32, 32, 11, padding=5, groups=32) for _ in range(2))
        def forward(self, x):
            return self.b(self.a(x).relu())

    stage = Stage()
    for _ in range(3):
        stage(torch.randn(1, 32, 32, 32, requires_grad=True)).sum().backward()
        print(stage.a.weight.grad.sum().item())
    """,
    )
    found = {x["operators"][0]: x for x in program.prospects if "conv" in x["operators"][0]}
    assert [each["calls"] for each in found.values()] == [6, 6]
    # The mock does a million FLOPs in a microsecond, and half of that is taken to be in reach.
    forward = 2 * (2 * 32**3 * 11**2 / 1e6)
    assert found["aten.convolution"]["least_microseconds"] == pytest.approx(forward)
    assert found["aten.convolution_backward"]["least_microseconds"] == pytest.approx(2 * forward)
    assert int(program.run_with("print(calls.total())")) > 0


def test_random_operators_keep_their_order(folder):
    program = Program(
        folder,
        """
    def noisy(x, w):
        late = torch.rand_like((x @ w).relu())
        return late * 2 + torch.rand_like(x)

    for _ in range(3):
        print(noisy(torch.rand(256, 256), torch.rand(256, 256))[0, :3])
    """,
    )
    assert int(program.run_with("print(calls.total())")) > 0


def test_the_calls_of_a_set_up_are_no_prospect(folder):
    program = Program(
        folder,
        """
    def gate(x):
        return x.sigmoid() * x + x.tanh()

    for rows in [16, *[2] * 20]:
        for layer in range(4):
            gate(torch.rand(rows, 64))
    """,
    )
    assert [each["calls"] for each in program.prospects] == [80]


def test_many_cheap_calls_do_not_pass_for_the_main_loop(folder):
    program = Program(
        folder,
        """
    def gate(x):
        return x.sigmoid() * x + x.tanh()
    def score(x):
        return x.sin() + 1

    for _ in range(5):
        gate(torch.rand(512, 64))
    for _ in range(100):
        score(torch.rand(2))
    """,
    )
    assert program.functions() == {"gate", "score"}


@pytest.mark.parametrize("cast", ["", "1"], ids=["float32", "autocast"])
def test_a_batch_norm_in_training_is_fused_and_keeps_its_statistics(folder, cast):
    program = Program(
        folder,
        """
    class Residual(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.norm = nn.Conv2d(32, 32, 3, padding=1), nn.BatchNorm2d(32)
            self.relu = nn.ReLU(inplace=True)
        def forward(self, x):
            out = self.norm(self.conv(x))
            out += x
            return self.relu(out)

    block = Residual()
    twice = lambda x: block(block(x))
    if os.environ.get("COMPILE"):
        twice = torch.compile(twice, backend="aot_eager", fullgraph=True)
    for _ in range(3):
        x = torch.randn(4, 32, 16, 16, requires_grad=True)
        with torch.autocast("cpu", torch.bfloat16, enabled=bool(os.environ["CAST"])):
            twice(x * 1).square().mean().backward()
        print(*(f"{x.sum():.3f}" for x in (block.norm.weight.grad, *block.buffers())))
    """,
        CAST=cast,
    )
    assert program.refusals == {}
    operators = [" ".join(each["operators"]) for each in program.prospects]
    assert any("batch_norm_legit" in each and "relu" in each for each in operators)
    assert any("threshold_backward" in each and "norm_backward" in each for each in operators)
    # The result is in memory anyway, so the backward pass does not compute it again.
    assert "aten.relu" not in "".join(
        x.read_text() for x in program.found.glob("*/*backward*/*.py")
    )
    assert program.original_output.split()[-1] == "6.000"
    assert int(program.run_with("print(calls.total())")) >= 12
    assert program.run(USE="1", COMPILE="1") == program.run(COMPILE="1")
    folder.environment["TUNER_PYTHON"] = sys.executable
    for task in (program.found / "tasks").iterdir():
        assert folder.tuner("check", task / "task.yaml")["outputs"]
