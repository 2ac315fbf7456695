"""Python values through shuffles, the cache and files; and as keys."""

import collections
import dataclasses
import datetime
import enum
import math
import random
from argparse import Namespace
from decimal import Decimal, DecimalTuple
from fractions import Fraction
from operator import add, iadd
from pathlib import Path

import numpy as np
import pytest
from firesteel.rdd import portable_hash
from firesteel.sql import Row

Pair = collections.namedtuple("Pair", "left right")

LEAVES = [
    *(None, True, False, 0, -1, 127, 128, -129, 2**31, 2**63 - 1, -(2**63), 2**63, 10**30),
    *(0.0, -0.0, 0.1, math.inf, math.nan, 1j, Decimal("1.10"), datetime.date(2027, 1, 2)),
    *(
        "",
        "a",
        "é",
        "fifteen letters",
        "sixteen letters!",
        "🔥" * 300,
        "\ud800",
        "\0",
        b"",
        b"\xff",
    ),
    *(np.float32(1.5), np.int64(7), np.bool_(True), np.str_("a"), np.datetime64("2027-01-02")),
    *(np.arange(6).reshape(2, 3), np.arange(6.0).reshape(2, 3).T, np.zeros((0, 2)), np.array(5)),
    *(np.arange(3, dtype=">i4"), np.array(["a"]), np.ma.array([1], mask=True), bytearray(b"a")),
]


def random_maker(rng, depth=0):
    """Makes values of one shape, with a stranger now and then."""
    if depth > 3 or rng.random() < 0.4:
        leaves = rng.sample(LEAVES, rng.choice([1, 1, 2]))
        return lambda: rng.choice(leaves if rng.random() < 0.97 else LEAVES)
    parts = [random_maker(rng, depth + 1) for _ in range(rng.randrange(4))] or [tuple]
    return rng.choice(
        [
            lambda: tuple(part() for part in parts),
            lambda: [parts[0]() for _ in range(rng.randrange(4))],
            lambda: {str(i): part() for i, part in enumerate(parts)},
            lambda: Pair(parts[0](), parts[-1]()),
        ]
    )


def test_values_of_any_shape_come_back_with_their_types(either_sc):
    rng = random.Random(1)
    for _ in range(150):
        make = random_maker(rng)
        values = [make() for _ in range(rng.choice([1, 5, 60]))]
        rdd = either_sc.parallelize(values, 3)
        assert repr(rdd.map(lambda value: value).cache().collect()) == repr(values)
        numbered = rdd.zipWithIndex().map(lambda pair: pair[::-1])
        joined = numbered.fullOuterJoin(either_sc.parallelize([(0, "x"), (-1, "y")]), 2)
        assert repr(joined.sortByKey().map(lambda pair: pair[1][0]).collect()) == repr(
            [None, *values]
        )
        [(_, grouped)] = rdd.keyBy(lambda _: 0).groupByKey().collect()
        assert repr(list(grouped)) == repr(values)


def test_cycles_and_deep_nesting_survive(sc):
    cycle, deep = [1], ()
    cycle.append(cycle)
    for _ in range(100):
        deep = ([deep],)
    first, second = sc.parallelize([cycle, deep], 1).repartition(1).collect()
    assert first[1] is first and second == deep


def test_keys_that_python_calls_equal_are_one_and_the_first_is_kept(either_sc):
    ones = [1, 1.0, True, Decimal(1), Fraction(1), 1 + 0j, np.int64(1), np.float32(1)]
    nans = [math.nan, float("nan"), np.float64("nan")]
    families = [
        ones,
        [0, -0.0, False],
        [(1, 2.0), (True, 2), Pair(1, 2)],
        ["a", np.str_("a")],
        [b"a"],
    ]
    families += [
        [None, None],
        nans,
        [(1, nan) for nan in nans],
        [2**70, float(2**70)],
        [-1, -1.0],
        [-2],
    ]
    rng = random.Random(2)
    for partitions in (1, 2, 40):
        keys = [(key, number) for number, family in enumerate(families) for key in family] * 2
        rng.shuffle(keys)
        pairs = either_sc.parallelize(keys, partitions)
        expected = {n: repr(next(key for key, m in keys if m == n)) for n in range(len(families))}
        for grouped in (pairs.groupByKey(3), pairs.mapValues(lambda n: [n]).reduceByKey(add, 3)):
            groups = [(repr(key), list(numbers)) for key, numbers in grouped.collect()]
            assert sorted(groups) == sorted(
                (key, [n] * 2 * len(families[n])) for n, key in expected.items()
            )


