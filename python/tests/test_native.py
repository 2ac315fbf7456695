"""The native tier gives CPython's answers, and is used where it can be."""

import collections
import functools
import json
import math
import operator
import re
import sys
import typing

import differential
import pytest
from firesteel import _native
from firesteel._translate import translate_fold, translate_steps
from helpers import ROOT, run
from workloads import EVERYDAY

Pair = collections.namedtuple("Pair", "left right")
LEVELS = {"low": 1, "high": 2}
calls = 0


class Typed(typing.NamedTuple):
    name: str
    size: int = 0


class Scaler:
    def __init__(self, factor):
        self.factor = factor

    def scale(self, number):
        return self.factor * number


def early_return(line):
    fields = line.split(",", 2)
    if len(fields) < 3:
        return None
    try:
        return fields[0], float(fields[2])
    except ValueError:
        return fields[0], 0.0


def words_of(line):
    yield "start"
    for word in line.split():
        if word.isalpha():
            yield word.upper()
    yield from line[:2]


def loops(numbers):
    total, odd = 0.5, []
    for number in numbers:
        for half in (number / 2, number / 2):
            total += half
        if number % 2:
            odd.append(number)
    odd.sort()
    return total, odd


@pytest.mark.parametrize(
    ("function", "records"),
    [
        (early_return, ["a,b,1.5", "a"]),
        (lambda line: list(words_of(line)), ["to be 2", ""]),
        (loops, [[3, 2, 1], []]),
        (lambda x: Pair(x, right=x + 1).right + Typed("a").size, [1, 2]),
        (lambda x: [Pair(x.right, Typed(x.left))], [Pair("a", 1), Pair("b", 2)]),
        (lambda x: LEVELS.get(x, -1) if x not in {"a", "b"} else None, ["low", "a", "other"]),
        (lambda x: f"{x[0]:>5}|{x[1]:.2f}|{x!r}", [("a", 1.005)]),
        (lambda x: "{}-{:03d}".format(x, x), [5, -5]),  # noqa: UP032
        (lambda text: json.loads(text).get("a", {"b": 0})["b"], ['{"a": {"b": [1]}}', "{}"]),
        (lambda x: {k: v for k, v in x.items() if v}, [{"a": 1, "b": None}]),
        (lambda x: sorted(x, key=lambda p: -p[1], reverse=True)[:2], [[("a", 1), ("b", 1)]]),
        (lambda x: sum(a * b for a, b in zip(x, x[::-1], strict=False)), [[0.1, 0.2, 0.3], []]),
        (lambda x: x.split(b",")[0].decode(), [b"a,b"]),
        (functools.partial(operator.mul, 2), [1, 2.5, "a", True]),
        (operator.itemgetter(1, 0), [(1, "a"), [2, "b"]]),
        (Scaler(3).scale, [2]),
        (str.lower, ["ABC", "\u00c9T\u00c9"]),
        (math.sqrt, [4, 2.0]),
    ],
)
def test_everyday_functions_have_native_answers(function, records):
    [(native, reason)] = translate_steps(["map"], [function])
    assert native and not reason, reason
    assert repr(sorted(native[1].answers(records).items())) == repr(
        list(enumerate(map(function, records)))
    )


def test_generated_functions_give_what_cpython_gives():
    # Enough of the cases must be answered, or the comparison would show nothing.
    assert differential.run(0, 100_000) < 10_000


@pytest.mark.parametrize("name", differential.BUILTINS)
def test_each_builtin_gives_what_cpython_gives(name):
    assert differential.check_builtin(name) > 0


def test_the_manual_lists_each_builtin():
    manual = (ROOT / "docs/native.md").read_text()
    names = [name for name in _native.native_builtins() if not name.startswith(("<", "operator"))]
    assert [name for name in names if f"`{name.rpartition('.')[2]}`" not in manual] == []


