"""Budgets far smaller than the data, and lineage that is very deep or very wide."""

import functools
import pickle
import sys
from operator import add

import numpy
import pytest
from helpers import run, write_script

TINY = {"spark.executor.memory": "256k"}


def odd_key(n):
    """Keys of several types, which have no order among them."""
    return [n, str(n), (n, None), frozenset([n]), complex(n, 1)][n % 5]


@pytest.mark.parametrize("key", [int, odd_key])
def test_spilling_changes_neither_order_nor_float_sums(make_context, key):
    def results(sc):
        pairs = sc.range(40_000, numSlices=3).map(lambda n: (key(n * n % 20_011), 1 / (n + 1)))
        sums = pairs.reduceByKey(add)
        return [
            rdd.glom().collect()
            for rdd in (
                sums,
                pairs.aggregateByKey([], lambda seen, x: [*seen, x], add),
                pairs.groupByKey().mapValues(list),
                pairs.fullOuterJoin(sums.filter(lambda kv: kv[1] < 0.001)),
                pairs.subtractByKey(sums.filter(lambda kv: kv[1] < 0.001)),
                pairs.keys().distinct(),
                pairs.sortBy(lambda kv: round(kv[1], 4)),
            )
        ]

    assert results(make_context("local[2]", TINY)) == results(make_context("local[2]"))


def test_a_key_larger_than_the_budget_streams_and_can_be_iterated_again(make_context):
    sc = make_context("local[2]", TINY)
    pairs = sc.range(200_000, numSlices=4).map(lambda n: (n % 2 * (n % 7 + 1), n))
    groups = pairs.groupByKey()
    evens = list(range(0, 200_000, 2))
    facts = groups.mapValues(lambda group: (len(group), sum(group), max(group)))
    assert facts.lookup(0) == [(len(evens), sum(evens), max(evens))]
    assert list(groups.collectAsMap()[0]) == evens
    assert groups.mapValues(lambda g: list(pickle.loads(pickle.dumps(g)))).lookup(0) == [evens]
    two = sc.parallelize([(0, 1), (0, 2)])
    for joined in (pairs.join(two), two.join(pairs)):
        assert joined.values().map(lambda both: both[0] * both[1]).sum() == 3 * sum(evens)
    assert pairs.cogroup(two).mapValues(lambda g: [*map(len, g)]).lookup(0) == [[100_000, 2]]


def test_a_collect_past_the_limit_names_it_and_an_iterator_still_works(make_context):
    sc = make_context("local[2]", {"spark.driver.maxResultSize": "1m"})
    rows = sc.range(4000, numSlices=40).map(lambda n: f"{n:01000}")
    with pytest.raises(Exception, match=r"spark\.driver\.maxResultSize"):
        rows.collect()
    assert sum(map(len, rows.toLocalIterator())) == 4_000_000


def test_workers_share_one_copy_of_a_large_array(sc):
    shared = sc.broadcast(numpy.arange(1_000_000))

    def file_behind(_):
        address = shared.value.ctypes.data
        with open("/proc/self/maps") as maps:
            for span, *_, name in map(str.split, maps):
                start, end = (int(bound, 16) for bound in span.split("-"))
                if start <= address < end:
                    return name, int(shared.value[-1])

    ((name, last),) = set(sc.range(8, numSlices=8).map(file_behind).collect())
    assert "firesteel" in name and last == 999_999


def test_ten_thousand_maps_or_unions(sc):
    one = sc.parallelize([1], 1)
    mapped = functools.reduce(lambda rdd, _: rdd.map(lambda n: n + 1), range(10_000), one)
    assert mapped.collect() == [10_001]
    assert functools.reduce(lambda rdd, _: rdd.union(one), range(10_000), one).sum() == 10_001


def test_a_long_loop_of_shuffles(sc):
    pairs = sc.parallelize([(n, 1) for n in range(4)], 2)
    for _ in range(2000):
        pairs = pairs.map(lambda kv: (kv[0] + 1, kv[1])).reduceByKey(add)
    assert pairs.keys().sum() == 8006


def test_large_groups_keep_their_order_in_products_caches_and_shuffles(make_context):
    def results(sc):
        left, right = (
            sc.range(count, numSlices=2).map(lambda n: (n % 5 // 4, f"{n:0500}"))
            for count in (500, 400)
        )
        products = left.join(right).values(), left.values().cartesian(right.values())
        groups = left.groupByKey().cache()
        return [
            *(rdd.map(lambda both: (*map(int, both),)).collect() for rdd in products),
            *(rdd.mapValues(list).collect() for rdd in (groups, groups, groups.repartition(3))),
        ]

    assert results(make_context("local[2]", TINY)) == results(make_context("local[2]"))


def test_a_full_scratch_disk_is_named_and_left_empty(tmp_path):
    if run("unshare", "-rm", "true", check=False).returncode:
        pytest.skip("no right to mount a tmpfs")
    script = write_script(
        tmp_path,
        """
        import os, sys
        from firesteel import SparkConf, SparkContext
        conf = SparkConf().set("spark.executor.memory", "1m").set("spark.local.dir", sys.argv[1])
        with SparkContext("local[2]", conf=conf) as sc:
            try:
                sc.range(50_000).map(lambda n: f"{n:01000}").sortBy(str).count()
            except Exception as error:
                print(error)
            print(sc.range(10).sum(), end=" ")
        print(os.listdir(sys.argv[1]))
        """,
    )
    (disk := tmp_path / "disk").mkdir()
    mounted = 'mount -t tmpfs -o size=4m tmpfs "$2" && exec "$0" "$1" "$2"'
    output = run("unshare", "-rm", "sh", "-c", mounted, sys.executable, script, disk).stdout
    assert f"scratch folder {disk}" in output and "spark.local.dir" in output
    assert output.endswith("45 []\n")
