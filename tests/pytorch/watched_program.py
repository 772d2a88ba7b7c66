"""Runs a program under the hooks, and again with its tasks in. The CPU stands in for the GPU."""

import json
import os
import shutil
import sys

from conftest import HERE, ROOT

HOOKS = ROOT / "python/hooks"

# USE=1 replaces each task's function by one that counts its calls.
HEAD = """
    import os
    import torch
    from torch import nn
    from torch.nn import functional as F
    torch.manual_seed(0)
    if os.environ.get("USE"):
        from tuned import calls
"""

PACKAGE = """
import collections
import torch
from . import patching, sites

calls = collections.Counter()

def counted(name, function):
    def call(*tensors):
        if not torch.compiler.is_compiling():
            calls[name] += 1
        return function(*tensors)
    return call

names = {name for site in sites.SITES for name in site.tasks}
patching.put_in(sites, {name: counted(name, getattr(sites, name)) for name in names})
"""

BLOCKS = """
    class RMSNorm(nn.Module):
        def __init__(self, width):
            super().__init__()
            self.weight, self.eps = nn.Parameter(torch.rand(width)), 1e-6

        def forward(self, x):
            wide = x.float()
            scale = torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + self.eps)
            return self.weight * (wide * scale).to(x.dtype)

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.norm, self.up, self.down = RMSNorm(128), nn.Linear(128, 512), nn.Linear(256, 128)
            self.drop = nn.Dropout(0.1)

        def forward(self, x, log=None):
            gate, value = self.up(self.norm(x)).chunk(2, -1)
            hidden = F.silu(gate)
            hidden *= value
            return x + self.drop(self.down(hidden))
"""


class Program:
    def __init__(self, folder, text, **variables):
        self.folder = folder
        folder.write("program.py", HEAD + text)
        (folder / "found").mkdir()
        request = {"verb": "prospects", "folder": str(folder / "found"), "most_tasks": 20}
        self.variables = variables
        self.original_output = self.run_hook(request)
        (self.found,) = (folder / "found").iterdir()
        document = json.loads((self.found / "prospects.json").read_text())
        self.prospects, self.refusals = document["prospects"], document["refusals"]
        folder.write("tuned/__init__.py", PACKAGE)
        for file in (HOOKS / "tuner_hooks/imports.py", HOOKS / "tuner_hooks/patching.py"):
            shutil.copy(file, folder / "tuned")
        shutil.copy(self.found / "sites.py", folder / "tuned")

    def run(self, **variables):
        self.folder.environment = os.environ | self.variables | variables
        return self.folder.start(sys.executable, "program.py")

    def run_hook(self, request):
        output = self.run(TUNER_HOOK=json.dumps(request), PYTHONPATH=f"{HOOKS}:{HERE / 'mock_gpu'}")
        assert "Traceback" not in self.folder.errors, self.folder.errors
        return output

    def run_with(self, ending, **variables):
        """Returns what the added lines print."""
        text = (self.folder / "program.py").read_text()
        (self.folder / "program.py").write_text(f"{text}print('---')\n{ending}\n")
        before, after = self.run(USE="1", **variables).split("---\n")
        (self.folder / "program.py").write_text(text)
        assert before == self.original_output
        return after.strip()

    def functions(self):
        return {each["function"] for each in self.prospects}
