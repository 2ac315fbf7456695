"""Times the workloads on firesteel and on Spark in turn, and checks every answer."""

import argparse
import json
import random
import statistics
from pathlib import Path

import chart
from engines import BUILD, ENGINES, EVERYDAY, SOME, TRANSLATABLE, Engine
from generate import FILES, generate
from measure import Measurement, measure

DATA_WORKLOADS = ["wordcount", "grep", "sort", "join", "sessions", "pagerank", "kmeans"]
OVERHEAD_WORKLOADS = ["tiny_jobs", "many_tasks", "wide_shuffle", "startup"]
USUAL_ENGINES = ["rust", "scala", "renoir", "duckdb", "python", "pyspark"]
PYTHON_ENGINES = ["python", "interpreted", "pyspark"]
GROUPS = {
    "the data workloads": DATA_WORKLOADS,
    "those but kmeans": DATA_WORKLOADS[:-1],
    "the programs that can be translated": TRANSLATABLE,
}
RIVALS = {"scala": "rust", "renoir": "rust", "duckdb": "rust", "pyspark": "python"}
SPARK = ["scala", "pyspark"]


def warm_page_cache(data: Path) -> None:
    """Reads the inputs, since a page cache that has been idle may have been dropped."""
    buffer = bytearray(1 << 20)
    for name in FILES:
        with open(data / name, "rb", buffering=0) as file:
            while file.readinto(buffer):
                pass


def time_workload(
    name: str, engines: dict[str, Engine], data: Path, options: argparse.Namespace
) -> dict[str, tuple[float, float]]:
    """Each engine's median seconds and peak megabytes. A wrong digest ends the benchmark."""
    known = json.loads(Path(__file__).with_name("expected.json").read_text())
    expected = known[name] if (options.scale, options.seed) == (1, 1) else None
    runs: dict[str, list[Measurement]] = {
        label: [] for label in engines if name in SOME.get(label, [name])
    }
    for turn in range(max(options.runs, options.peer_runs)):
        # How much a run pays for fresh pages depends on what ran before it.
        for label in random.Random(turn).sample(list(runs), len(runs)):
            if turn >= (options.peer_runs if label in SPARK else options.runs):
                continue
            warm_page_cache(data)
            run = measure(*engines[label](name, data, options.master))
            # For other inputs there is no record, so the engines must agree with each other.
            expected = expected or run.digest
            if run.digest != expected:
                raise SystemExit(f"{name} on {label} gave {run.digest}, not {expected}")
            runs[label].append(run)

    def seconds(run: Measurement) -> float:
        return run.process_seconds if name == "startup" else run.job_seconds

    return {
        label: (statistics.median(map(seconds, own)), max(run.megabytes for run in own))
        for label, own in runs.items()
    }


def main() -> None:
    """Prints a table in Markdown."""
    parser = argparse.ArgumentParser(description=__doc__)
    usual = DATA_WORKLOADS + OVERHEAD_WORKLOADS
    parser.add_argument("workloads", nargs="*", default=usual, help="names, or just `everyday`")
    parser.add_argument("--engines", nargs="+", choices=ENGINES)
    parser.add_argument("--master", default="local[2]")
    parser.add_argument("--scale", type=float, default=1.0, help="1 is 0.8 GB of input")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=5, help="the median is reported")
    parser.add_argument("--peer-runs", type=int, default=1, help="the same, for Spark")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the data workloads in")
    options = parser.parse_args()

    if options.workloads == ["everyday"]:
        options.workloads = EVERYDAY
    if options.engines is None:
        is_python_only = set(options.workloads) & set(EVERYDAY)
        options.engines = PYTHON_ENGINES if is_python_only else USUAL_ENGINES

    data = BUILD / f"data-scale{options.scale:g}-seed{options.seed}"
    generate(data, options.scale, options.seed)
    engines = {label: ENGINES[label]() for label in options.engines}
    ratios: dict[str, dict[str, float]] = {
        peer: {} for peer, ours in RIVALS.items() if {ours, peer} <= set(engines)
    }

    headings = ["workload", *engines, *(f"{RIVALS[peer]} over {peer}" for peer in ratios)]
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    times = {}
    for name in options.workloads:
        results = time_workload(name, engines, data, options)
        times[name] = {label: seconds for label, (seconds, _) in results.items()}
        # A run that ends between two looks at its memory has no figure.
        shown = {
            label: f"{s:.3g} s" + (f", {mb:.0f} MB" if mb else "")
            for label, (s, mb) in results.items()
        }
        cells = [shown.get(label, "") for label in engines]
        for peer, by_workload in ratios.items():
            if peer in results:
                by_workload[name] = results[peer][0] / results[RIVALS[peer]][0]
            cells.append(f"{by_workload[name]:.1f}x" if peer in results else "")
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)

    for peer, by_workload in ratios.items():
        for title, names in GROUPS.items():
            if set(names) <= set(by_workload):
                mean = statistics.geometric_mean(by_workload[name] for name in names)
                print(f"\nGeometric mean of {title}, {RIVALS[peer]} over {peer}: {mean:.1f}x")
    if options.chart:
        options.chart.write_text(chart.draw({name: times[name] for name in DATA_WORKLOADS}))


if __name__ == "__main__":
    main()
