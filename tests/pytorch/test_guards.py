"""A winner runs only where it computes what the program's own code would."""

from watched_program import BLOCKS, Program


def test_any_other_call_runs_the_original(folder):
    program = Program(
        folder,
        BLOCKS
        + """
    class Settings:
        gain = 2.0
    settings, SHIFT, table = Settings(), 1.0, torch.rand(128)

    def head(norm, x, power=2):
        return (norm(x) * settings.gain + SHIFT + table) ** power

    norm, x = RMSNorm(128), torch.rand(8, 128)
    torch.set_grad_enabled(False)
    for _ in range(3):
        head(norm, x)
    """,
    )
    assert program.functions() == {"head"}
    changes = [
        "pass",
        "table = torch.rand(128)",
        "x = x[:4]",
        "x = x.t().contiguous().t()",
        "x = x.double()",
        "norm.eps = 0.5",
        "settings.gain = 3.0",
        "SHIFT = 2.0",
        "power = 3",
        "hook = norm.register_forward_hook(lambda *_: x)",
        "torch.set_grad_enabled(True)",
    ]
    ending = f"""
start = dict(x=x, SHIFT=SHIFT, power=2, hook=None)
for change in {changes}:
    globals().update(start)
    norm.eps, settings.gain = 1e-6, 2.0
    exec(change)
    calls.clear()
    assert torch.equal(head(norm, x, power=power), head.__wrapped__(norm, x, power)), change
    print(calls.total(), end="")
    hook and hook.remove()
"""
    assert program.run_with(ending) == "11" + "0" * 9
    file = folder / "program.py"
    file.write_text(file.read_text().replace("wide * scale", "scale * wide"))
    assert program.run_with("print(calls.total())") == "0"
    assert "head has changed since it was tuned" in folder.errors


def test_a_function_that_does_more_than_compute_is_neither_run_again_nor_replaced(folder):
    program = Program(
        folder,
        """
    history = []
    class Counter(nn.Module):
        def forward(self, x):
            self.seen = x
            return x * 2 + 1
    def saves(x):
        torch.save(x, f"checkpoint-{len(os.listdir())}")
        return x * 2 + 1
    def logs(x):
        with open("log", "a") as file:
            file.write("called ")
        return x * 2 + 1
    def appends(x):
        history.append(1)
        return x * 2 + 1
    def updates(x):
        return x.add_(1) * 2
    def branches(x):
        return x * 2 + 1 if x.sum() > 0 else x * 3
    def normalises(norm, x):
        return norm(x) * 2
    class Cache(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("rows", torch.zeros(1 << 15, 8))
        def forward(self, x):
            self.rows[:4] = x
            return x * 2 + 1
    def lists(x):
        return x * 2 - min(x[0].tolist())
    def counts(x):
        return x.sum() / len(x[x > 0.5])
    latest = {}
    def remembers(x):
        latest["mean"] = x.mean(0)
        return x * 2 + 1
    def pure(x):
        return x * 2 + 1

    counter, cache, norm = Counter(), Cache(), nn.InstanceNorm1d(4, track_running_stats=True)
    for _ in range(3):
        for function in (counter, saves, logs, appends, updates, branches, lists, counts, pure):
            function(torch.rand(4, 8))
        normalises(norm, torch.rand(4, 8))
        remembers(torch.rand(4, 8))
        cache(torch.rand(4, 8))
    """,
    )
    assert program.functions() == {"pure"}
    assert (folder / "log").read_text() == "called " * 3
    assert len(list(folder.path.glob("checkpoint-*"))) == 3
    assert program.refusals["appends"] == "it changes the program's state"
    for name in ("updates", "normalises", "Cache.forward"):
        assert program.refusals[name] == "it changes an argument"


def test_decorators_still_run_and_a_part_without_autocast_stays_wide(folder):
    program = Program(
        folder,
        """
    import collections.abc, functools
    def doubled(function):
        @functools.wraps(function)
        def call(*arguments):
            print("decorated")
            return 2 * function(*arguments)
        return call

    class Rotary(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("rates", torch.rand(1, 64))
        @doubled
        @torch.no_grad()
        def forward(self, places):
            with torch.autocast("cpu", enabled=False):
                return (places @ self.rates).cos() + ("shift" in options)

    class Options(collections.abc.Mapping):
        __getitem__, __iter__, __len__ = {}.__getitem__, {}.__iter__, {}.__len__

    rotary, options = Rotary(), Options()
    for _ in range(3):
        with torch.autocast("cpu", torch.bfloat16):
            print(rotary(torch.arange(2048.0)[:, None])[-1, :3])
    rotary.double()
    """,
    )
    assert program.functions() == {"Rotary.forward"}
    assert program.run_with("print(calls.total())") == "3"


def test_stopped_gradients_changed_arguments_and_numpys_numbers_keep_their_meaning(folder):
    program = Program(
        folder,
        """
    import numpy
    def size_of(x):
        return x.detach().abs().mean() * 3
    class Scaled(nn.Module):
        def __init__(self, number):
            super().__init__()
            self.scale = 1 / numpy.sqrt(number + 1)
        def forward(self, x):
            return (x * 2).sin() * self.scale
    TABLE = numpy.full(2, 4321.5)
    def shifted(x):
        return x * 2 + float(TABLE[0])

    layers = [Scaled(number) for number in range(3)]
    for _ in range(3):
        weight = torch.rand(8, requires_grad=True)
        x = weight * size_of(weight)
        for layer in layers:
            x += layer(x)
        shifted(x).sum().backward()
        print(weight.grad)
    """,
    )
    assert program.functions() == {"size_of", "Scaled.forward"}
    assert "ndarray" in program.refusals["shifted"]
    assert program.run_with("print(len(calls))") == str(len(program.prospects))


