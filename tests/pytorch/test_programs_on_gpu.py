"""`profile` and `optimize` on a real GPU."""

import json
import sys

import pytest

PROGRAM = """
    import sys
    import torch

    def gate(x, y):
        return (x.sigmoid() * y + x).tanh()

    x, y = (torch.randn(4096, 4096, device="cuda") for _ in range(2))
    torch.empty(1 << 24, device="cuda").uniform_()
    step = lambda: gate(x, y)
    if sys.argv[1] == "compiled":
        step = torch.compile(step)
    if sys.argv[1] == "graph":
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            result = step()
        step = graph.replay
    for _ in range(30):
        last = step()
    torch.cuda.synchronize()
"""

TRAINING = """
    import torch
    from torch import nn

    class Residual(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.norm = nn.Conv2d(64, 64, 3, padding=1, bias=False), nn.BatchNorm2d(64)

        def forward(self, x):
            return (self.norm(self.conv(x)) + x).relu()

    layers = nn.ModuleList(Residual() for _ in range(4))
    layers.to("cuda", memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(layers.parameters(), 0.01)
    images = torch.randn(256, 56, 56, 64, device="cuda").bfloat16().permute(0, 3, 1, 2)
    for _ in range(30):
        x = images.requires_grad_()
        with torch.autocast("cuda", torch.bfloat16):
            for layer in layers:
                x = layer(x)
        loss = x.square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    variance = layers[0].norm.running_var
    print(loss.item())
"""


def run(folder, command, mode, *options, program=PROGRAM):
    folder.write("program.py", program)
    words = ["--json", "-o", "out", *options, "--", sys.executable, "program.py", mode]
    return json.loads(folder.text(command, *words))


@pytest.mark.parametrize(("mode", "kernels"), [("eager", 4), ("graph", 4), ("compiled", 1)])
def test_a_profile_has_the_loops_kernels_and_their_places(folder, mode, kernels):
    found = run(folder, "profile", mode)
    assert len(found["kernels"]) == kernels
    for each in found["kernels"]:
        assert each["launches"] == found["steps"]
        assert each["limit"]["kind"] == "memory"
        assert each["line"] == "program.py:5"
    assert [len(each["kernels"]) for each in found["chains"]] == ([4] if kernels > 1 else [])


def test_the_search_fuses_a_chain_and_the_program_keeps_it(folder):
    result = run(folder, "optimize", "eager", "--iterations", "2")
    (task,) = result["tasks"]
    assert (task["function"], task["kept"]) == ("gate", True)
    assert result["end_to_end"]["outputs_match"] is True


def test_both_passes_of_a_training_step_are_fused(folder):
    options = ["--iterations", "0", "--tasks", "2", "--tracer", "none"]
    result = run(folder, "optimize", "eager", *options, program=TRAINING)
    assert {each["backward"] for each in result["tasks"] if each["kept"]} == {False, True}
    assert result["end_to_end"]["outputs_match"] is True


@pytest.mark.parametrize(
    ("mode", "choice"), [("graph", "--kernel=tanh"), ("eager", "--operator=aten::tanh")]
)
def test_a_launch_in_a_graph_or_of_an_operator_is_captured(folder, mode, choice):
    run(folder, "capture", mode, choice)
    assert "Identical" in folder.text("relaunch", "out")