def test_keys_land_where_portable_hash_says(sc):
    assert [portable_hash(key) for key in (-1, None, (), (1, 2), (None, 1), 1.5)] == [
        *(-2, 0, 3430008, 3430029580082870073, 3430028580079870073, 1152921504606846977)
    ]
    for keys in ([-1, 5, 2**61, -(2**63)], [0.5, -3.0], ["a", "é", ""], [(1, "a", (None, 2.5))]):
        placed = sc.parallelize(keys, 1).keyBy(lambda key: key).partitionBy(7).keys()
        check = placed.mapPartitionsWithIndex(
            lambda i, keys: [portable_hash(k) % 7 == i for k in keys]
        )
        assert check.collect() == [True] * len(keys)


def test_keys_that_hold_none_meet_across_executors(either_sc):
    @dataclasses.dataclass(frozen=True)
    class Place:
        number: int
        name: str | None = None

    keys = either_sc.range(400, numSlices=8).flatMap(
        lambda n: [Place(n % 20), frozenset([n % 20, None])]
    )
    assert keys.distinct(5).count() == 40


def test_sums_never_overflow_and_a_lone_value_is_untouched(sc):
    pairs = [("big", 2**62)] * 4 + [("lone", True), ("mixed", 1), ("mixed", 0.5), ("text", "a")] * 1
    for function in (add, lambda a, b: a + b):
        sums = sc.parallelize([*pairs, ("text", "b")], 2).reduceByKey(function, 1).collect()
        assert repr(sums) == repr([("big", 2**64), ("lone", True), ("mixed", 1.5), ("text", "ab")])
    assert sc.parallelize([(0, "a"), (0, "b")], 1).reduceByKey(lambda a, b: b + a).collect() == [
        (0, "ba")
    ]


def test_classes_without_a_module_come_back_as_the_drivers_own(either_sc):
    class Colour(enum.Enum):
        RED = 1

    @dataclasses.dataclass(frozen=True)
    class Point:
        x: int

        def shifted(self):
            return self.x + shift

    for shift in (1, 2):
        rdd = either_sc.parallelize([(Point(1), Colour.RED)] * 4, 2)
        assert rdd.distinct().collect() == [(Point(1), Colour.RED)]
        assert rdd.map(lambda pair: pair[0].shifted()).first() == 1 + shift
    assert either_sc.parallelize([lambda: 7]).repartition(2).first()() == 7


def test_every_read_gives_fresh_objects(sc):
    def grow(items):
        items.append(0)
        return len(items)

    for rdd in (
        sc.parallelize([[1]]),
        sc.range(1).map(lambda n: [n]).cache(),
        sc.parallelize([[1]]).repartition(1),
    ):
        assert rdd.map(grow).collect() == rdd.map(grow).collect() == [2]
    arrays = sc.range(4).map(lambda _: (0, np.ones(2))).cache()
    for _ in range(2):
        assert arrays.reduceByKey(iadd).first()[1].tolist() == [4, 4]


def test_a_generator_may_reuse_its_buffer(sc):
    def reuse(numbers):
        buffer = np.zeros(1)
        for buffer[0] in numbers:
            yield 0, buffer

    pairs = sc.range(1, 3000, numSlices=2).mapPartitions(reuse)
    for values in (pairs.values(), pairs.groupByKey().flatMap(lambda pair: pair[1])):
        assert [value[0] for value in values.collect()] == list(range(1, 3000))
    assert pairs.reduceByKey(add).first()[1][0] == sum(range(3000))


