"""The benchmark's programs and the Rust examples, on small inputs. Nothing here is timed."""

import collections
import json
import math
import sys
from pathlib import Path

import pytest
from helpers import MASTERS, run

ROOT = Path(__file__).parents[2]
EXPECTED = json.loads((ROOT / "bench/expected.json").read_text())
# What PySpark 4.3.0 gives at this scale.
SCALE = 0.01
EXPECTED |= json.loads(
    Path(__file__).with_name("fixtures").joinpath("small-digests.json").read_text()
)


def example(name, *arguments):
    return run(
        "cargo", "run", "--quiet", "--example", name, "--", *map(str, arguments), cwd=ROOT
    ).stdout


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    generate = (
        f"import generate, pathlib, sys; generate.generate(pathlib.Path(sys.argv[1]), {SCALE}, 1)"
    )
    run(sys.executable, "-c", generate, folder, cwd=ROOT / "bench")
    return folder


@pytest.mark.parametrize("master", MASTERS)
@pytest.mark.parametrize("name", EXPECTED)
def test_both_fronts_give_the_expected_digest(data, name, master):
    arguments = [name, data, "--master", master]
    python = run(
        sys.executable, "-m", "firesteel", ROOT / "bench/programs/jobs.py", *arguments
    ).stdout
    assert json.loads(python)["digest"] == EXPECTED[name]
    assert json.loads(example("workloads", *arguments))["digest"] == EXPECTED[name]


def test_the_word_count_example_prints_the_most_frequent_words():
    counts = collections.Counter((ROOT / "README.md").read_text().split())
    top = sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:20]
    assert example("wordcount", "README.md") == "".join(
        f"{count:>8} {word}\n" for word, count in top
    )


def test_the_other_examples(tmp_path):
    assert abs(float(example("pi").split()[-1]) - math.pi) < 0.005
    (tmp_path / "links").write_text("a b\nb c\nc b\n")
    assert example("pagerank", tmp_path / "links").split() == [
        f"{1 + 0.85**10:.4f}",
        "c",
        "1.0000",
        "b",
    ]
    (tmp_path / "points").write_text("0 0\n10 0\n0 10\n1 1\n12 0\n")
    assert example("kmeans", tmp_path / "points") == "0.500 0.500\n11.000 0.000\n0.000 10.000\n"


@pytest.mark.parametrize("name", ["sort", "reduce", "group", "join", "cache"])
def test_both_fronts_give_one_digest_at_any_memory_budget(data, name):
    program = [sys.executable, "-m", "firesteel", ROOT / "bench/programs/beyond_memory.py"]
    reports = []
    for memory in ("1g", "1m"):
        arguments = [name, data / "records.txt", "local[2]", memory]
        reports += [run(*program, *arguments).stdout, example("beyond_memory", *arguments)]
    digests = [json.loads(report)["digest"] for report in reports]
    assert digests == [digests[0]] * 4 and digests[0][0] == 30_000
