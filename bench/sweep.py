"""Times every operator beside Spark, checks the answers, and lists the worst ratios."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from engines import BUILD, PROGRAMS, ROOT, spark_submit

FOLDER = BUILD / "sweep"
SMALL = 10_000
# By engine: its large size and its runs of each case. The JVM's first run is its warm-up.
PLAN = {
    "rust": (2_000_000, 3),
    "scala": (2_000_000, 2),
    "python": (400_000, 3),
    "pyspark": (400_000, 1),
}

# An operator, the kinds of its records and of its keys, and its size.
Case = tuple[str, str, str, int]


def write_files(size: int) -> None:
    """Ten files with lines of 20 bytes."""
    (FOLDER / str(size)).mkdir(parents=True, exist_ok=True)
    for part in range(10):
        lines = (f"record-{n:012d}\n" for n in range(part, size, 10))
        (FOLDER / str(size) / f"{part}.txt").write_text("".join(lines))


def run(engine: str, operators: list[str]) -> None:
    """Leaves the engine's lines in a file, where they stay until it is run again."""
    (large, runs), program = PLAN[engine], str(PROGRAMS / "operators.py")
    variables = {"PYSPARK_PYTHON": sys.executable, "SPARK_SCALA_VERSION": "2.13"}
    if engine == "scala":
        command, variables = spark_submit("Operators", "local[2]")
    else:
        command = {
            "rust": [
                "cargo",
                "bench",
                "--quiet",
                "--features",
                "firesteel/ui",
                "--bench",
                "sweep",
                "--",
            ],
            "python": [sys.executable, "-m", "firesteel", program],
            "pyspark": [sys.executable, program],
        }[engine]
    for size in (SMALL, large):
        write_files(size)
    command += [str(FOLDER), str(runs), f"{SMALL},{large}", *filter(None, [",".join(operators)])]
    with open(FOLDER / f"{engine}.jsonl", "w") as output:
        subprocess.run(command, stdout=output, env=os.environ | variables, cwd=ROOT, check=True)


def read(path: Path) -> dict[Case, tuple[float, int]]:
    """Each case's answer, with the median seconds of three runs or the less of two."""
    runs: dict[Case, list[tuple[float, int]]] = {}
    for line in map(json.loads, path.read_text().splitlines()):
        case = line["operator"], line["records"], line["keys"], line["size"]
        runs.setdefault(case, []).append((line["seconds"], line["answer"]))
    return {case: sorted(own)[(len(own) - 1) // 2] for case, own in runs.items()}


def compare(ours: str, peer: str, worst: int) -> None:
    """Prints the worst case of each of the worst operators. A wrong answer ends the benchmark."""
    own, theirs = (read(FOLDER / f"{engine}.jsonl") for engine in (ours, peer))
    ratios = {case: theirs[case][0] / own[case][0] for case in own if case in theirs}
    if wrong := {c: (own[c][1], theirs[c][1]) for c in ratios if own[c][1] != theirs[c][1]}:
        raise SystemExit(f"{ours} and {peer} differ: {wrong}")
    by_operator: dict[str, Case] = {}
    for case in sorted(ratios, key=ratios.__getitem__):
        by_operator.setdefault(case[0], case)
    print(f"\n| Operator | Worst input | {ours} | {peer} | Ratio |\n|---|---|---|---|---|")
    for case in list(by_operator.values())[:worst]:
        words = " ".join(filter(None, [f"{case[3]:,}", *case[1:3]]))
        times = f"{1000 * own[case][0]:.1f} ms | {1000 * theirs[case][0]:.1f} ms"
        print(f"| `{case[0]}` | {words} | {times} | {ratios[case]:.1f}x |")
    print()
    for size in sorted({case[3] for case in ratios}):
        some = [ratio for case, ratio in ratios.items() if case[3] == size]
        mean, slow = statistics.geometric_mean(some), sum(ratio < 2 for ratio in some)
        print(f"{len(some)} cases of {size:,} records: geometric mean {mean:.1f}x, {slow} under 2x")


def main() -> None:
    """Prints tables in Markdown."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operators", nargs="*", help="by PySpark's names; all by default")
    parser.add_argument(
        "--engines", nargs="*", choices=PLAN, default=PLAN, help="those to run anew"
    )
    parser.add_argument("--worst", type=int, default=10, help="how many operators to list")
    options = parser.parse_args()
    for engine in options.engines:
        run(engine, options.operators)
    for pair in [("rust", "scala"), ("python", "pyspark")]:
        if all((FOLDER / f"{engine}.jsonl").exists() for engine in pair):
            compare(*pair, options.worst)


if __name__ == "__main__":
    main()
