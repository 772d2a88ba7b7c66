"""Sanitizes the iterations of a stored study that compute-sanitizer has not yet checked.

A study scores only what has passed. The release 0.1 did not check every iteration, so this judges
each again on this machine's GPU, and stores what the sanitizer said. Times are left as they were.

    python3 benchmarks/sanitize_study.py TUNER STUDY_FOLDER [TASK]

TASK is for a task that has moved.
"""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

CLEAN = "memcheck clean; racecheck clean"
UNCHECKED = """
    SELECT answer, text, knobs FROM iterations
    JOIN sources ON sha256 = source_sha256 JOIN answers ON id = answer
    WHERE number > 0 AND score IS NOT NULL AND json_extract(json, '$.sanitizer') != ?
    AND json_extract(json, '$.sanitizer') NOT LIKE '% in a later check: %'"""


def sanitize(tuner: str, task: str, source: str, knobs: dict[str, int]) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".cu") as file:
        file.write(source)
        file.flush()
        words = [tuner, "judge", task, file.name, "--sanitize", "--tracer", "none", "--json"]
        words += [f"--knob={name}={value}" for name, value in knobs.items()]
        result = json.loads(subprocess.run(words, capture_output=True, check=False).stdout)
    if "error" in result:
        return f"not checked: {result['error']}"
    if result["verdict"] == "correct":
        return str(result["sanitizer"])
    return f"{result['verdict']} in a later check: {result['reason']}"


def main(tuner: str, study: str, task: str = "") -> None:
    task = task or json.loads(Path(study, "study.json").read_text())["design"]["task_file"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        checks = []
        for file in sorted(Path(study).glob("*/campaign.sqlite")):
            with closing(sqlite3.connect(file)) as database:
                for answer, source, knobs in database.execute(UNCHECKED, [CLEAN]):
                    check = pool.submit(sanitize, tuner, task, source, json.loads(knobs))
                    checks.append((file, answer, check))
        for file, answer, check in checks:
            with closing(sqlite3.connect(file)) as database, database:
                database.execute(
                    "UPDATE answers SET json = json_set(json, '$.sanitizer', ?) WHERE id = ?",
                    [check.result(), answer],
                )
            print(file.parent.name, answer, check.result().splitlines()[0], flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
