"""Times the workloads on firesteel and on Spark in turn, and checks every answer."""

import argparse
import json
import statistics
from pathlib import Path

from engines import BUILD, ENGINES, EVERYDAY, TRANSLATABLE, Engine
from generate import FILES, generate
from measure import Measurement, measure

DATA_WORKLOADS = ["wordcount", "grep", "sort", "join", "sessions", "pagerank", "kmeans"]
OVERHEAD_WORKLOADS = ["tiny_jobs", "many_tasks", "wide_shuffle", "startup"]
USUAL_ENGINES = ["rust", "scala", "python", "pyspark"]
PYTHON_ENGINES = ["python", "interpreted", "pyspark"]
GROUPS = {
    "the data workloads": DATA_WORKLOADS,
    "those but kmeans": DATA_WORKLOADS[:-1],
    "the programs that can be translated": TRANSLATABLE,
}
RIVALS = {"rust": "scala", "python": "pyspark"}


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
    runs: dict[str, list[Measurement]] = {label: [] for label in engines}
    for turn in range(max(options.runs, options.peer_runs)):
        for label, engine in engines.items():
            if turn >= (options.peer_runs if label in RIVALS.values() else options.runs):
                continue
            warm_page_cache(data)
            run = measure(*engine(name, data, options.master))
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
        ours: {} for ours, peer in RIVALS.items() if {ours, peer} <= set(engines)
    }

    headings = ["workload", *engines, *(f"{ours} over {RIVALS[ours]}" for ours in ratios)]
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for name in options.workloads:
        results = time_workload(name, engines, data, options)
        # A run that ends between two looks at its memory has no figure.
        cells = [f"{s:.3g} s" + (f", {mb:.0f} MB" if mb else "") for s, mb in results.values()]
        for ours, by_workload in ratios.items():
            by_workload[name] = results[RIVALS[ours]][0] / results[ours][0]
            cells.append(f"{by_workload[name]:.1f}x")
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)

    for ours, by_workload in ratios.items():
        for title, names in GROUPS.items():
            if set(names) <= set(by_workload):
                mean = statistics.geometric_mean(by_workload[name] for name in names)
                print(f"\nGeometric mean of {title}, {ours} over {RIVALS[ours]}: {mean:.1f}x")


if __name__ == "__main__":
    main()
