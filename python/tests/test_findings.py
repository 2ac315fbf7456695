"""Each finding has a program that triggers it, and a healthy twin that does not."""

import time

import pytest
from helpers import ask


def findings(sc):
    return {finding["kind"]: finding for finding in ask(sc, "findings")}


@pytest.mark.parametrize("memory", ["1g", "8m"])
@pytest.mark.parametrize("operator", ["groupByKey", "join"])
def test_a_skewed_key_is_named(make_context, operator, memory):
    sc = make_context("local[2]", {"spark.executor.memory": memory})
    others = sc.parallelize([("n/a", 0)])

    def run(key):
        pairs = sc.range(200_000, numSlices=4).map(lambda n: (key(n), n))
        (pairs.groupByKey(8) if operator == "groupByKey" else pairs.join(others, 8)).count()
        return findings(sc).get("skew")

    assert run(lambda n: str(n % 16)) is None
    found = run(lambda n: "n/a" if n % 2 else str(n))
    assert "The key 'n/a' has 100,00" in found["detail"] and found["place"].startswith(operator)


@pytest.mark.parametrize("memory", ["4g", "32m"])
def test_heavy_spilling_is_found(make_context, memory):
    sc = make_context("local[2]", {"spark.executor.memory": memory})
    sc.range(60_000).map(lambda n: (n, str(n).zfill(1000))).groupByKey(2).count()
    assert list(findings(sc)) == (["spill"] if memory == "32m" else [])


@pytest.mark.parametrize("is_cached", [False, True])
def test_an_rdd_that_is_computed_again_and_again_is_found(sc, is_cached):
    slow = sc.range(4, numSlices=4).map(str).map(lambda n: time.sleep(0.05) or n)
    line = slow._plan.site[2]
    if is_cached:
        slow.cache()
    for _ in range(4):
        slow.map(lambda n: time.sleep(0.04)).count()
    found = findings(sc)
    assert list(found) == ([] if is_cached else ["recomputation"])
    assert is_cached or f"map at test_findings.py:{line} has been computed 4 times" in str(found)


@pytest.mark.parametrize("partitions", [1, 4])
def test_too_few_partitions_for_the_cores_are_found(make_context, partitions):
    sc = make_context("local[4]")
    slow = sc.range(4, numSlices=partitions).mapPartitions(lambda _: [time.sleep(1.05)])
    slow.count()
    if partitions == 4:
        slow.first()
    assert list(findings(sc)) == (["few_partitions"] if partitions == 1 else [])
