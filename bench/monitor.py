"""Measures what the UI and the event log cost, and how they bear very many tasks and jobs."""

import argparse
import json
import re
import statistics
import tempfile
import threading
import time
import urllib.request
from pathlib import Path

import firesteel
from engines import BUILD, python, rust
from generate import generate
from run import DATA_WORKLOADS, time_workload

MANY = 100_000


def overhead(runs: int, logs: dict[str, str]) -> None:
    """Each workload with neither, and with both, in turns."""
    data = BUILD / "data-scale1-seed1"
    generate(data, 1, 1)
    off = {"spark.ui.enabled": "false"}
    engines = {"rust off": rust(off), "rust on": rust(logs)}
    engines |= {"python off": python(off), "python on": python(logs)}
    options = argparse.Namespace(scale=1, seed=1, runs=runs, peer_runs=0, master="local[2]")
    print("| Workload | Rust, off | On | Python, off | On |\n|---|---|---|---|---|")
    for name in [*DATA_WORKLOADS, "startup"]:
        times = [seconds for seconds, _ in time_workload(name, engines, data, options).values()]
        cells = [f"{off:.3g} s | {on / off - 1:+.1%}" for off, on in (times[:2], times[2:])]
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


def many_tasks(sc: firesteel.SparkContext) -> None:
    """Asks for a job's page, as a browser does, while it runs and once it has ended."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    job = threading.Thread(target=sc.range(MANY, numSlices=MANY).map(str).count)
    job.start()
    times, sizes, is_running = [], [], True
    while is_running:
        job.join(0.5)
        is_running = job.is_alive()
        for path in ("jobs/0", "stages/0"):
            start = time.perf_counter()
            answer = opener.open(f"{sc.uiWebUrl}/api/{path}").read()
            times.append(1000 * (time.perf_counter() - start))
            sizes.append(len(answer))
    assert json.loads(answer)["tally"]["done"] == MANY
    median, most = statistics.median(times), max(times)
    print(
        f"\n{MANY} tasks: answers in {median:.0f} ms, at most {most:.0f} ms and {max(sizes)} bytes"
    )


def many_jobs(sc: firesteel.SparkContext) -> None:
    """The driver's resident memory, as jobs with a shuffle add up."""
    for done in range(1, MANY + 1):
        assert sc.range(4).keyBy(bool).reduceByKey(max).count() == 2
        if done in (MANY // 100, MANY // 10, MANY // 2, MANY):
            kilobytes = re.findall(r"VmRSS:\s+(\d+)", Path("/proc/self/status").read_text())[0]
            print(f"after {done} jobs: {int(kilobytes) >> 10} MB", flush=True)


def main() -> None:
    """Prints the figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10, help="the median is reported")
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as folder:
        logs = {"spark.eventLog.enabled": "true", "spark.eventLog.dir": folder}
        for measure in (many_jobs, many_tasks):
            conf = firesteel.SparkConf().setAll(logs.items())
            with firesteel.SparkContext("local[2]", conf=conf) as sc:
                measure(sc)
        if runs:
            overhead(runs, logs)


if __name__ == "__main__":
    main()
