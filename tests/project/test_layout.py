"""A folder includes only the folders that its CMake target is declared to use."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
TOP_FOLDERS = ["platform", "tracer", "agent", "harness", "cli"]
DECLARATION = re.compile(r"tuner_(?:library\(|program\(\S+ \S+ |module\(\S+ )([^\s)]+)([^)]*)\)")


def target_of(folder):
    return "_".join(folder.resolve().relative_to(ROOT).parts)


def reachable_folders():
    reach = {}
    for top in TOP_FOLDERS:
        for folder, rest in DECLARATION.findall((ROOT / top / "CMakeLists.txt").read_text()):
            uses = re.search(r"USES((?:\s+[a-z_]+)+)", rest)
            target = target_of(ROOT / top / folder)
            reach.setdefault(target, {target})
            for used in uses[1].split() if uses else []:
                reach[target] |= reach[used]
    return reach


def test_includes_follow_the_declared_order():
    reach = reachable_folders()
    files = [file for top in TOP_FOLDERS for file in (ROOT / top).rglob("*.[ch]pp")]
    assert len(files) > 500
    strays = [
        f"{file.relative_to(ROOT)} includes {header}"
        for file in files
        for header in re.findall(rf'#include "((?:{"|".join(TOP_FOLDERS)})/.*)"', file.read_text())
        if target_of((ROOT / header).parent) not in reach[target_of(file.parent)]
    ]
    assert strays == []