def test_odd_records_go_through_cpython_in_their_place(sc):
    lines = [f"{n} {n + 1}" if n % 50 else f"1_0 {10**30} \u0663" for n in range(5000)]
    numbers = sc.parallelize(lines, 2).flatMap(str.split).map(int).filter(lambda n: n % 7)
    expected = [n for line in lines for n in map(int, line.split()) if n % 7]
    assert numbers.collect() == expected and numbers.count() == len(expected)


def test_an_exception_waits_for_its_record_and_has_the_users_frame(sc):
    quotients = sc.range(3000, -1, -1, 1).map(lambda n: 1 / n)
    assert len(quotients.take(3000)) == 3000
    with pytest.raises(ZeroDivisionError) as caught:
        quotients.collect()
    assert "1 / n" in str(caught.value)


def test_named_tuples_keep_their_class_through_every_operator(either_sc, tmp_path):
    Sale = collections.namedtuple("Sale", "shop amount")
    Twin = collections.namedtuple("Sale", "shop amount")
    sales = [Sale(n % 3, n) for n in range(9)]
    rdd = either_sc.range(9, numSlices=2).map(lambda n: Sale(n % 3, n)).cache()
    rdd.saveAsPickleFile(str(tmp_path / "sales"))
    keyed, few = rdd.keyBy(lambda sale: sale.amount), rdd.keyBy(lambda sale: sale.shop)
    for same in (
        rdd,
        either_sc.pickleFile(str(tmp_path / "sales")),
        rdd.distinct().sortBy(lambda sale: (sale.amount, sale)),
        few.groupByKey().flatMap(lambda group: group[1]).sortBy(lambda sale: sale.amount),
        keyed.leftOuterJoin(keyed.filter(lambda pair: pair[0] % 2))
        .sortByKey()
        .map(lambda pair: pair[1][1] or pair[1][0]),
    ):
        assert [(type(sale), sale) for sale in same.collect()] == [(Sale, sale) for sale in sales]
    assert sorted(rdd.reduceByKey(operator.add).collect()) == [(0, 9), (1, 12), (2, 15)]
    mixed = either_sc.parallelize([Sale(1, 2), Twin(1, 2), (1, 2)], 1).map(lambda sale: sale)
    assert list(map(type, mixed.collect())) == [Sale, Twin, tuple] and mixed.distinct().count() == 1


def test_a_list_in_a_named_tuple_that_cpython_changes_is_seen(sc):
    box = Pair([], 0)
    sizes = sc.range(2000, numSlices=1).map(lambda n: len((box, box)[n % 2][0]))
    assert sizes.map(lambda size: box.left.append(0) or size).collect() == list(range(2000))


def test_a_function_that_keeps_falling_back_still_gives_every_answer(sc):
    powers = sc.range(5000, numSlices=1).map(lambda n: n + 1).map(lambda n: n**20)
    assert powers.collect() == [n**20 for n in range(1, 5001)]


def test_a_change_that_cpython_makes_to_a_shared_table_is_seen(sc):
    seen, shared = set(), sc.broadcast({"seen": []})

    def remember(n):
        seen.add(n)
        shared.value["seen"].append(n)
        return n

    numbers = sc.parallelize([1, 2, 1, 3, 2] * 500, 1)
    assert numbers.filter(lambda n: n not in seen).map(remember).collect() == [1, 2, 3]
    unseen = numbers.filter(lambda n: n not in shared.value["seen"])
    assert unseen.map(remember).collect() == [1, 2, 3]


def test_a_function_that_fills_its_own_table_sees_its_changes(sc):
    ids = {}

    def number(word):
        try:
            return ids[word]
        except KeyError:
            ids[word] = len(ids)
            return -1

    def size_before(n):
        if n % 100 == 0:
            ids.setdefault(n, 0)
        return len(ids)

    def count(n):
        global calls
        calls += 1
        return n

    assert sc.parallelize("abab" * 500, 1).map(number).take(4) == [-1, -1, 0, 1]
    assert sc.range(2000, numSlices=1).map(size_before).collect()[-1] == 20
    counted = sc.range(2000, numSlices=1).map(lambda _: calls).map(count)
    assert counted.collect() == list(range(2000))


