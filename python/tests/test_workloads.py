"""The benchmark's programs and the Rust examples, on small inputs. Nothing here is timed."""

import collections
import json
import math
import sys

import pytest
from helpers import MASTERS, ROOT, run
from workloads import EXPECTED, command, example


@pytest.mark.parametrize("master", MASTERS)
@pytest.mark.parametrize("name", EXPECTED)
def test_both_fronts_give_the_expected_digest(data, name, master):
    for front in ("python", "rust"):
        report = run(*command(front), name, data, "--master", master).stdout
        assert json.loads(report)["digest"] == EXPECTED[name]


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
