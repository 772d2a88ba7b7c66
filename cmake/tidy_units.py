"""Writes build/lint/compile_commands.json for clang-tidy, and prints its files, the largest first.

A unity file is copied to a name with "UnifiedSource" in it, since clang's path analyzer looks into
included .cpp files only under such a name. GCC's precompiled header is left out.
"""

import json
import re
import shutil
from pathlib import Path

folder = Path("build/lint").resolve()
(folder / "tests").mkdir(parents=True, exist_ok=True)
shutil.copy("tests/.clang-tidy", folder / "tests")
entries = []
sizes = {}
for entry in json.loads(Path("build/compile_commands.json").read_text()):
    source = Path(entry["file"])
    if "cmake_pch" in source.name:
        continue
    text = source.read_text()
    parts = [source]
    if source.parent.name == "Unity":
        parts = [Path(name) for name in re.findall(r'#include "(.*)"', text)]
        place = folder / "tests" if Path("tests").resolve() in parts[0].parents else folder
        source = place / f"UnifiedSource-{source.parents[1].stem}-{source.stem}.cpp"
        source.write_text(re.sub(r"(#include .*)", r"\1  // NOLINT", text))
    command = re.sub(r" -Winvalid-pch| -include \S+cmake_pch\S+| -Werror", "", entry["command"])
    entries.append(
        entry | {"file": str(source), "command": command.replace(entry["file"], str(source))}
    )
    sizes[source] = sum(part.stat().st_size for part in parts)
(folder / "compile_commands.json").write_text(json.dumps(entries))
print(*sorted(sizes, key=sizes.__getitem__, reverse=True), sep="\n")