def test_a_change_that_another_operator_of_the_task_makes_is_seen(sc):
    shared = sc.broadcast({})

    def remember(n):
        shared.value[n] = 1
        return n

    numbers = sc.range(5000, numSlices=1).map(remember)
    assert numbers.coalesce(1).map(lambda n: shared.value.get(n, 0)).sum() == 5000
    pairs = numbers.keyBy(lambda _: 0)
    counts = pairs.aggregateByKey(0, lambda count, n: count + shared.value.get(n, 0), operator.add)
    assert counts.collect() == [(0, 5000)]


def test_a_list_that_an_inner_loop_fills_is_seen_to_grow_in_the_outer_one(sc):
    def sizes(rows):
        cells, seen = [], []
        for row in rows:
            for cell in row:
                cells.append(cell)
            seen.append(len(cells))
        return seen

    assert sc.parallelize([[[1, 2], [3]]]).map(sizes).collect() == [[2, 3]]


def test_a_list_that_is_in_two_records_stays_one_list(sc):
    def grow(pair):
        pair[1].append(0)
        return len(pair[1])

    def with_all(line):
        words = line.split()
        return [(word, words) for word in words]

    assert sc.parallelize(["a b"] * 999, 1).flatMap(with_all).map(grow).collect() == [3, 4] * 999


@pytest.mark.parametrize("odd", [1, 2**62, 0.5, -0.0, math.nan, True])
@pytest.mark.parametrize(
    "add",
    [
        lambda a, b: (a[0] + b[0], max(a[1], b[1])),
        lambda a, b: (min(b[0], a[0]), b[1] * 2 + a[1]),
    ],
)
def test_a_native_fold_keeps_order_and_types_through_an_odd_value(sc, add, odd):
    assert isinstance(translate_fold([None, add]), _native.Fold)
    pairs = [(n % 7, (odd if n > 2500 and n % 3 == 0 else n, n / 10)) for n in range(3000)]
    expected = [
        (key, functools.reduce(add, (value for own, value in pairs if own == key)))
        for key in range(7)
    ]
    assert repr(sc.parallelize(pairs, 1).reduceByKey(add, 1).collect()) == repr(expected)


def test_explain_gives_the_line_and_the_reason_after_a_job_too(sc, capsys):
    errors = sc.accumulator(0)

    def parse(line):
        if not line:
            errors.add(1)
        return line, 1

    counts = sc.parallelize(["a", ""]).map(parse).reduceByKey(max).map(hash).map(str)
    counts.count()
    counts.explain()
    line = parse.__code__.co_firstlineno + 2
    assert re.sub(r" at test_native.py:\d+", "", capsys.readouterr().out).splitlines() == [
        f"map: native, except where it calls Accumulator.add (test_native.py:{line})",
        "reduceByKey: native",
        "map: CPython, since it calls hash",
        "map: CPython, since it follows a step that is",
    ]


def test_the_tier_can_be_turned_off_and_a_wrong_setting_is_refused(make_context):
    def is_translated(mode):
        sc = make_context("local[1]", {"firesteel.python.native": mode})
        sc.range(5000, numSlices=1).map(lambda n: n + 1).count()
        return sc.range(1).map(lambda _: "firesteel._translate" in sys.modules).first()

    assert is_translated("true") and not is_translated("false")
    with pytest.raises(ValueError, match="must be true, false or eager, not 'yes'"):
        make_context("local[1]", {"firesteel.python.native": "yes"})


@pytest.mark.parametrize("mode", ["true", "false"])
def test_the_everyday_programs_give_pysparks_digests(data, mode):
    program = ROOT / "bench/programs/everyday.py"
    submit = [sys.executable, "-m", "firesteel", program]
    for name, digest in EVERYDAY.items():
        done = run(*submit, name, data, "--conf", f"firesteel.python.native={mode}")
        assert json.loads(done.stdout)["digest"] == digest, name
