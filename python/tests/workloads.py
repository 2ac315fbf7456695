"""The benchmark's programs, as the tests run them."""

import functools
import json
import sys

from helpers import ROOT, run

FULL_SIZE = json.loads((ROOT / "bench/expected.json").read_text())
# What PySpark 4.3.0 gives at this scale.
SCALE = 0.01
SMALL = json.loads((ROOT / "python/tests/fixtures/small-digests.json").read_text())
# The programs that exist in Python alone.
EVERYDAY = json.loads((ROOT / "python/tests/fixtures/everyday-digests.json").read_text())
EXPECTED = {name: digest for name, digest in (FULL_SIZE | SMALL).items() if name not in EVERYDAY}


@functools.cache
def build_example(name, *options):
    options += ("--all-features",)
    build = ["cargo", "build", "--quiet", "--message-format=json", "--example", name, *options]
    messages = map(json.loads, run(*build, cwd=ROOT, timeout=None).stdout.splitlines())
    return next(message["executable"] for message in messages if message.get("executable"))


def example(name, *arguments):
    return run(build_example(name), *map(str, arguments), cwd=ROOT).stdout


def command(front, *build_options):
    if front == "rust":
        return [build_example("workloads", *build_options)]
    return [sys.executable, "-m", "firesteel", str(ROOT / "bench/programs/jobs.py")]
