"""A failed job names the operator, the record and the line of the file."""

import collections
import gzip
import logging
import pickle
import random
import re
import threading

import pytest
from helpers import ask, run_script

LINES = [f"{n % 7},{n}" for n in range(30_000)]


def report(action, kind=ValueError):
    with pytest.raises(kind) as caught:
        action()
    return dict(re.findall(r"^  (\w+): +(.*)$", str(caught.value), re.MULTILINE))


def spoilt(tmp_path, line, name="sales.csv"):
    lines = [*LINES[: line - 1], "3,oops", *LINES[line:]]
    text = "\r\n".join(lines).encode()
    (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    return tmp_path / name


def amount(fields):
    return fields[0], int(fields[1])


@pytest.mark.parametrize("native", ["true", "false", "eager"])
def test_the_operator_the_record_and_its_line_are_named(make_context, tmp_path, native):
    sc = make_context("local[2]", {"firesteel.python.native": native})
    for line in [1, len(LINES), *random.Random(native).sample(range(1, len(LINES)), 4)]:
        path = spoilt(tmp_path, line, "sales.csv" if line % 3 else "sales.csv.gz")
        fields = sc.textFile(path, 5).filter(lambda text: text[0] != "2").flatMap(lambda t: [t] * 2)
        amounts = fields.map(lambda text: text.split(",")).map(amount)
        site = amounts._plan.site
        found = report(amounts.reduceByKey(max).collect)
        assert found["in"] == f"map at {site[1]}:{site[2]}"
        assert found["on"] == "['3', 'oops']"
        assert found["from"] == f'{path}, line {line}: "3,oops"'


def numbers(text):
    yield from map(int, text.split(","))


@pytest.mark.parametrize(
    ("operator", "record", "action"),
    [
        ("flatMap", "'3,oops'", lambda lines: lines.flatMap(numbers).count()),
        ("filter", "'3,oops'", lambda lines: lines.filter(lambda t: int(t[2:])).count()),
        ("map", "'oops'", lambda lines: lines.map(lambda t: t[2:]).cache().map(int).count()),
        ("foreach", "'oops'", lambda lines: lines.map(lambda t: t[2:]).foreach(int)),
        ("sortBy", "'3,oops'", lambda lines: lines.sortBy(lambda t: int(t[2:])).first()),
        (
            "mapPartitions",
            "'3,oops', the last record that it read",
            lambda lines: lines.mapPartitions(lambda all: (int(t[2:]) for t in all)).count(),
        ),
        (
            "aggregate",
            "'3,oops', the last record that it read",
            lambda lines: lines.aggregate(0, lambda total, t: total + int(t[2:]), max),
        ),
        (
            "foldByKey",
            "'oops' with the key '3'",
            lambda lines: (
                lines.map(lambda t: t.split(",")).foldByKey(0, lambda n, t: n + int(t)).count()
            ),
        ),
    ],
)
def test_every_kind_of_function_is_traced(either_sc, tmp_path, operator, record, action):
    path = spoilt(tmp_path, 20_001)
    lines = either_sc.textFile(path, 2).filter(lambda text: text[0] in "3456")
    found = report(lambda: action(lines))
    assert (found["in"].split()[0], found["on"]) == (operator, record)
    assert found["from"].startswith(f"{path}, line 20001:")


def test_a_record_after_a_shuffle_is_shown_short_and_harmless(sc):
    pairs = sc.parallelize([(1, "\x1b[2J" + "x" * 10**6)]).groupByKey().mapValues(list)
    found = report(pairs.map(lambda pair: 1 / 0).collect, ZeroDivisionError)
    assert found["on"].startswith(r"(1, ['\x1b[2Jxxx") and found["on"].endswith("x...")
    assert len(found["on"]) < 220 and "from" not in found


def test_no_function_runs_again_to_find_the_record(sc, tmp_path):
    def note(text):
        with open(tmp_path / "calls", "a") as calls:
            print(text, file=calls)
        return text

    lines = sc.textFile(spoilt(tmp_path, 50), 1).map(note)
    assert "line 50" in report(lines.map(lambda t: int(t[2:])).count)["from"]
    calls = collections.Counter((tmp_path / "calls").read_text().split())
    assert len(calls) == 50 and set(calls.values()) == {1}


def test_an_exception_that_was_caught_is_not_blamed_for_a_later_one(sc):
    def careful(records):
        try:
            list(records)
        except ZeroDivisionError:
            return [{}["later"]]

    found = report(sc.range(3).map(lambda n: 1 / n).mapPartitions(careful).first, KeyError)
    assert found["in"].startswith("mapPartitions") and "on" not in found


def test_a_setting_keeps_records_out_of_messages_and_logs(make_context, tmp_path, capfd):
    settings = {"firesteel.records.show": "false", "spark.eventLog.enabled": "true"}
    sc = make_context("local[2,2]", settings | {"spark.eventLog.dir": tmp_path / "events"})
    found = report(sc.textFile(spoilt(tmp_path, 9)).map(lambda t: int(t[2:])).count)
    assert "on" not in found and found["from"].endswith("line 9")
    sc.range(99_999).keyBy(lambda n: "oops" if n % 9 else n).groupByKey(4).count()
    assert ask(sc, "findings")[0]["detail"].startswith("One key has")
    sc.stop()
    [log] = (tmp_path / "events").iterdir()
    for text in (log.read_text(), capfd.readouterr().err):
        assert "ValueError" in text and "oops" not in text


def test_a_traceback_has_none_of_the_engines_frames(tmp_path):
    script = """
        import pyspark
        pyspark.SparkContext().parallelize(["x"]).keyBy(len).mapValues(lambda x: int(x)).sum()
    """
    errors = run_script(tmp_path, script, check=False).stderr
    assert set(re.findall(r'File "(.*)"', errors)) == {str(tmp_path / "job.py")}
    assert "\nValueError: invalid literal for int() with base 10: 'x'\n  in:    mapValues" in errors


class Client:
    def __init__(self):
        self.me, self.pool = self, [1, {"lock": threading.Lock()}]

    def send(self, record):
        return self, record


def test_what_cannot_be_pickled_is_named_with_the_path_to_it(sc):
    client, numbers, handler = Client(), sc.range(3), logging.StreamHandler()

    def helper(n):
        return client, n

    for function, path in [
        (
            lambda n: helper(n),
            r"<lambda> \(test_blame.py:\d+\) uses helper \(.*\) uses client.pool",
        ),
        (client.send, r"self.pool\[1\]\['lock'\]$"),
        (lambda n: numbers.count(), "uses numbers$"),
        (lambda n, out=handler: out, r"uses out\.\w+"),
    ]:
        found = report(numbers.map(function).keyBy(str).count, pickle.PicklingError)
        assert re.search(path, found["where"]), found
    found = report(lambda: sc.broadcast({"a": client}), pickle.PicklingError)
    assert found["where"] == "value['a'].pool[1]['lock']"