def test_records_within_a_stage_need_not_be_picklable(sc):
    generators = sc.range(3).map(lambda n: (n for _ in range(2)))
    assert generators.count() == 3 and not generators.isEmpty()
    assert generators.map(sum).collect() == [0, 2, 4]
    keyed = generators.keyBy(lambda _: 0)
    assert keyed.aggregateByKey(0, lambda total, g: total + sum(g), add).collect() == [(0, 6)]


@pytest.mark.parametrize(
    "make_key",
    [
        lambda rng: rng.randrange(-50, 50),
        lambda rng: rng.choice([-0.0, 0.0, -1.5, math.inf, rng.random()]),
        lambda rng: "".join(rng.choices("aé\0🔥", k=rng.randrange(20))),
        lambda rng: (rng.randrange(3), str(rng.randrange(20)))[: rng.choice([1, 2, 2])],
        lambda rng: [rng.randrange(3) for _ in range(rng.randrange(4))],
        lambda rng: rng.choice([rng.randrange(9), rng.random() * 9, 2**70, True]),
        lambda rng: datetime.date(2027, 1, rng.randrange(1, 30)),
    ],
)
def test_sorts_are_pythons_own_and_stable(sc, make_key):
    rng = random.Random(3)
    pairs = [(make_key(rng), n) for n in range(3000)]
    for ascending in (True, False):
        expected = sorted(pairs, key=lambda pair: pair[0], reverse=not ascending)
        assert repr(sc.parallelize(pairs, 5).sortByKey(ascending, 4).collect()) == repr(expected)


def test_keys_with_no_consistent_order_lose_no_record(sc):
    rng = random.Random(4)
    for make_key in (
        lambda: rng.choice([math.nan, 1, rng.random()]),
        lambda: set(rng.sample("abcde", 2)),
    ):
        pairs = sc.parallelize([(make_key(), n) for n in range(3000)], 5)
        assert sorted(pairs.sortByKey(numPartitions=7).values().collect()) == list(range(3000))


STORED = [
    [None, None],
    [-1, 2**40],
    [0.5],
    ["naïve", "a string that is not short"],
    [(1, ["a"]), (300, [])],
    [True, False, None, 1, 0.5, "a", b"\xff", (), [1, "a"], {"k": 1}, np.arange(2.0), np.int16(3)],
    [Decimal("1.5"), Row(name="flint")],
    [DecimalTuple(0, (1,), 2)],
    [DecimalTuple(1, (3,), 4), Namespace(size=1, name="steel")],
]


def test_a_pickle_file_of_format_1_still_opens(sc):
    records = sc.pickleFile(Path(__file__).with_name("fixtures") / "pickles-v1").glom().collect()
    assert repr(records) == repr(STORED)


@dataclasses.dataclass(frozen=True)
class Frozen:
    number: int
    name: object = "a"


class Loose:
    def __init__(self, **attributes):
        vars(self).update(attributes)


class Forgetful(Loose):
    def __getstate__(self):
        return {"kept": self.kept}


class Counted(list):
    pass


def test_objects_come_back_as_pickle_would_give_them(either_sc):
    class Local(Loose):
        doubled = property(lambda self: 2 * self.n)

    listed, shared, twice = Counted([1]), [], Loose(n=1)
    listed.note = "x"
    values = [Frozen(1), Frozen(2, (None, 2.5)), Loose(), Loose(a=1, b=2), Loose(b=1, a=2)]
    values += [Local(n=3, doubled=0), Forgetful(kept=1, lost=2), listed, (Loose(big=10**30), 1)]
    values += [Loose(left=shared, right=shared), [twice, twice], ValueError("no")]
    back = either_sc.parallelize(values, 1).map(lambda v: v).cache().repartition(1).collect()
    assert [type(value) for value in back] == [type(value) for value in values]
    for ours, theirs in zip(back[:6], values, strict=False):
        assert list(vars(ours).items()) == list(vars(theirs).items())
    assert vars(back[6]) == {"kept": 1}
    assert (back[7], back[7].note, back[8][0].big) == ([1], "x", 10**30)
    assert back[9].left is back[9].right and back[10][0] is back[10][1]
    assert back[11].args == ("no",)
