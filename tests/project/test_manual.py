"""The manual's links lead somewhere, and the tutorial's commands print what it shows."""

import os
import re
import shutil
import subprocess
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


def tutorial_steps():
    text = (ROOT / "docs/tutorial.md").read_text()
    for block in re.findall(r"```console\n(.*?)```", text, re.DOTALL):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *shown = step.splitlines()
            yield command, [line for line in shown if line.strip() not in ("", "...")]


def test_the_tutorial(tmp_path):
    shutil.copy(ROOT / "docs/tutorial/rms_norm.cu", tmp_path)
    environment = os.environ | {"PATH": f"{TUNER.parent}:{os.environ['PATH']}"}
    recorded = {"tuner trace": ["traces"], "tuner run": ["task", "campaign"]}
    commands_run = 0
    for command, shown in tutorial_steps():
        if command.endswith("# needs a GPU"):
            for name in [name for key in recorded if key in command for name in recorded[key]]:
                source = ROOT / "results/tutorial" / name
                shutil.copytree(source, tmp_path / name, dirs_exist_ok=True)
            continue
        result = subprocess.run(
            command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        printed = iter((result.stdout + result.stderr).splitlines())
        for line in shown:
            assert line in printed, f"{command}\n{result.stdout}"
        commands_run += 1
    assert commands_run >= 5
