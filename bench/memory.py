"""Times jobs over more data than their budget, beside the same jobs with ample memory."""

import argparse
import sys

from engines import BUILD, PROGRAMS, build_example
from generate import generate
from measure import measure

JOBS = ["sort", "reduce", "group", "join", "cache"]
GIGABYTES_AT_SCALE_1 = 0.3


def main() -> None:
    """Prints a table in Markdown. All runs of a job must give one digest."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=JOBS)
    parser.add_argument("--master", default="local[2]")
    parser.add_argument("--gigabytes", type=float, default=5.0, help="the size of the input")
    parser.add_argument("--budget", default="512m")
    parser.add_argument("--ample", default="16g")
    options = parser.parse_args()

    data = BUILD / f"data-{options.gigabytes:g}gb"
    generate(data, options.gigabytes / GIGABYTES_AT_SCALE_1, 1, ["records.txt"])
    fronts = {
        "rust": [build_example("beyond_memory")],
        "python": [sys.executable, "-m", "firesteel", str(PROGRAMS / "beyond_memory.py")],
    }

    print(f"| job | front | {options.budget} | {options.ample} | ratio |\n{'|---' * 5}|")
    for job in options.jobs:
        expected = None
        for front, program in fronts.items():
            command = [*program, job, str(data / "records.txt"), options.master]
            runs = [measure([*command, memory], {}) for memory in (options.budget, options.ample)]
            for run in runs:
                expected = expected or run.digest
                if run.digest != expected:
                    raise SystemExit(f"{job} from {front} gave {run.digest}, not {expected}")
            cells = " | ".join(f"{run.job_seconds:.1f} s, {run.megabytes:.0f} MB" for run in runs)
            ratio = runs[0].job_seconds / runs[1].job_seconds
            print(f"| `{job}` | {front} | {cells} | {ratio:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
