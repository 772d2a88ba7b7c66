"""Scores the diagnosis, beside Nsight Compute, on kernels with planted faults.

A set is a folder with cases.json, kernels.cu and kernels.py. Its kernels are named NAME_planted
and NAME_repaired, or NAME_sound. Both programs take `launch COUNT KERNEL...` and `time KERNEL...`.
"""

import argparse
from pathlib import Path

from cases import read_cases
from recording import Recorder
from scoring import score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    record = commands.add_parser("record", help="measure on a GPU, and add the results to OUT")
    for command in (record, commands.add_parser("score", help="score OUT, without a GPU")):
        command.add_argument("tuner", metavar="TUNER", help="the tuner program")
        command.add_argument("set", metavar="SET", help="a folder, or the name of one beside this")
        command.add_argument("out", metavar="OUT", type=Path)
    record.add_argument("--only", nargs="+", metavar="NAME", help="cases, or cuda or triton")
    record.add_argument("--no-ncu", action="store_true")
    # Two launches warm up, one is traced, one is sampled and 32 are timed. The rest are spare.
    record.add_argument("--launches", type=int, default=48, help="of each traced kernel")
    record.add_argument("--timeout", type=float, default=150, help="seconds for each process")
    options = parser.parse_args()

    folder = Path(options.set)
    if not folder.is_dir():
        folder = Path(__file__).parent / options.set
    if not (folder / "cases.json").exists():
        parser.error(f"{options.set} has no cases.json")
    cases = read_cases(folder)
    if options.command == "score":
        score(options.tuner, cases, options.out)
        return
    if options.only:
        wanted = set(options.only)
        if unknown := wanted - {word for case in cases for word in (case.name, case.language)}:
            parser.error(f"no such case: {', '.join(sorted(unknown))}")
        cases = [case for case in cases if wanted & {case.name, case.language}]
    recorder = Recorder(options.tuner, options.out, options.launches, options.timeout)
    recorder.record(folder.resolve(), cases, with_ncu=not options.no_ncu)


if __name__ == "__main__":
    main()
