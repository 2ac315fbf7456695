"""Times jobs that lose one executor of four halfway through, beside undisturbed runs."""

import argparse
import os
import signal
import statistics
import time
from functools import partial
from pathlib import Path

from engines import BUILD, ENGINES
from generate import generate
from measure import measure
from run import warm_page_cache

MASTER = "local-cluster[4,1,4096]"


def kill_an_executor(seconds: float, driver: int) -> None:
    """The driver's first child is its first executor."""
    time.sleep(seconds)
    children = Path(f"/proc/{driver}/task/{driver}/children").read_text()
    os.kill(int(children.split()[0]), signal.SIGKILL)


def main() -> None:
    """Prints a table in Markdown. All runs of a workload must give one digest."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["wordcount", "sort", "join", "pagerank"])
    parser.add_argument("--scale", type=float, default=4.0)
    parser.add_argument("--runs", type=int, default=3, help="the median is reported")
    options = parser.parse_args()

    data = BUILD / f"data-scale{options.scale:g}-seed1"
    generate(data, options.scale, 1)
    engines = {front: ENGINES[front]() for front in ("rust", "python")}
    print(f"| workload | front | clean | with a loss | ratio |\n{'|---' * 5}|")
    for name in options.workloads:
        for front, engine in engines.items():
            clean, disturbed = [], []
            for _ in range(options.runs):
                warm_page_cache(data)
                clean.append(measure(*engine(name, data, MASTER)))
                kill = partial(kill_an_executor, clean[-1].job_seconds / 2)
                disturbed.append(measure(*engine(name, data, MASTER), meanwhile=kill))
            if any(run.digest != clean[0].digest for run in clean + disturbed):
                raise SystemExit(f"{name} from {front} gave different digests")
            before, after = (
                statistics.median(run.job_seconds for run in runs) for runs in (clean, disturbed)
            )
            cells = f"{before:.2f} s | {after:.2f} s | {after / before:.2f}x"
            print(f"| `{name}` | {front} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