def test_layers_share_a_winner_unless_they_differ_in_what_their_code_reads(folder):
    program = Program(
        folder,
        """
    class Layer(nn.Module):
        shift = 1.0
        def __init__(self, number):
            super().__init__()
            self.number, self._scale, self.power = number, 2.0, 2
        def forward(self, x, cache=None):
            if cache:
                return cache[self.number]
            return (x * self._scale + self.shift) ** getattr(self, "power", 1)

    layers, x = [Layer(number) for number in range(4)], torch.rand(8)
    for layer in layers:
        layer(x)
    """,
    )
    ending = """
layers[0]._scale, layers[1].power, layers[2].shift = 3.0, 3, 0.0
print(calls.total(), [torch.equal(each(x), Layer.forward.__wrapped__(each, x)) for each in layers])
"""
    assert program.run_with(ending) == "4 [True, True, True, True]"


def test_another_function_or_a_new_attribute_runs_the_original(folder):
    program = Program(
        folder,
        """
    import logging
    from functools import partial
    logger = logging.getLogger("layers")
    class Layer(nn.Module):
        def __init__(self):
            super().__init__()
            self.leak, self.inner = partial(F.leaky_relu, negative_slope=0.1), nn.Tanh()
        def forward(self, x):
            if x.dim() > 1:
                logger.warning("it is slow")
            return activate(self.leak(self.inner(x))) * getattr(self, "gain", 1.0)

    activate, x = F.gelu, torch.randn(8)
    for _ in range(3):
        Layer()(x)
    """,
    )
    changes = [
        "pass",
        "activate = F.silu",
        "layer.leak = partial(F.leaky_relu, negative_slope=0.5)",
        "layer.gain = 4",
        "layer.inner.forward = torch.sin",
    ]
    ending = f"""
for change in {changes}:
    layer, activate = Layer(), F.gelu
    exec(change)
    calls.clear()
    assert torch.equal(layer(x), Layer.forward.__wrapped__(layer, x)), change
    print(calls.total(), end="")
    torch.compiler.reset()
    compiled = torch.compile(layer, backend="eager", fullgraph=True)
    assert torch.equal(compiled(x), layer(x)), change
"""
    assert program.run_with(ending) == "10000"


def test_a_weight_that_the_loss_does_not_reach_gets_no_gradient(folder):
    program = Program(
        folder,
        """
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.body, self.pooler = nn.Linear(16, 16), nn.Linear(16, 16)
        def forward(self, x):
            hidden = F.gelu(self.body(x))
            return hidden, self.pooler(hidden).tanh()

    net = Net()
    for _ in range(3):
        net(torch.randn(8, 16))[0].sum().backward()
    """,
    )
    assert "the loss does not use" in program.refusals["Net.forward"]
    assert program.run_with("print(net.pooler.weight.grad)") == "None"


def test_transforms_and_odd_modules_neither_break_the_program_nor_run_a_winner(folder):
    program = Program(
        folder,
        """
    class Odd(nn.Module):
        def extra_repr(self):
            raise ValueError
        def forward(self, x):
            return x + 1
    def gate(x):
        return x.sigmoid() * x

    for _ in range(3):
        with torch.inference_mode():
            print(gate(torch.rand(8)).sum(), Odd()(torch.rand(8)).sum())
        with torch.no_grad():
            print(torch.vmap(gate)(torch.rand(4, 8)).sum())
        print(torch.func.grad(lambda x: gate(x).sum())(torch.rand(8)).sum())
    """,
    )
    assert [(each["function"], each["calls"]) for each in program.prospects] == [("gate", 3)]
    assert program.run_with("print(calls.total())") == "3"


def test_buffers_and_results_may_change_before_the_backward_pass(folder):
    program = Program(
        folder,
        """
    class Layer(nn.Module):
        def __init__(self):
            super().__init__()
            self.weight, self.norm = nn.Parameter(torch.rand(8)), nn.BatchNorm1d(8)
            self.register_buffer("centre", torch.rand(8))
            self.register_buffer("last", torch.zeros(4, 8))
        def remembers(self, x):
            y = torch.tanh(x * self.weight)
            self.last.copy_(y.detach())
            return y
        def centres(self, x):
            return torch.tanh(x - self.centre) * self.weight
        def adds(self, x):
            total = x.bfloat16() + 1
            return total.float().square() * self.weight, total
        def normalises(self, x):
            return self.norm(x).relu()

    layer = Layer()
    for step in range(4):
        x = torch.randn(4, 8, requires_grad=True)
        scaled, total = layer.adds(x)
        total += 1
        parts = [layer.normalises(torch.rand(5 + step, 8)), layer.normalises(x), scaled, total]
        parts += [layer.remembers(x), layer.centres(x)]
        layer.centre.mul_(0.5)
        sum(each.square().mean() for each in parts).backward()
        print(*(f"{each.sum():.4f}" for each in (x.grad, layer.weight.grad, *layer.buffers())))
    """,
    )
    names = {"remembers", "centres", "adds", "normalises"}
    assert program.functions() == {f"Layer.{each}" for each in names}
    assert int(program.run_with("print(calls.total())")) >= 4 * 8


def test_a_grey_image_in_the_other_memory_format_runs_the_original(folder):
    program = Program(
        folder,
        """
    def features(convolution, x):
        return convolution(x).relu().flatten(1) * 2

    convolution = nn.Conv2d(1, 4, 3).requires_grad_(False)
    for _ in range(3):
        features(convolution, torch.rand(2, 1, 8, 8))
    """,
    )
    ending = "features(convolution, torch.rand(2, 8, 8, 1).movedim(3, 1)); print(calls.total())"
    assert program.run_with(ending) == "3"
