"""The manual's links lead somewhere, and the tutorial's commands print what it shows."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TUNER = Path(os.environ.get("TUNER", ROOT / "build/bin/tuner"))
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("results/**/README.md")])


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_in(target), link


CUDA_PART, PYTORCH_PART = (ROOT / "docs/tutorial.md").read_text().split("## 6. ")


def steps_in(text):
    for block in re.findall(r"```console\n(.*?)```", text, re.DOTALL):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *shown = step.splitlines()
            yield command, [line for line in shown if line.strip() not in ("", "...")]


def follow(text, folder, recorded, **variables):
    """Returns how many commands ran. Those that need a GPU are replaced by what they recorded."""
    environment = os.environ | {"PATH": f"{TUNER.parent}:{os.environ['PATH']}"} | variables
    commands_run = 0
    for command, shown in steps_in(text):
        if command.endswith("# needs a GPU"):
            for name in [name for key in recorded if key in command for name in recorded[key]]:
                shutil.copytree(ROOT / "results/tutorial" / name, folder / name, dirs_exist_ok=True)
            continue
        result = subprocess.run(
            command, shell=True, cwd=folder, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        printed = iter((result.stdout + result.stderr).splitlines())
        for line in shown:
            assert line in printed, f"{command}\n{result.stdout}"
        commands_run += 1
    return commands_run


def test_the_tutorial_in_cuda(tmp_path):
    shutil.copy(ROOT / "docs/tutorial/rms_norm.cu", tmp_path)
    recorded = {"tuner trace": ["traces"], "tuner run": ["task", "campaign"]}
    assert follow(CUDA_PART, tmp_path, recorded) >= 5


def test_the_tutorial_in_pytorch(tmp_path):
    python = TUNER.parents[1] / "pytorch/bin/python3"
    if not python.exists():
        pytest.importorskip("torch")
        python = sys.executable
    shutil.copy(ROOT / "kernels/pytorch/router.py", tmp_path)
    assert follow(PYTORCH_PART, tmp_path, {"tuner run": ["night"]}, TUNER_PYTHON=str(python)) == 2
    assert (tmp_path / "night/export/tuned_router/0.cubin").exists()
