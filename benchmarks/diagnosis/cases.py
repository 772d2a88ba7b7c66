"""A set of cases, and the files in which a recording keeps what it measured."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TIMES, RULES, TRACES = "times.json", "ncu.json", "traces"


@dataclass(frozen=True)
class Case:
    """A sound kernel has no cause."""

    name: str
    language: str
    cause: str | None
    fault: str

    @property
    def diagnosed(self) -> str:
        return f"{self.name}_{'planted' if self.cause else 'sound'}"

    @property
    def repaired(self) -> str:
        return f"{self.name}_repaired"

    @property
    def kernels(self) -> list[str]:
        return [self.diagnosed, self.repaired] if self.cause else [self.diagnosed]


def read_cases(folder: Path) -> list[Case]:
    return [Case(**entry) for entry in json.loads((folder / "cases.json").read_text())]


def read_results(file: Path) -> dict[str, Any]:
    """Returns them by kernel. A stage that never ran has none."""
    return json.loads(file.read_text()) if file.exists() else {}


def add_results(file: Path, results: dict[str, Any]) -> None:
    file.write_text(json.dumps(read_results(file) | results, indent=1) + "\n")
