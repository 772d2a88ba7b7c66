"""What a long campaign costs the tool, with the tests' scripted model and worker."""

import itertools
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

ITERATIONS = 10_000
WINDOW = 500


def processor_seconds(process: int) -> float:
    """Its own, without its children's."""
    ticks = Path(f"/proc/{process}/stat").read_text().split()[13:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(process: int) -> float:
    """0 once it has ended. What `wait` reports could be a compiler's peak."""
    status = Path(f"/proc/{process}/status").read_text()
    return sum(map(int, status.partition("VmHWM:")[2].split()[:1])) * 1024 / 1e6


def prepare(folder: Path) -> Any:  # noqa: ANN401
    sys.path.insert(0, str(Path(__file__).parent.parent / "tests/campaigns"))
    import rig
    import streams

    folder.mkdir(exist_ok=True)
    setup = rig.Rig(folder)
    setup.set_worker(traces=rig.TRACES)
    setup.seconds = []
    settings = itertools.cycle(itertools.product((128, 256, 512), (1, 2, 4, 8)))

    def reply(request: Any) -> Any:  # noqa: ANN401
        setup.seconds.append(processor_seconds(setup.process.pid))
        threads, items = next(settings)
        tokens, request.text = len(request.text) // 3, ""
        return streams.Reply([rig.submit(THREADS=threads, ITEMS=items)], input_tokens=tokens)

    setup.set_model(reply)
    return setup


def peak_of(setup: Any, words: list[Any]) -> float:  # noqa: ANN401
    process = setup.process = setup.start(*words)
    peak = max(peak_megabytes(process.pid) for _ in process.stdout)
    if process.wait() != 0:
        sys.exit(process.stderr.read())
    return peak


def compare_ages(folder: Path) -> None:
    """The long campaign goes on beside a new one, so that both meet the same load."""
    old, new = prepare(folder), prepare(folder / "new")
    more = ["resume", "out", "--endpoint", old.endpoint, "--iterations", ITERATIONS + WINDOW]
    with ThreadPoolExecutor() as pool:
        list(pool.map(peak_of, (old, new), (more, new.run_words("--iterations", WINDOW))))
    for first, setup in ((0, new), (ITERATIONS, old)):
        each = (setup.seconds[-1] - setup.seconds[0]) / (len(setup.seconds) - 1)
        print(f"from iteration {first}: {1000 * each:.0f} ms each")


def measure(folder: Path) -> None:
    setup = prepare(folder)
    for words in (setup.run_words("--iterations", ITERATIONS), ["resume", "out", "--json"]):
        print(f"{words[0]}: {peak_of(setup, words):.0f} MB", flush=True)
    print(f"campaign.sqlite: {(folder / 'out/campaign.sqlite').stat().st_size / 1e6:.0f} MB")
    compare_ages(folder)
